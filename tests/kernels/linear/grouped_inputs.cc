#include "tests/kernels/linear/grouped_inputs.h"

#include <algorithm>
#include <random>

#include "tests/kernels/linear/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

DenseTensor RowsAt(const DenseTensor& tensor, const std::vector<int64_t>& rows) {
  const auto bytes = static_cast<int64_t>(SizeOf(tensor.dtype())) * tensor.dims()[1];
  DenseTensor chosen(&DefaultHostAllocator(),
                     {tensor.dtype(), {static_cast<int64_t>(rows.size()), tensor.dims()[1]}});
  auto* to = static_cast<char*>(chosen.data());
  for (const int64_t row : rows)
    to = std::copy_n(static_cast<const char*>(tensor.data()) + row * bytes, bytes, to);
  return chosen;
}

// Each expert has the tensor's elements, turned by another number of places.
DenseTensor ForEachExpert(const DenseTensor& tensor, int experts) {
  std::vector<int64_t> shape = vectorize(tensor.dims());
  shape.insert(shape.begin(), experts);
  DenseTensor all(&DefaultHostAllocator(), {tensor.dtype(), make_ddim(shape)});
  const std::string bytes = BytesOf(tensor);
  auto* to = static_cast<char*>(all.data());
  for (int64_t e = 0; e < experts; ++e) {
    const auto turn = static_cast<int64_t>(SizeOf(tensor.dtype())) * (37 * e % tensor.numel());
    to = std::rotate_copy(bytes.begin(), bytes.begin() + turn, bytes.end(), to);
  }
  return all;
}

}  // namespace

std::vector<DenseTensor> GroupedInputs::Tensors() const {
  return {all.x,
          all.weight,
          offsets,
          OrAbsent(positions),
          OrAbsent(all.bias),
          all.weight_scale,
          OrAbsent(all.zeros),
          OrAbsent(all.x_scale)};
}

void GroupedInputs::Route(const std::vector<int32_t>& ids) {
  const auto slots = static_cast<int32_t>(ids.size());
  const int64_t experts = all.weight.dims()[0];
  std::vector<int32_t> starts = {0}, order;
  for (int e = 0; e < experts; ++e) {
    for (int32_t slot = 0; slot < slots; ++slot) {
      if (ids[slot] == e) order.push_back(slot);
    }
    starts.push_back(static_cast<int32_t>(order.size()));
  }
  order.resize(slots, -1);
  offsets = HostTensor({experts + 1}, starts);
  positions = HostTensor({slots}, order);
}

DenseTensor GroupedInputs::ResultOn(const DeviceContext& ctx) const {
  std::vector<DenseTensor> tensors = Tensors();
  std::vector<OpInput> inputs;
  inputs.reserve(tensors.size());
  for (DenseTensor& tensor : tensors)
    inputs.emplace_back(tensor.meta().valid() ? &(tensor = ToDevice(ctx, tensor)) : nullptr);
  const Op op = FindOp("grouped_linear");
  GuardedTensor out(ctx, op.InferMeta(inputs, Attributes())[0]);
  op(ctx, inputs, Attributes(), {&out.tensor()});
  EXPECT_TRUE(out.GuardsAreIntact());
  return ToHost(ctx, out.tensor());
}

QuantInputs GroupedInputs::OfExpert(int expert) const {
  const int32_t* ends = offsets.data<int32_t>();
  std::vector<int64_t> rows;
  for (int row = ends[expert]; row < ends[expert + 1]; ++row)
    rows.push_back(positions ? positions->data<int32_t>()[row] / top_k : row);
  QuantInputs own = all;
  own.x = RowsAt(all.x, rows);
  if (all.x_scale) own.x_scale = RowsAt(*all.x_scale, rows);
  own.weight = Select(all.weight, 0, expert);
  if (all.bits != 0) own.weight_scale = Select(all.weight_scale, 0, expert);
  if (all.zeros) own.zeros = Select(*all.zeros, 0, expert);
  if (all.bias) own.bias = Select(*all.bias, 0, expert);
  return own;
}

GroupedInputs RandomGroupedInputs(const Scheme* scheme, DataType dtype, LinearShape shape,
                                  int experts, int top_k, const std::string& activation) {
  GroupedInputs in{scheme != nullptr ? RandomQuantInputs(*scheme, dtype, shape, activation)
                                     : QuantInputs{RandomLinearInputs(dtype, shape, activation), 0},
                   top_k};
  QuantInputs& all = in.all;
  all.residual = all.permutation = {};
  all.weight = ForEachExpert(all.weight, experts);
  all.bias = ForEachExpert(*all.bias, experts);
  if (scheme != nullptr) all.weight_scale = ForEachExpert(all.weight_scale, experts);
  if (all.zeros) all.zeros = ForEachExpert(*all.zeros, experts);
  std::minstd_rand random(experts);
  std::vector<int32_t> ids(shape.tokens * top_k);
  for (int32_t& id : ids) {
    id = static_cast<int32_t>(random() % experts);
    if (id == 1) id = random() % 4 == 0 ? -1 : 0;
  }
  in.Route(ids);
  return in;
}

testing::AssertionResult IsGroupedLinearOf(const DenseTensor& out, const GroupedInputs& in,
                                           int64_t output_step) {
  const int32_t* ends = in.offsets.data<int32_t>();
  const int64_t experts = in.all.weight.dims()[0], rows = in.all.x.dims()[0] * in.top_k;
  if (out.dims()[0] != rows) return testing::AssertionFailure() << "out has shape " << out.dims();
  for (int e = 0; e < experts; ++e) {
    if (ends[e] == ends[e + 1]) continue;
    const DenseTensor own = out.Slice(ends[e], ends[e + 1]);
    testing::AssertionResult result = in.all.bits == 0
                                          ? IsLinearOf(own, in.OfExpert(e), output_step)
                                          : IsQuantLinearOf(own, in.OfExpert(e), output_step);
    if (!result) return result << ", for expert " << e;
  }
  if (BytesOf(out.Slice(ends[experts], rows)).find_first_not_of('\0') != std::string::npos)
    return testing::AssertionFailure() << "the rows that no expert has are not zeros";
  return testing::AssertionSuccess();
}

}  // namespace phi::test
