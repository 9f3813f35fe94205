// Calls the product that suits a weight, and first quantises its input if it takes that in e4m3.
#pragma once

#include "linear.h"
#include "phi/phi.h"

namespace llm {

// Rows that are ready for one product. They last until the next are made.
struct Input {
  phi::DenseTensor x;
  phi::optional<phi::DenseTensor> scales{};
};

struct Epilogue {
  const char* activation = "";
  float alpha = 1;
  bool adds = false;  // to what `out` holds
};

// Which rows each expert takes, from moe_sort.
struct Routes {
  phi::DenseTensor offsets;
  phi::optional<phi::DenseTensor> positions{};
  int top_k = 1;
};

class Products {
 public:
  explicit Products(const phi::DeviceContext& ctx) : ctx_(ctx) {}

  // Each weight must be announced, with the largest input that it will get, before any is used.
  void Reserve(const Linear& linear, const phi::DenseTensor& x);
  void ReserveForExperts(const Linear& linear, const phi::DenseTensor& x, const Routes& routes);
  // The scratch that those take.
  size_t workspace_bytes() const { return workspace_bytes_; }

  Input Prepare(const phi::DenseTensor& x, const Linear& next) const;
  // The same for the RMS norm of `hidden`, which first gains every rank's `branch` if there is one.
  // Unless the norm is quantised at once, it goes to `normed`.
  Input Normalize(phi::DenseTensor* hidden, const phi::optional<phi::DenseTensor>& branch,
                  const phi::DenseTensor& weight, float epsilon, const Linear& next,
                  phi::DenseTensor* normed) const;

  void Multiply(const Input& in, const Linear& linear, phi::DenseTensor* out,
                const Epilogue& epilogue = {}) const;
  void MultiplyByExperts(const Input& in, const Linear& linear, const Routes& routes,
                         phi::DenseTensor* out, const char* activation = "") const;

 private:
  Input Room(const phi::DDim& dims, Activations activations) const;

  const phi::Op all_reduce_ = phi::FindOp("all_reduce");
  const phi::Op all_reduce_rms_norm_ = phi::FindOp("all_reduce_rms_norm");
  const phi::Op dynamic_quant_ = phi::FindOp("dynamic_quant");
  const phi::Op grouped_linear_ = phi::FindOp("grouped_linear");
  const phi::Op linear_ = phi::FindOp("linear");
  const phi::Op quant_linear_ = phi::FindOp("quant_linear");
  const phi::Op rms_norm_ = phi::FindOp("rms_norm");
  const phi::Op rms_norm_dynamic_quant_ = phi::FindOp("rms_norm_dynamic_quant");

  const phi::DeviceContext& ctx_;
  phi::DenseTensor codes_, scales_;  // flat
  size_t workspace_bytes_ = 0;
};

}  // namespace llm
