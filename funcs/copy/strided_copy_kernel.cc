// The axes are merged as far as they can be, and then the elements are regrouped into the widest
// words that stay together, so all dtypes share the kernels. If the view's contiguous axis is not
// its last, the GPU goes through tiles in shared memory. Otherwise a thread gathers a few words.
#include "phi/funcs/strided_copy.h"

#include "phi/funcs/copy/axes.h"
#include "phi/funcs/elementwise.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/vector_access.h"

#ifdef __CUDACC__
#include "phi/funcs/copy/tiles.cuh"
#endif

namespace phi::funcs {
namespace {

using detail::CopyAxes;

// A copy of bytes, where an element is one more axis.
struct Move {
  Move(const void* from, const DenseTensorMeta& view, void* to) : in(from), out(to) {
    const auto element = static_cast<int64_t>(SizeOf(view.dtype));
    axes.Append(element, 1, 1);
    bytes = element;
    for (int i = view.dims.size() - 1; i >= 0; --i) {
      axes.Append(view.dims[i], element * view.strides[i], bytes);
      bytes *= view.dims[i];
    }
  }

  // The longest power of two, up to a vector, that can be moved as one.
  int WordBytes() const {
    if (axes.count == 0 || axes.at[0].in_stride != 1) return 1;
    uint64_t bits = axes.at[0].extent.divisor | kps::kVectorBytes |
                    reinterpret_cast<uintptr_t>(in) | reinterpret_cast<uintptr_t>(out);
    for (int i = 1; i < axes.count; ++i) bits |= axes.at[i].in_stride;
    return static_cast<int>(bits & -bits);
  }

  CopyAxes InWordsOf(int word) const {
    CopyAxes words;
    for (int i = 0; i < axes.count; ++i) {
      const auto extent = static_cast<int64_t>(axes.at[i].extent.divisor);
      if (i == 0 && axes.at[0].in_stride == 1) {
        words.Append(extent / word, 1, 1);
      } else {
        words.Append(extent, axes.at[i].in_stride / word, axes.at[i].out_stride / word);
      }
    }
    return words;
  }

  CopyAxes axes;
  const void* in;
  void* out;
  int64_t bytes;
};

template <typename Word>
bool MoveInTiles(const CPUContext& /*ctx*/, const CopyAxes& /*axes*/, int64_t /*count*/,
                 const Word* /*in*/, Word* /*out*/) {
  return false;
}

template <typename Word>
struct Same {
  HOSTDEVICE Word operator()(Word word) const { return word; }
};

// A whole vector is its own thread's.
struct GatherVector {
  HOSTDEVICE void operator()(size_t i) const {
    const auto* from = in + axes.Offsets(i)[0] * kps::kVectorBytes;
    kps::WriteData(out + i * kps::kVectorBytes, kps::ReadData<kps::kVectorBytes>(from));
  }

  CopyAxes axes;
  const uint8_t* in;
  uint8_t* out;
};

// For fewer than 2^31 words, in runs of any length. A thread's words lie far apart, so that
// neighbouring threads write neighbouring ones.
template <typename Word>
struct GatherWords {
  static constexpr int kEach = 4;

  GatherWords(const CopyAxes& axes, const Word* from, Word* to, uint32_t words)
      : in(from), out(to), count(words), threads(numeric::DivUp(words, kEach)), rank(axes.count) {
    for (int i = 0; i < rank; ++i) {
      at[i] = {kps::Divider<uint32_t>(static_cast<uint32_t>(axes.at[i].extent.divisor)),
               axes.at[i].in_stride};
    }
  }

  HOSTDEVICE void operator()(size_t thread) const {
    uint32_t rests[kEach];
    int64_t offsets[kEach] = {};
    for (int i = 0; i < kEach; ++i) rests[i] = static_cast<uint32_t>(thread) + i * threads;
    // Past the last word, the outermost axis wraps around to some that exists.
    PHI_NO_UNROLL
    for (int axis = 0; axis < rank; ++axis) {
      for (int i = 0; i < kEach; ++i) {
        const auto split = at[axis].extent.Divmod(rests[i]);
        offsets[i] += split[1] * at[axis].stride;
        rests[i] = split[0];
      }
    }
    Word words[kEach];
    for (int i = 0; i < kEach; ++i) words[i] = in[offsets[i]];
    for (int i = 0; i < kEach; ++i) {
      const uint32_t place = static_cast<uint32_t>(thread) + i * threads;
      if (place < count) out[place] = words[i];
    }
  }

  const Word* in;
  Word* out;
  uint32_t count;
  uint32_t threads;
  int rank;
  struct {
    kps::Divider<uint32_t> extent;
    int64_t stride;
  } at[DDim::kMaxRank] = {};
};

template <typename Word, typename Context>
void MoveWords(const Context& ctx, const Move& move) {
  const CopyAxes axes = move.InWordsOf(sizeof(Word));
  const auto* in = static_cast<const Word*>(move.in);
  auto* out = static_cast<Word*>(move.out);
  const int64_t count = move.bytes / static_cast<int64_t>(sizeof(Word));
  if (MoveInTiles(ctx, axes, count, in, out)) return;
  // So few need more threads than vectors would give them.
  constexpr int64_t kFewWords = 1 << 19;
  if constexpr (sizeof(Word) == kps::kVectorBytes) {
    ForRange(ctx, count)(
        GatherVector{axes, static_cast<const uint8_t*>(move.in), static_cast<uint8_t*>(move.out)});
  } else if (count <= kFewWords ||
             (count <= INT32_MAX && axes.at[0].extent.divisor % kps::kVectorWidth<Word> != 0)) {
    const GatherWords<Word> gather(axes, in, out, static_cast<uint32_t>(count));
    ForRange(ctx, gather.threads)(gather);
  } else {
    kps::details::BroadcastConfig view;
    for (int i = 0; i < axes.count; ++i)
      view.Append(static_cast<int64_t>(axes.at[i].extent.divisor), axes.at[i].in_stride);
    detail::MapElements(ctx, Array<Word*, 1>{{out}}, count, Same<Word>(),
                        detail::BroadcastReader<Word>{in, view});
  }
}

template <typename Context>
void CopyOn(const Context& ctx, const void* from, const DenseTensorMeta& view, void* to) {
  if (view.dims.min() == 0) return;
  const Move move(from, view, to);
  switch (move.WordBytes()) {
    case 1:
      return MoveWords<uint8_t>(ctx, move);
    case 2:
      return MoveWords<uint16_t>(ctx, move);
    case 4:
      return MoveWords<uint32_t>(ctx, move);
    case 8:
      return MoveWords<uint64_t>(ctx, move);
    default:
      return MoveWords<AlignedVector<uint32_t, 4>>(ctx, move);
  }
}

}  // namespace

void CopyView(const CPUContext& ctx, const void* from, const DenseTensorMeta& view, void* to) {
  CopyOn(ctx, from, view, to);
}

#ifdef __CUDACC__
void CopyView(const GPUContext& ctx, const void* from, const DenseTensorMeta& view, void* to) {
  CopyOn(ctx, from, view, to);
}
#endif

}  // namespace phi::funcs
