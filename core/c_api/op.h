#pragma once

#include <vector>

#include "core/c_api/values.h"
#include "phi/core/op.h"

// An op, with its schema laid out for C.
struct phi_op {
  explicit phi_op(const phi::Op& handle);
  phi_op(const phi_op&) = delete;
  phi_op& operator=(const phi_op&) = delete;

  phi::Op op;
  phi::c_api::ValueStore values;
  std::vector<const char*> aliases;
  std::vector<phi_argument> inputs, attributes, outputs;
  phi_schema schema;
};
