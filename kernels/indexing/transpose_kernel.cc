#include "phi/kernels/transpose_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/fast_divmod.h"

namespace phi {
namespace {

struct Axis {
  kps::Divider<uint64_t> extent;
  int64_t in_stride;
  int64_t out_stride;
};

// Some axes of the output, innermost first.
struct Axes {
  // An axis that continues the last one in both tensors is merged with it.
  void Append(int64_t extent, int64_t in_stride, int64_t out_stride) {
    if (extent == 1) return;
    if (count > 0 && Continues(at[count - 1], in_stride, out_stride)) {
      at[count - 1].extent = kps::Divider<uint64_t>(at[count - 1].extent.divisor * extent);
    } else {
      at[count++] = {kps::Divider<uint64_t>(extent), in_stride, out_stride};
    }
  }

  // In the input, and in the output.
  HOSTDEVICE AlignedVector<uint64_t, 2> Offsets(uint64_t index) const {
    AlignedVector<uint64_t, 2> offsets{};
    PHI_NO_UNROLL
    for (int i = 0; i < count; ++i) {
      const auto split = at[i].extent.Divmod(index);
      offsets[0] += split[1] * at[i].in_stride;
      offsets[1] += split[1] * at[i].out_stride;
      index = split[0];
    }
    return offsets;
  }

  static bool Continues(const Axis& inner, uint64_t in_stride, uint64_t out_stride) {
    return in_stride == inner.extent.divisor * inner.in_stride &&
           out_stride == inner.extent.divisor * inner.out_stride;
  }

  int count = 0;
  Axis at[DDim::kMaxRank + 1] = {};
};

// A transposition of bytes, where an element is one more axis.
struct Move {
  // The longest power of two, up to a vector, that can be moved as one.
  int WordBytes() const {
    const bool has_runs = axes.count > 0 && axes.at[0].in_stride == 1;
    const uint64_t bits = (has_runs ? axes.at[0].extent.divisor : 1) | kps::kVectorBytes |
                          reinterpret_cast<uintptr_t>(in) | reinterpret_cast<uintptr_t>(out);
    return static_cast<int>(bits & -bits);
  }

  Axes InWordsOf(int bytes) const {
    Axes words;
    for (int i = 0; i < axes.count; ++i) {
      const auto extent = static_cast<int64_t>(axes.at[i].extent.divisor);
      if (i == 0 && axes.at[0].in_stride == 1) {
        words.Append(extent / bytes, 1, 1);
      } else {
        words.Append(extent, axes.at[i].in_stride / bytes, axes.at[i].out_stride / bytes);
      }
    }
    return words;
  }

  Axes axes;
  const void* in;
  void* out;
  size_t bytes;
};

template <int kBytes>
struct Gather {
  HOSTDEVICE void operator()(size_t i) const {
    kps::StorePacked<kBytes>(out + i * kBytes,
                             kps::LoadPacked<kBytes>(in + axes.Offsets(i)[0] * kBytes));
  }

  Axes axes;
  const uint8_t* in;
  uint8_t* out;
};

template <int kBytes>
bool MoveInTiles(const CPUContext& /*ctx*/, const Axes& /*axes*/, const Move& /*move*/) {
  return false;
}

#ifdef __CUDACC__
constexpr int kTileRows = 8;  // of threads
template <typename Word>
constexpr int kTileSide = sizeof(Word) < 8 ? 64 : 32;

// Reads a tile along `across`, which is contiguous in the input, and writes it along `along`.
template <typename Word>
__global__ void TransposeTiles(const Axis along, const Axis across, const Axes tiles,
                               const Word* in, Word* out) {
  constexpr int kSide = kTileSide<Word>;
  __shared__ Word tile[kSide][kSide + (sizeof(Word) < 4 ? 4 / sizeof(Word) : 1)];
  const uint32_t tiles_along = numeric::DivUp(along.extent.divisor, kSide);
  const uint32_t tiles_across = numeric::DivUp(across.extent.divisor, kSide);
  const int64_t first_along = int64_t{blockIdx.x % tiles_along} * kSide;
  const int64_t first_across = int64_t{blockIdx.x / tiles_along % tiles_across} * kSide;
  const auto offsets = tiles.Offsets(blockIdx.x / tiles_along / tiles_across);
  in += offsets[0] + first_along * along.in_stride + first_across;
  out += offsets[1] + first_across * across.out_stride + first_along;
  const int length = min(along.extent.divisor - first_along, uint64_t{kSide});
  const int width = min(across.extent.divisor - first_across, uint64_t{kSide});

  const auto for_each = [](int rows, int columns, auto function) {
#pragma unroll
    for (int i = 0; i < kSide / kTileRows; ++i) {
#pragma unroll
      for (int j = 0; j < kSide / 32; ++j) {
        const int row = i * kTileRows + threadIdx.y, column = j * 32 + threadIdx.x;
        if ((row < rows) & (column < columns)) function(row, column);
      }
    }
  };
  kps::WaitForPriorKernel();
  for_each(length, width,
           [&](int row, int column) { tile[row][column] = in[row * along.in_stride + column]; });
  __syncthreads();
  for_each(width, length,
           [&](int row, int column) { out[row * across.out_stride + column] = tile[column][row]; });
}

// False where tiles would be mostly empty, or a gather reads runs anyway.
template <int kBytes>
bool MoveInTiles(const GPUContext& ctx, const Axes& axes, const Move& move) {
  using Word = kps::Packed<uint8_t, kBytes>;
  constexpr uint64_t kFewest = 16;
  int across = 0;
  while (across < axes.count && axes.at[across].in_stride != 1) ++across;
  if (across == 0 || axes.at[0].extent.divisor < kFewest ||
      axes.at[across].extent.divisor < kFewest)
    return false;

  Axes tiles;
  int64_t blocks = 1;
  for (int i = 0; i < axes.count; ++i) {
    const auto extent = static_cast<int64_t>(axes.at[i].extent.divisor);
    const bool is_tiled = i == 0 || i == across;
    blocks *= is_tiled ? numeric::DivUp(extent, kTileSide<Word>) : extent;
    if (!is_tiled) tiles.Append(extent, axes.at[i].in_stride, axes.at[i].out_stride);
  }
  Launch<TransposeTiles<Word>>(ctx, {blocks, dim3(32, kTileRows)}, axes.at[0], axes.at[across],
                               tiles, static_cast<const Word*>(move.in),
                               static_cast<Word*>(move.out));
  return true;
}
#endif

template <int kBytes = kps::kVectorBytes, typename Context>
void MoveWords(const Context& ctx, const Move& move) {
  if constexpr (kBytes > 1) {
    if (move.WordBytes() < kBytes) return MoveWords<kBytes / 2>(ctx, move);
  }
  const Axes axes = move.InWordsOf(kBytes);
  if (MoveInTiles<kBytes>(ctx, axes, move)) return;
  funcs::ForRange(ctx, move.bytes / kBytes)(
      Gather<kBytes>{axes, static_cast<const uint8_t*>(move.in), static_cast<uint8_t*>(move.out)});
}

}  // namespace

template <typename T, typename Context>
void TransposeKernel(const Context& ctx, const DenseTensor& x, const std::vector<int>& axis,
                     DenseTensor* out) {
  static const Op op = FindOp("transpose");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x}, {out});
  TransposeInferMeta(x, axis, MetaOutput(out));
  scope.AllocOutputs();
  if (x.numel() == 0) return;

  constexpr int64_t kBytes = sizeof(T);
  const int rank = x.dims().size();
  const DDim in_strides = stride(x.dims()), out_strides = stride(out->dims());
  Move move{{}, x.data(), out->data(), x.span_bytes()};
  move.axes.Append(kBytes, 1, 1);
  for (int i = rank - 1; i >= 0; --i) {
    move.axes.Append(out->dims()[i], kBytes * in_strides[(axis[i] + rank) % rank],
                     kBytes * out_strides[i]);
  }
  MoveWords(ctx, move);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(transpose, phi::TransposeKernel, PHI_STORAGE_TYPES) {}
