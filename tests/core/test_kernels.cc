#include "tests/core/test_kernels.h"

#include "phi/extension.h"

namespace phi::test {

void AxpyInferMeta(const std::vector<const MetaTensor*>& xs, const MetaTensor& /*bias*/,
                   const Scalar& /*a*/, float /*shift*/, MetaTensor* out) {
  ArgumentChecks("test_axpy").SetOutputs({{"out", out, xs[0]->dtype(), xs[0]->dims()}});
}

template <typename T, typename Context>
void AxpyKernel(const Context& ctx, const std::vector<const DenseTensor*>& xs,
                const optional<DenseTensor>& bias, const Scalar& a, float shift, DenseTensor* out) {
  const OpScope scope(FindOp("test_axpy"), ctx, CppTypeToDataType<T>::Type(), {xs, bias}, {out});
  AxpyInferMeta(MetaInputs(xs), bias, a, shift, MetaOutput(out));
  scope.AllocOutputs();
  for (int64_t i = 0; i < out->numel(); ++i) {
    T sum = 0;
    for (const DenseTensor* x : xs) sum += x->data<T>()[i];
    out->data<T>()[i] = a.to<T>() * sum + (bias ? bias->data<T>()[i] : 0) + shift;
  }
}

template <typename T, typename Context>
void BareKernel(const Context& ctx, const DenseTensor& x,
                const optional<std::vector<const DenseTensor*>>& extras, int64_t base,
                std::vector<DenseTensor*> outs) {  // NOLINT(performance-unnecessary-value-param)
  for (DenseTensor* out : outs) {
    *ctx.template Alloc<T>(&out->Resize({1})) =
        x.data<T>()[0] + base + (extras ? extras->size() : 0);
  }
}

void FillInferMeta(const IntArray& shape, DataType dtype, MetaTensor* out) {
  out->set_dims(make_ddim(shape.GetData()));
  out->set_dtype(dtype);
}

void CopyOn(const CPUContext& /*ctx*/, void* to, const void* from, size_t bytes) {
  memcpy(to, from, bytes);
}
void CopyOn(const GPUContext& ctx, void* to, const void* from, size_t bytes) {
  ctx.CopyAsync(to, from, bytes);
}

template <typename T, typename Context>
void FillKernel(const Context& ctx, const IntArray& shape, DataType dtype, DenseTensor* out) {
  FillInferMeta(shape, dtype, MetaOutput(out));
  const std::vector<T> values(out->numel(), sizeof(T));
  const Allocator::AllocationPtr scratch = ctx.AllocScratch(out->span_bytes());
  CopyOn(ctx, scratch->ptr(), values.data(), scratch->size());
  CopyOn(ctx, ctx.template Alloc<T>(out), scratch->ptr(), scratch->size());
}

std::string Echo(bool flag, const std::vector<float>& reals, const std::vector<std::string>& words,
                 DataLayout layout, Place place) {
  return Sprintf("%s | %s | %s | %s | %s", flag, JoinWithCommas(reals), JoinWithCommas(words),
                 layout, place);
}

void EchoInferMeta(bool flag, const std::vector<float>& reals,
                   const std::vector<std::string>& words, DataLayout layout, Place place,
                   DataType dtype, MetaTensor* out) {
  out->set_dims({static_cast<int64_t>(Echo(flag, reals, words, layout, place).size())});
  out->set_dtype(dtype);
}

template <typename T, typename Context>
void EchoKernel(const Context& ctx, bool flag, const std::vector<float>& reals,
                const std::vector<std::string>& words, DataLayout layout, Place place,
                DataType dtype, DenseTensor* out) {
  EchoInferMeta(flag, reals, words, layout, place, dtype, MetaOutput(out));
  const std::string text = Echo(flag, reals, words, layout, place);
  std::copy(text.begin(), text.end(), ctx.template Alloc<T>(out));
}

void SlotsInferMeta(const MetaTensor& /*x*/, const std::vector<const MetaTensor*>& ids,
                    MetaTensor* total) {
  ArgumentChecks("test_slots")
      .SetOutputs({{"total", total, DataType::FLOAT32, {static_cast<int64_t>(ids.size())}}});
}

template <typename T, typename Context>
void SlotsKernel(const Context& ctx, const DenseTensor& x,
                 const optional<std::vector<const DenseTensor*>>& ids, DenseTensor* total) {
  PHI_OPEN_KERNEL(test_slots, T, SlotsInferMeta, ctx, x, ids, total);
}

template <typename T, typename Context>
void LayoutKernel(const Context& /*ctx*/) {}
template <typename T, typename Context>
void OtherLayoutKernel(const Context& /*ctx*/) {}

}  // namespace phi::test

// clang-format off
PD_REGISTER_OP(test_axpy)
    .Alias("test_axpy_alias")
    .Input("xs", "").List()
    .Input("bias", "").Optional()
    .RequiredAttr<phi::Scalar>("a", "")
    .Attr("shift", 0.5F, "")
    .Output("out", "").MayAlias("xs")
    .InferMeta<phi::test::AxpyInferMeta>()
    .Workspace([](const phi::KernelContext& call) { return 10 * call.InputsSize(); });

PD_REGISTER_OP(test_fill)
    .RequiredAttr<phi::IntArray>("shape", "")
    .Attr("dtype", phi::DataType::INT32, "")
    .Output("out", "")
    .DtypeFrom("dtype")
    .InferMeta<phi::test::FillInferMeta>()
    .Workspace([](const phi::KernelContext& call) { return call.MutableOutputAt(0)->span_bytes(); });

PD_REGISTER_KERNEL(test_slots, CPU, ALL_LAYOUT, phi::test::SlotsKernel, float, phi::float16) {}
PD_REGISTER_OP(test_slots)
    .Input("x", "")
    .Input("ids", "").List().Optional().Dtype(phi::DataType::INT32).MayBeOnHost()
    .Output("total", "").WideDtype()
    .InferMeta<phi::test::SlotsInferMeta>();
PD_REGISTER_KERNEL(test_slots, CPU, NCHW, phi::test::SlotsKernel, double) {}

PD_REGISTER_OP(test_echo)
    .Attr("flag", false, "")
    .Attr("reals", std::vector<float>{0.5, 2}, "")
    .Attr("words", std::vector<std::string>{"a"}, "")
    .Attr("layout", phi::DataLayout::NCHW, "")
    .Attr("place", phi::CPUPlace(), "")
    .Attr("dtype", phi::DataType::INT8, "")
    .Output("out", "")
    .DtypeFrom("dtype")
    .InferMeta<phi::test::EchoInferMeta>();
// clang-format on

PD_REGISTER_KERNEL(test_axpy, CPU, ALL_LAYOUT, phi::test::AxpyKernel, float, double) {}
PD_REGISTER_KERNEL(test_fill, CPU, ALL_LAYOUT, phi::test::FillKernel, int32_t, int64_t) {}
PD_REGISTER_KERNEL(test_fill, GPU, ALL_LAYOUT, phi::test::FillKernel, int32_t, int64_t) {}
PD_REGISTER_KERNEL(test_echo, CPU, ALL_LAYOUT, phi::test::EchoKernel, int8_t) {}
PD_REGISTER_KERNEL(test_bare, CPU, ALL_LAYOUT, phi::test::BareKernel, int64_t) {
  kernel->InputAt(1).SetBackend(phi::Backend::ALL_BACKEND).SetDataType(phi::DataType::BOOL);
}
PD_REGISTER_KERNEL(test_bare, CPU, NHWC, phi::test::LayoutKernel, int64_t) {}
PD_REGISTER_KERNEL(test_bare, CPU, STRIDED, phi::test::OtherLayoutKernel, int64_t) {}
