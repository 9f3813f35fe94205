// transpose. The axes are merged as far as they can be, and then the elements are regrouped into
// the widest words that stay together, so all dtypes share the kernels. If the innermost axis
// moves, the GPU goes through tiles in shared memory. Otherwise a thread gathers one word.
#include "phi/kernels/transpose_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/fast_divmod.h"
#include "phi/primitives/vector_access.h"

namespace phi {

void TransposeInferMeta(const MetaTensor& x, const std::vector<int>& axis, MetaTensor* out) {
  const ArgumentChecks check("transpose");
  check.Contiguous("x", x);
  const int rank = x.dims().size();
  DDim dims = x.dims();
  unsigned seen = 0;
  for (int i = 0; i < rank && static_cast<size_t>(rank) == axis.size(); ++i) {
    if (axis[i] < -rank || axis[i] >= rank) break;
    const int from = (axis[i] + rank) % rank;
    dims[i] = x.dims()[from];
    seen |= 1U << from;
  }
  check.That(static_cast<size_t>(rank) == axis.size() && seen + 1 == 1U << rank,
             "axis must name each axis of x once, but is [%s] for shape %s", JoinWithCommas(axis),
             x.dims());
  check.SetOutputs({{"out", out, x.dtype(), dims}});
}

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
    kps::WriteData(out + i * kBytes, kps::ReadData<kBytes>(in + axes.Offsets(i)[0] * kBytes));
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
// A row of a tile is at least 64 bytes long, and a tile at most 17 KB.
template <int kBytes>
constexpr int kTileSide = kBytes < 8 ? 64 : 32;

// Reads a tile along `across`, which is contiguous in the input, and writes it along `along`.
template <int kBytes>
__global__ void TransposeTiles(const Axis along, const Axis across, const Axes tiles,
                               const uint8_t* in, uint8_t* out) {
  constexpr int kSide = kTileSide<kBytes>;
  // The padding puts each row of a column in another bank.
  __shared__ kps::PackedVector<uint8_t, kBytes> tile[kSide][kSide + (kBytes < 4 ? 4 / kBytes : 1)];
  const uint32_t tiles_along = numeric::DivUp(along.extent.divisor, kSide);
  const uint32_t tiles_across = numeric::DivUp(across.extent.divisor, kSide);
  const int64_t first_along = int64_t{blockIdx.x % tiles_along} * kSide;
  const int64_t first_across = int64_t{blockIdx.x / tiles_along % tiles_across} * kSide;
  const auto offsets = tiles.Offsets(blockIdx.x / tiles_along / tiles_across);
  in += (offsets[0] + first_along * along.in_stride + first_across) * kBytes;
  out += (offsets[1] + first_across * across.out_stride + first_along) * kBytes;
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
  for_each(length, width, [&](int row, int column) {
    tile[row][column] = kps::ReadData<kBytes>(in + (row * along.in_stride + column) * kBytes);
  });
  __syncthreads();
  for_each(width, length, [&](int row, int column) {
    kps::WriteData(out + (row * across.out_stride + column) * kBytes, tile[column][row]);
  });
}

// False where tiles would be mostly empty, or a gather reads runs anyway.
template <int kBytes>
bool MoveInTiles(const GPUContext& ctx, const Axes& axes, const Move& move) {
  constexpr uint64_t kFewest = 16;  // along either side, or most of a tile's lanes would idle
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
    blocks *= is_tiled ? numeric::DivUp(extent, kTileSide<kBytes>) : extent;
    if (!is_tiled) tiles.Append(extent, axes.at[i].in_stride, axes.at[i].out_stride);
  }
  Launch<TransposeTiles<kBytes>>(ctx, {blocks, dim3(32, kTileRows)}, axes.at[0], axes.at[across],
                                 tiles, static_cast<const uint8_t*>(move.in),
                                 static_cast<uint8_t*>(move.out));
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
  PHI_OPEN_KERNEL(transpose, T, TransposeInferMeta, ctx, x, axis, out);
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

// clang-format off
PD_REGISTER_OP(transpose)
    .Doc("Copies x with its axes in another order.")
    .Input("x", "Any shape.")
    .RequiredAttr<std::vector<int>>("axis", "For each axis of out, that of x. Negative ones wrap.")
    .Output("out", "Contiguous.")
    .InferMeta<phi::TransposeInferMeta>();
// clang-format on
