// segment_mean. A thread sums one vector of columns over its share of a run of rows.
#include "phi/kernels/segment_mean_kernel.h"

#include <cmath>

#include "phi/common/numeric.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/tensor_data.h"
#include "phi/primitives/fast_divmod.h"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_convert.h"

#ifdef __CUDACC__
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/reduce.cuh"
#endif

namespace phi {

void SegmentMeanInferMeta(const MetaTensor& x, const MetaTensor& offsets, MetaTensor* out) {
  const ArgumentChecks check("segment_mean");
  check.Dtype("x", x, kFloatDataTypes);
  check.That(x.dims().size() > 0, "x must have an axis, but has shape %s", x.dims());
  check.Contiguous("x", x);
  check.Dtype("offsets", offsets, {DataType::INT32, DataType::INT64});
  check.Rank("offsets", offsets, 1);
  check.Contiguous("offsets", offsets);
  check.That(offsets.dims()[0] > 0,
             "offsets must hold one more value than there are segments, but is empty");
  DDim dims = x.dims();
  dims[0] = offsets.dims()[0] - 1;
  check.SetOutputs({{"out", out, x.dtype(), dims}});
}

namespace {

// How the GPU shares out a run's rows. This sets the order of the sums, so it depends on the shapes
// alone.
struct Sharing {
  Sharing(int64_t rows, int64_t segments, int64_t width, size_t element_bytes) {
    constexpr int64_t kEnoughThreads = 1 << 17;  // to fill the card
    const auto vectors =
        numeric::DivUp<int64_t>(segments * width * element_bytes, kps::kVectorBytes);
    const auto wants_more = [&](int64_t rows_each, int64_t enough) {
      const int64_t sharers = int64_t{threads} * parts;
      return sharers * rows_each * segments < rows && sharers * vectors < enough;
    };
    // Parts cost a launch, so they need longer runs. With them, a block reads wider pieces of rows.
    const int most_threads = rows > 1024 * segments ? 8 : 32;
    const auto wants_a_part = [&] { return wants_more(32, kEnoughThreads); };
    while (threads < most_threads && (wants_more(4, kEnoughThreads / 2) || wants_a_part()))
      threads *= 2;
    while (wants_a_part()) parts *= 2;
    scratch_bytes = parts == 1 ? 0 : parts * segments * width * sizeof(double);
  }

  int threads = 1;  // in a block
  int parts = 1;    // blocks
  size_t scratch_bytes;
};

size_t Scratch(const KernelContext& call) {
  const DenseTensor& out = *call.MutableOutputAt(0);
  if (is_cpu_place(call.GetDeviceContext<DeviceContext>().GetPlace()) || out.numel() == 0) return 0;
  const int64_t segments = out.dims()[0];
  return Sharing(call.InputAt(0).dims()[0], segments, out.numel() / segments, SizeOf(out.dtype()))
      .scratch_bytes;
}

// A piece is N neighbouring elements of the output.
template <typename T, int N>
struct Pieces {
  using Totals = AlignedVector<double, N>;

  struct Run {
    int64_t begin;
    int64_t end;
  };

  HOSTDEVICE Run RunOf(int64_t piece) const {
    const auto segment = static_cast<int64_t>(pieces_in_row.Div(piece));
    const int64_t ends[] = {offsets[segment], offsets[segment + 1]};
    const auto clamp = [&](int64_t row, int64_t low) {
      return row < low ? low : row > rows ? rows : row;
    };
    const int64_t begin = clamp(ends[0], 0), end = clamp(ends[1], begin);
    if (begin != ends[0] || end != ends[1]) ReportDataFault(faults, kSequenceOffsetsFault);
    return {begin, end};
  }

  HOSTDEVICE const T* ColumnOf(int64_t piece) const {
    return x + pieces_in_row.Divmod(piece)[1] * N;
  }

  // Of rows run.begin, run.begin + step and so on. A few at a time are summed in float32, since
  // conversions are slow, and the rest in float64, since the chain may be long.
  HOSTDEVICE Totals Sum(int64_t piece, Run run, int step) const {
    constexpr int kInFloat = 4;
    constexpr int kAtOnce = N * sizeof(T) < 8 ? 4 * kInFloat : kInFloat;  // loads in flight
    const T* from = ColumnOf(piece) + run.begin * width;
    Totals totals{};
    for (int64_t left = run.end - run.begin; left > 0; left -= kAtOnce * step) {
      kps::PackedVector<T, N> loaded[kAtOnce] = {};
      for (int i = 0; i < kAtOnce; ++i, from += step * width) {
        if (i * step < static_cast<int>(left)) loaded[i] = kps::ReadData<N>(from);
      }
      for (int first = 0; first < kAtOnce; first += kInFloat) {
        AlignedVector<numeric::Wide<T>, N> sums{};
        for (int j = first; j < first + kInFloat; ++j) {
          const auto values = loaded[j].Unpack();
          for (int i = 0; i < N; ++i) sums[i] += static_cast<numeric::Wide<T>>(values[i]);
        }
        for (int i = 0; i < N; ++i) totals[i] += sums[i];
      }
    }
    return totals;
  }

  HOSTDEVICE void WriteMean(int64_t piece, Run run, Totals totals) const {
    // One division serves all. The remainder makes each quotient exact again.
    const double count = run.end > run.begin ? run.end - run.begin : 1, inverse = 1 / count;
    for (double& total : totals.val) {
      const double near = total * inverse;
      total = std::isfinite(near) ? std::fma(std::fma(-near, count, total), inverse, near) : near;
    }
    if constexpr (!std::is_same_v<T, float16>) {
      double all = 0;
      for (const double total : totals.val) all += total;
      if (PHI_UNLIKELY(!std::isfinite(all))) MendOverflows(piece, run, &totals);
    }
    kps::WriteData(out + piece * N, kps::ConvertVector<T>(totals));
  }

  // A mean may be in range when its sum is not.
  HOSTDEVICE void MendOverflows(int64_t piece, Run run, Totals* means) const {
    constexpr double kScale = 0x1p-64;
    Totals scaled{};
    PHI_NO_UNROLL
    for (int64_t row = run.begin; row < run.end; ++row) {
      const T* values = ColumnOf(piece) + row * width;
      for (int i = 0; i < N; ++i) scaled[i] += kScale * static_cast<numeric::Wide<T>>(values[i]);
    }
    for (int i = 0; i < N; ++i) {
      if (!std::isfinite((*means)[i])) (*means)[i] = scaled[i] / (run.end - run.begin) / kScale;
    }
  }

  const T* x;
  funcs::Indices offsets;
  T* out;
  uint32_t* faults;
  int64_t rows;
  int64_t width;
  int64_t segments;
  kps::Divider<uint64_t> pieces_in_row{static_cast<uint64_t>(width / N)};
};

template <typename T, int N>
void Average(const CPUContext& /*ctx*/, const Pieces<T, N>& pieces) {
  for (int64_t piece = 0; piece < pieces.segments * pieces.width / N; ++piece) {
    const auto run = pieces.RunOf(piece);
    pieces.WriteMean(piece, run, pieces.Sum(piece, run, 1));
  }
}

#ifdef __CUDACC__
constexpr int kThreads = 256;

// Along x a thread has a piece, whose rows the threads along y share. With several parts, it leaves
// its totals for JoinParts.
template <typename T, int N>
__global__ __launch_bounds__(kThreads) void AverageRuns(const Pieces<T, N> pieces, int64_t count,
                                                        int parts, double* of_parts) {
  const int part = static_cast<int>(blockIdx.x % parts);
  const int64_t piece = int64_t{blockIdx.x / parts} * blockDim.x + threadIdx.x;
  kps::WaitForPriorKernel();
  const auto run = piece < count ? pieces.RunOf(piece) : typename Pieces<T, N>::Run{};
  auto totals =
      pieces.Sum(piece, {run.begin + part * blockDim.y + threadIdx.y, run.end}, parts * blockDim.y);
  kps::Reduce(kps::AlongY<kThreads, kps::Order::kHalves>(), totals.val, kps::AddFunctor<double>());
  if (threadIdx.y != 0 || piece >= count) return;
  if (parts == 1) return pieces.WriteMean(piece, run, totals);
  for (int i = 0; i < N; ++i) of_parts[(piece * N + i) * parts + part] = totals[i];
}

// A warp for each element of the output.
template <typename T>
__global__ __launch_bounds__(kThreads) void JoinParts(const Pieces<T, 1> pieces, int64_t count,
                                                      int parts, const double* of_parts) {
  const int64_t piece = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  kps::WaitForPriorKernel();
  if (piece >= count) return;
  double total = 0;
  for (int part = kps::LaneId(); part < parts; part += kps::kWarpSize)
    total += of_parts[piece * parts + part];
  total = kps::WarpReduce(total, kps::AddFunctor<double>());
  if (threadIdx.x == 0) pieces.WriteMean(piece, pieces.RunOf(piece), {{total}});
}

template <typename T, int N>
void Average(const GPUContext& ctx, const Pieces<T, N>& p) {
  const Sharing sharing(p.rows, p.segments, p.width, sizeof(T));
  const int64_t outputs = p.segments * p.width;
  Allocator::AllocationPtr scratch;
  if (sharing.parts > 1) scratch = ctx.AllocScratch(sharing.scratch_bytes);
  auto* of_parts = scratch ? static_cast<double*>(scratch->ptr()) : nullptr;
  LaunchShape shape =
      GetGpuLaunchConfig1D(dim3(kThreads / sharing.threads, sharing.threads), outputs / N);
  shape.blocks *= sharing.parts;
  Launch<AverageRuns<T, N>>(ctx, shape, p, outputs / N, sharing.parts, of_parts);
  if (sharing.parts == 1) return;
  constexpr int kWarps = kThreads / kps::kWarpSize;
  Launch<JoinParts<T>>(ctx, {numeric::DivUp(outputs, kWarps), dim3(kps::kWarpSize, kWarps)},
                       Pieces<T, 1>{p.x, p.offsets, p.out, p.faults, p.rows, p.width, p.segments},
                       outputs, sharing.parts, of_parts);
}
#endif

}  // namespace

template <typename T, typename Context>
void SegmentMeanKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& offsets,
                       DenseTensor* out) {
  PHI_OPEN_KERNEL(segment_mean, T, SegmentMeanInferMeta, ctx, x, offsets, out);
  if (out->numel() == 0) return;

  const int64_t segments = out->dims()[0], width = out->numel() / segments;
  const auto average = [&](auto elements) {
    Average(ctx, Pieces<T, decltype(elements)::value>{x.data<T>(), funcs::Indices::Of(offsets),
                                                      out->data<T>(), ctx.data_fault_word(),
                                                      x.dims()[0], width, segments});
  };
  const auto fits = [&](int count) {
    return width % count == 0 && kps::IsAligned(x.data(), count * sizeof(T)) &&
           kps::IsAligned(out->data(), count * sizeof(T));
  };
  constexpr int kWidth = kps::kVectorWidth<T>;
  if (fits(kWidth)) return average(std::integral_constant<int, kWidth>());
  if (fits(kWidth / 2)) return average(std::integral_constant<int, kWidth / 2>());
  average(std::integral_constant<int, 1>());
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(segment_mean, phi::SegmentMeanKernel, PHI_FLOAT_TYPES) {}

// clang-format off
PD_REGISTER_OP(segment_mean)
    .Doc("The mean of each run of rows, such as a sequence's tokens. An empty run gives zeros. "
         "Offsets that run backwards or out of range are clamped, with a data fault.")
    .Input("x", "[rows, ...].")
    .Input("offsets", "int32 or int64 [B + 1]: the row where each run starts, and the last one ends.").Dtype(phi::DataType::INT32)
    .Output("out", "[B, ...].")
    .InferMeta<phi::SegmentMeanInferMeta>().Workspace(phi::Scratch);
// clang-format on
