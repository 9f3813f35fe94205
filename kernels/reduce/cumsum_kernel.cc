// cumsum of integers. cumsum_lines.h says how a line is shared out.
#include "phi/kernels/cumsum_kernel.h"

#include "kernels/reduce/cumsum_lines.h"
#include "kernels/reduce/cumsum_long.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/strided_copy.h"
#include "phi/primitives/functors.h"

#ifdef __CUDACC__
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/warp.cuh"
#endif

namespace phi {
namespace {

size_t Scratch(const KernelContext& call) {
  if (is_cpu_place(call.GetDeviceContext<DeviceContext>().GetPlace())) return 0;
  const DenseTensor& x = call.InputAt(0);
  const auto lines = reduce::Lines::Of(x.dims(), call.AttrAt<Scalar>(0), call.AttrAt<bool>(1));
  if (lines.IsOneLongLine(/*reverse=*/call.AttrAt<bool>(3)))
    return reduce::LongScanScratchBytes(lines.length);
  return lines.ScratchElements() * SizeOf(x.dtype());
}

}  // namespace

void CumsumInferMeta(const MetaTensor& x, const Scalar& axis, bool flatten, bool /*exclusive*/,
                     bool /*reverse*/, MetaTensor* out) {
  const ArgumentChecks check("cumsum");
  check.Dtype("x", x, kDataTypes<int32_t, int64_t>);
  const reduce::Lines lines = reduce::Lines::Of(x.dims(), axis, flatten);
  check.SetOutputs({{"out", out, x.dtype(), flatten ? DDim{lines.length} : x.dims()}});
}

namespace {

using reduce::Lines;

template <typename T>
struct Scan {
  // The offset of the i-th element to be summed.
  HOSTDEVICE int64_t At(int64_t outer, int64_t i, int64_t inner) const {
    return (outer * lines.length + (reverse ? lines.length - 1 - i : i)) * lines.inner + inner;
  }

  const T* x;
  T* out;
  Lines lines;
  bool exclusive;
  bool reverse;
};

template <typename T>
void Run(const CPUContext& /*ctx*/, const Scan<T>& scan) {
  for (int64_t line = 0; line < scan.lines.outer * scan.lines.inner; ++line) {
    T total = 0;
    for (int64_t i = 0; i < scan.lines.length; ++i) {
      const int64_t at = scan.At(line / scan.lines.inner, i, line % scan.lines.inner);
      const T next = kps::AddFunctor<T>()(total, scan.x[at]);
      scan.out[at] = scan.exclusive ? total : next;
      total = next;
    }
  }
}

#ifdef __CUDACC__
constexpr int kThreads = 128;

// Each segment starts from its entry of `carries`, if any. With no `out`, it writes its total
// there.
template <int kLanes, typename T>
__global__ void ScanSegments(const Scan<T> scan, const Lines segments, int64_t segment_length,
                             T* carries) {
  using Sum = numeric::Wrapping<T>;
  const int64_t segment = (int64_t{blockIdx.x} * kThreads + threadIdx.x) / kLanes;
  const int lane = threadIdx.x % kLanes;
  const int64_t inner = segment % segments.inner;
  const int64_t outer = segment / segments.inner / segments.length;
  const int64_t begin = segment / segments.inner % segments.length * segment_length;
  const int64_t end = min(begin + segment_length, scan.lines.length);
  kps::WaitForPriorKernel();
  if (outer >= segments.outer) return;

  Sum total = carries != nullptr && scan.out != nullptr ? carries[segment] : 0;
  for (int64_t first = begin; first < end; first += Lines::kDepth * kLanes) {
    Sum values[Lines::kDepth];
#pragma unroll
    for (int step = 0; step < Lines::kDepth; ++step) {
      const int64_t i = first + step * kLanes + lane;
      values[step] = i < end ? scan.x[scan.At(outer, i, inner)] : 0;
    }
#pragma unroll
    for (int step = 0; step < Lines::kDepth; ++step) {
      const int64_t i = first + step * kLanes + lane;
      const Sum running = kLanes > 1 ? kps::WarpInclusiveSum(values[step]) : values[step];
      if (i < end && scan.out != nullptr) {
        scan.out[scan.At(outer, i, inner)] = total + running - (scan.exclusive ? values[step] : 0);
      }
      total += kLanes > 1 ? kps::WarpBroadcast(running, kLanes - 1) : running;
    }
  }
  if (carries != nullptr && scan.out == nullptr && lane == 0) carries[segment] = total;
}

// A block takes a line. A warp has kDepth runs of 32 elements.
template <typename T>
__global__ __launch_bounds__(Lines::kMostBlockThreads) void ScanLines(const Scan<T> scan) {
  using Sum = numeric::Wrapping<T>;
  __shared__ Sum of_warps[kps::kWarpSize];
  const int length = static_cast<int>(scan.lines.length), lane = kps::LaneId();
  const auto inners = static_cast<uint32_t>(scan.lines.inner);
  const int64_t start = scan.At(blockIdx.x / inners, 0, blockIdx.x % inners);
  const int step = static_cast<int>(scan.reverse ? -inners : inners);
  kps::WaitForPriorKernel();
  const int first = kps::WarpId() * Lines::kDepth * kps::kWarpSize + lane;
  Sum sums[Lines::kDepth], of_warp = 0;
#pragma unroll
  for (int run = 0, i = first; run < Lines::kDepth; ++run, i += kps::kWarpSize)
    sums[run] = i < length ? scan.x[start + i * step] : 0;
#pragma unroll
  for (Sum& sum : sums) {
    const Sum running = kps::WarpInclusiveSum(sum);
    sum = of_warp + running - (scan.exclusive ? sum : 0);
    of_warp += kps::WarpBroadcast(running, kps::kWarpSize - 1);
  }
  if (lane == 0) of_warps[kps::WarpId()] = of_warp;
  __syncthreads();
  const Sum so_far = kps::WarpInclusiveSum(lane < kps::WarpCount() ? of_warps[lane] : 0);
  const Sum before = kps::WarpBroadcast(so_far, kps::WarpId()) - of_warp;
#pragma unroll
  for (int run = 0, i = first; run < Lines::kDepth; ++run, i += kps::kWarpSize) {
    if (i < length) scan.out[start + i * step] = before + sums[run];
  }
}

template <typename T>
void ScanLevel(const GPUContext& ctx, const Scan<T>& scan, T* scratch) {
  const Lines& lines = scan.lines;
  if (lines.SuitBlocks()) {
    const auto warps =
        static_cast<int>(numeric::DivUp(lines.length, Lines::kDepth * kps::kWarpSize));
    return Launch<ScanLines<T>>(ctx, {lines.outer * lines.inner, warps * kps::kWarpSize}, scan);
  }
  const Lines segments = lines.OfTotals();
  T* carries = segments.length > 1 ? scratch : nullptr;
  const auto launch = [&](const Scan<T>& pass) {
    const LaunchShape shape = GetGpuLaunchConfig1D(kThreads, segments.size() * lines.lanes());
    if (lines.lanes() == 1) {
      Launch<ScanSegments<1, T>>(ctx, shape, pass, segments, lines.segment_length(), carries);
    } else {
      Launch<ScanSegments<kps::kWarpSize, T>>(ctx, shape, pass, segments, lines.segment_length(),
                                              carries);
    }
  };
  if (carries != nullptr) {
    launch({scan.x, nullptr, lines, false, scan.reverse});
    ScanLevel<T>(ctx, {carries, carries, segments, true, false}, scratch + segments.size());
  }
  launch(scan);
}

template <typename T>
void Run(const GPUContext& ctx, const Scan<T>& scan) {
  if (scan.lines.IsOneLongLine(scan.reverse)) {
    using Word = std::make_unsigned_t<T>;
    return reduce::ScanLongLine(ctx, reinterpret_cast<const Word*>(scan.x),
                                reinterpret_cast<Word*>(scan.out),
                                static_cast<int>(scan.lines.length), scan.exclusive);
  }
  const Allocator::AllocationPtr scratch =
      ctx.AllocScratch(scan.lines.ScratchElements() * sizeof(T));
  ScanLevel(ctx, scan, static_cast<T*>(scratch->ptr()));
}
#endif

}  // namespace

template <typename T, typename Context>
void CumsumKernel(const Context& ctx, const DenseTensor& x, const Scalar& axis, bool flatten,
                  bool exclusive, bool reverse, DenseTensor* out) {
  const DDim dims = x.dims();  // before x, if it is out, is flattened
  PHI_OPEN_KERNEL(cumsum, T, CumsumInferMeta, ctx, x, axis, flatten, exclusive, reverse, out);
  const Lines lines = Lines::Of(dims, axis, flatten);
  if (lines.size() == 0) return;
  Run(ctx, Scan<T>{funcs::ContiguousIn<T>(ctx, x, out), out->data<T>(), lines, exclusive, reverse});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(cumsum, phi::CumsumKernel, int32_t, int64_t) {}

// clang-format off
PD_REGISTER_OP(cumsum)
    .Doc("Running sums of integers, which wrap around.")
    .Input("x", "Any shape and strides.")
    .Attr("axis", phi::Scalar(-1), "The axis to sum along.")
    .Attr("flatten", false, "Sums all of x in order, into a vector.")
    .Attr("exclusive", false, "Leaves each element out of its own sum.")
    .Attr("reverse", false, "Sums from the end.")
    .Output("out", "Like x.").MayAlias("x")
    .InferMeta<phi::CumsumInferMeta>().Workspace(phi::Scratch);
// clang-format on
