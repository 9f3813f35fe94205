// Launchers that turn a functor into a kernel, on a CPUContext or, under nvcc, a GPUContext.
//
// The caller sets the outputs' shapes; the launcher allocates them. Those are contiguous, and
// the inputs may have any strides. The functor has one operator(), whose parameters give the number
// and the types of the inputs. It returns a number, or an Array of NumOuts numbers, which are
// converted to OutT. It is called once for each element. An output may be one of the inputs, if
// their elements have one size.
//
// Internal names: ElementwiseCompute.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "phi/common/small_containers.h"
#include "phi/funcs/map/map.h"

#ifdef __CUDACC__
#include "phi/funcs/map/map.cuh"
#endif

namespace phi::funcs {

// The shape that two shapes broadcast to, as in NumPy; one of rank -1 if they do not.
PHI_API DDim BroadcastShape(const DDim& a, const DDim& b);

namespace detail {

using Inputs = ArrayView<const DenseTensor*>;
using Outputs = ArrayView<DenseTensor*>;

// Counts, dtypes, devices, strides and overlaps, and that the outputs have one shape.
PHI_API void CheckOperands(const char* launcher, const DeviceContext& ctx, Inputs ins,
                           ArrayView<DataType> dtypes, Outputs outs, DataType out_dtype,
                           size_t output_count);
PHI_API void CheckSameSize(const DenseTensor& input, const DenseTensor& output);
PHI_API kps::details::BroadcastConfig BroadcastConfigFor(const DenseTensor& input,
                                                         const DDim& output, int axis);

// For reading a view in the order of its own axes.
inline kps::details::BroadcastConfig ConfigOfView(const DenseTensor& view) {
  return BroadcastConfigFor(view, view.dims(), -1);
}

template <typename... Types>
struct TypeList {};

template <typename Functor, typename Result, typename... Parameters>
TypeList<std::decay_t<Parameters>...> ParametersOf(Result (Functor::*)(Parameters...) const);
template <typename Functor, typename Result, typename... Parameters>
TypeList<std::decay_t<Parameters>...> ParametersOf(Result (Functor::*)(Parameters...));

template <typename OutT, int NumOuts, typename Context, typename Functor, typename... Readers>
void AllocAndMap(const Context& ctx, Outputs outs, Functor functor, const Readers&... readers) {
  Array<OutT*, NumOuts> data;
  for (int i = 0; i < NumOuts; ++i) data[i] = ctx.template Alloc<OutT>(outs[i]);
  MapElements(ctx, data, outs[0]->numel(), functor, readers...);
}

template <typename OutT, int NumOuts, typename Functor,
          typename Parameters = decltype(ParametersOf(&Functor::operator()))>
struct Launcher;

template <typename OutT, int NumOuts, typename Functor, typename... InT>
struct Launcher<OutT, NumOuts, Functor, TypeList<InT...>> {
  // read(data, tensor) checks an input's shape, and makes its reader.
  template <typename Context, typename Read>
  static void Run(const char* name, const Context& ctx, Inputs ins, Outputs outs, Functor functor,
                  Read read) {
    CheckOperands(name, ctx, ins, {CppTypeToDataType<InT>::Type()...}, outs, kDataTypeOf<OutT>,
                  NumOuts);
    RunWith(std::index_sequence_for<InT...>(), ctx, ins, outs, functor, read);
  }

  template <size_t... kIndex, typename Context, typename Read>
  static void RunWith(std::index_sequence<kIndex...> /*indices*/, const Context& ctx,
                      [[maybe_unused]] Inputs ins, Outputs outs, Functor functor,
                      [[maybe_unused]] Read read) {
    // Should an output be an input, and get new memory, the old has to outlast the launch.
    [[maybe_unused]] const std::shared_ptr<Allocation> kept[] = {nullptr, ins[kIndex]->Holder()...};
    AllocAndMap<OutT, NumOuts>(ctx, outs, functor,
                               read(ins[kIndex]->template data<InT>(), *ins[kIndex])...);
  }
};

template <typename OutT, int NumOuts, typename Context, typename Functor>
void Elementwise(const Context& ctx, Inputs ins, Outputs outs, Functor functor) {
  const auto run = [&](auto reader_of) {
    Launcher<OutT, NumOuts, Functor>::Run("ElementwiseKernel", ctx, ins, outs, functor,
                                          [&](auto* data, const DenseTensor& input) {
                                            CheckSameSize(input, *outs[0]);
                                            return reader_of(data, input);
                                          });
  };
  const bool has_view = std::any_of(ins.begin(), ins.end(), [](const DenseTensor* input) {
    return input != nullptr && !input->meta().is_contiguous();
  });
  if (has_view) {
    return run([](auto* data, const DenseTensor& input) {
      return BroadcastReader<std::decay_t<decltype(*data)>>{data, ConfigOfView(input)};
    });
  }
  run([](auto* data, const DenseTensor& /*input*/) {
    return FlatReader<std::decay_t<decltype(*data)>>{data};
  });
}

template <typename OutT, int NumOuts, typename Context, typename Functor>
void Broadcast(const Context& ctx, Inputs ins, Outputs outs, Functor functor, int axis) {
  Launcher<OutT, NumOuts, Functor>::Run(
      "BroadcastKernel", ctx, ins, outs, functor, [&](auto* data, const DenseTensor& input) {
        return BroadcastReader<std::decay_t<decltype(*data)>>{
            data, BroadcastConfigFor(input, outs[0]->dims(), axis)};
      });
}

}  // namespace detail

// Each input has as many elements as the outputs.
template <typename OutT, typename Functor, int NumOuts = 1, typename Context>
void ElementwiseKernel(const Context& ctx, ArrayView<const DenseTensor*> ins,
                       std::vector<DenseTensor*>* outs, Functor func) {
  detail::Elementwise<OutT, NumOuts>(ctx, ins, *outs, func);
}

template <typename OutT, typename Functor, typename Context>
void ElementwiseKernel(const Context& ctx, ArrayView<const DenseTensor*> ins, DenseTensor* out,
                       Functor func) {
  detail::Elementwise<OutT, 1>(ctx, ins, {out}, func);
}

// Each extent of an input is the outputs', or 1. An input of lower rank is laid against the outputs
// from `axis` on or, for -1, against their last axes.
template <typename OutT, typename Functor, int NumOuts = 1, typename Context>
void BroadcastKernel(const Context& ctx, ArrayView<const DenseTensor*> ins,
                     std::vector<DenseTensor*>* outs, Functor func, int axis = -1) {
  detail::Broadcast<OutT, NumOuts>(ctx, ins, *outs, func, axis);
}

template <typename OutT, typename Functor, typename Context>
void BroadcastKernel(const Context& ctx, ArrayView<const DenseTensor*> ins, DenseTensor* out,
                     Functor func, int axis = -1) {
  detail::Broadcast<OutT, 1>(ctx, ins, {out}, func, axis);
}

template <typename Functor, typename T, typename OutT = T, typename Context>
void ElementwiseCompute(const Context& ctx, const DenseTensor& x, const DenseTensor& y,
                        Functor func, DenseTensor* z, int axis = -1) {
  BroadcastKernel<OutT>(ctx, {&x, &y}, z, func, axis);
}

}  // namespace phi::funcs

namespace phi {

// Element i of `out` becomes func(i), for a flat size_t index.
template <typename T, typename Functor, typename Context>
void IndexKernel(const Context& ctx, DenseTensor* out, Functor func) {
  funcs::detail::CheckOperands("IndexKernel", ctx, {}, {}, {out}, kDataTypeOf<T>, 1);
  funcs::detail::AllocAndMap<T, 1>(ctx, {out}, func, funcs::detail::IndexReader{});
}

}  // namespace phi
