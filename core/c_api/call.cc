#include <array>
#include <forward_list>
#include <memory_resource>

#include "core/c_api/context.h"
#include "core/c_api/dlpack.h"
#include "core/c_api/op.h"
#include "core/c_api/status.h"
#include "phi/core/argument_checks.h"

namespace phi::c_api {
namespace {

// Returns convert(), and puts the op and the argument in front of what it throws.
template <typename Convert>
auto Named(const OpSchema& op, const std::string& argument, Convert convert) try {
  return convert();
} catch (const EnforceNotMet& error) {
  PADDLE_THROW(
      ErrorSummary(error.code(), Sprintf("%s: %s: %s", op.name, argument, error.message())));
}

template <typename Item>
void CheckArray(const OpSchema& op, const char* role, const Item* items, size_t count,
                size_t most) {
  const ArgumentChecks check(op.name);
  check.That(count <= most, "it has %d %s, but was given %d", most, role, count);
  check.That(items != nullptr || count == 0, "the array of %d %s is null", count, role);
}

// A call's inputs and attributes, as Op takes them.
class Arguments {
  // An ordinary call fits, and so never touches the heap.
  alignas(16) std::array<std::byte, 3072> buffer_;
  std::pmr::monotonic_buffer_resource arena_{buffer_.data(), buffer_.size()};
  std::pmr::forward_list<BorrowedTensor> tensors_{&arena_};
  std::forward_list<std::vector<const DenseTensor*>> lists_;

 public:
  Arguments(const OpSchema& op, const phi_arguments& given) {
    CheckArray(op, "inputs", given.inputs, given.input_count, op.inputs.size());
    CheckArray(op, "attributes", given.attributes, given.attribute_count, op.attributes.size());
    for (size_t i = 0; i < given.input_count; ++i) {
      Named(op, op.inputs[i].name, [&] { AddInput(given.inputs[i]); });
    }
    attributes.reserve(given.attribute_count);
    for (size_t i = 0; i < given.attribute_count; ++i) {
      const AttributeSchema& attribute = op.attributes[i];
      if (given.attributes[i].kind == PHI_VALUE_DEFAULT) continue;
      Named(op, attribute.name, [&] {
        // Positions are cheaper to match than names, and hold until an attribute is left out.
        attributes.emplace_back(attributes.size() == i ? nullptr : attribute.name.c_str(),
                                ToAttribute(given.attributes[i], attribute.type));
      });
    }
  }

  // It lives as long as these arguments.
  DenseTensor* Borrow(const DLTensor& tensor) { return tensors_.emplace_front(tensor).get(); }

  InlinedVector<OpInput> inputs;
  std::pmr::vector<OpAttribute> attributes{&arena_};

 private:
  void AddInput(const phi_input& input) {
    const auto add = [&](size_t i) {
      return Borrow(NotNull(input.tensors, "its array of tensors")[i].dl);
    };
    if (input.count <= 1) return inputs.push_back(input.count == 0 ? nullptr : add(0));
    auto& list = lists_.emplace_front(input.count);
    for (size_t i = 0; i < input.count; ++i) list[i] = add(i);
    inputs.push_back(ArrayView<const DenseTensor*>(list));
  }
};

const phi_tensor* Supplied(const phi_call& call, size_t output, const DenseTensorMeta& meta) {
  const phi_tensor* tensor = nullptr;
  const phi_shape shape = ToShape(meta);
  const phi_status status = call.supply(call.supply_user_data, output, &shape, &tensor);
  const ErrorCode code = status > PHI_OK && status < PHI_UNKNOWN ? static_cast<ErrorCode>(status)
                                                                 : ErrorCode::EXTERNAL;
  PADDLE_ENFORCE(status == PHI_OK,
                 ErrorSummary(code, Sprintf("the supply callback failed with status %d", status)));
  return tensor;
}

void Call(const Op& op, const phi_context& context, const phi_call& call) {
  const OpSchema& schema = op.schema();
  Arguments arguments(schema, call.arguments);
  CheckArray(schema, "outputs", call.outputs, call.output_count, schema.outputs.size());

  std::vector<DenseTensorMeta> metas;  // inferred only if the callback is needed
  InlinedVector<DenseTensor*> outputs;
  for (size_t i = 0; i < schema.outputs.size(); ++i) {
    const phi_tensor* given = i < call.output_count ? call.outputs[i] : nullptr;
    const bool needs_supply = given == nullptr && call.supply != nullptr;
    if (needs_supply && metas.empty()) metas = op.InferMeta(arguments.inputs, arguments.attributes);
    Named(schema, schema.outputs[i].name, [&] {
      if (needs_supply && metas[i].valid()) given = Supplied(call, i, metas[i]);
      PADDLE_ENFORCE(!given || (given->flags & PHI_TENSOR_READ_ONLY) == 0,
                     errors::InvalidArgument("it is an output, but is read-only"));
      outputs.push_back(given ? arguments.Borrow(given->dl) : nullptr);
    });
  }

  context.OnStream(call.stream, [&](DeviceContext& ctx) {
    ctx.SetWorkspace(call.workspace, call.workspace_bytes);
    op(ctx, arguments.inputs, arguments.attributes, outputs);
  });
}

}  // namespace
}  // namespace phi::c_api

using phi::c_api::Arguments;
using phi::c_api::Guarded;
using phi::c_api::NotNull;

phi_status phi_op_call(const phi_op* op, phi_context* context, const phi_call* call) {
  return Guarded([&] {
    phi::c_api::Call(NotNull(op, "op")->op, *NotNull(context, "context"), *NotNull(call, "call"));
  });
}

phi_status phi_op_infer_shapes(const phi_op* op, const phi_arguments* arguments, phi_shape* shapes,
                               size_t shape_count) {
  return Guarded([&] {
    const phi::OpSchema& schema = NotNull(op, "op")->op.schema();
    const Arguments converted(schema, *NotNull(arguments, "arguments"));
    phi::ArgumentChecks(schema.name)
        .That(shape_count >= schema.outputs.size(),
              "it has %d outputs, but there is room for %d shapes", schema.outputs.size(),
              shape_count);
    for (const phi::DenseTensorMeta& meta :
         op->op.InferMeta(converted.inputs, converted.attributes)) {
      *NotNull(shapes, "shapes") = phi::c_api::ToShape(meta);
      ++shapes;
    }
  });
}

phi_status phi_op_workspace_bytes(const phi_op* op, phi_context* context,
                                  const phi_arguments* arguments, size_t* bytes) {
  return Guarded([&] {
    const Arguments converted(NotNull(op, "op")->op.schema(), *NotNull(arguments, "arguments"));
    NotNull(context, "context")->OnStream(nullptr, [&](const phi::DeviceContext& ctx) {
      *NotNull(bytes, "bytes") = op->op.WorkspaceBytes(ctx, converted.inputs, converted.attributes);
    });
  });
}
