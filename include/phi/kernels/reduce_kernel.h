// Reductions over any axes. Empty `dims` means every axis, and so does `reduce_all`.
#pragma once

#include <cstdint>
#include <vector>

#include "phi/core/int_array.h"
#include "phi/core/meta_tensor.h"

namespace phi {

PHI_API void SumInferMeta(const MetaTensor& x, const IntArray& dims, DataType out_dtype,
                          bool keep_dim, MetaTensor* out);
PHI_API void SumRawInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim,
                             bool reduce_all, DataType out_dtype, MetaTensor* out);
PHI_API void MeanInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim,
                           MetaTensor* out);
PHI_API void MeanRawInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim,
                              bool reduce_all, MetaTensor* out);
PHI_API void MaxInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim,
                          MetaTensor* out);
PHI_API void MaxRawInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim,
                             bool reduce_all, MetaTensor* out);
PHI_API void MinInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim,
                          MetaTensor* out);
PHI_API void MinRawInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim,
                             bool reduce_all, MetaTensor* out);
PHI_API void ProdInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim,
                           bool reduce_all, MetaTensor* out);
PHI_API void AnyInferMeta(const MetaTensor& x, const std::vector<int64_t>& dims, bool keep_dim,
                          MetaTensor* out);
PHI_API void AnyRawInferMeta(const MetaTensor& x, const std::vector<int64_t>& dims, bool keep_dim,
                             bool reduce_all, MetaTensor* out);
PHI_API void AllInferMeta(const MetaTensor& x, const std::vector<int64_t>& dims, bool keep_dim,
                          MetaTensor* out);
PHI_API void AllRawInferMeta(const MetaTensor& x, const std::vector<int64_t>& dims, bool keep_dim,
                             bool reduce_all, MetaTensor* out);

template <typename T, typename Context>
PHI_API void SumKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims,
                       DataType out_dtype, bool keep_dim, DenseTensor* out);

template <typename T, typename Context>
PHI_API void SumRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims,
                          bool keep_dim, bool reduce_all, DataType out_dtype, DenseTensor* out);

template <typename T, typename Context>
PHI_API void MeanKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims,
                        bool keep_dim, DenseTensor* out);

template <typename T, typename Context>
PHI_API void MeanRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims,
                           bool keep_dim, bool reduce_all, DenseTensor* out);

template <typename T, typename Context>
PHI_API void MaxKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims,
                       bool keep_dim, DenseTensor* out);

template <typename T, typename Context>
PHI_API void MaxRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims,
                          bool keep_dim, bool reduce_all, DenseTensor* out);

template <typename T, typename Context>
PHI_API void MinKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims,
                       bool keep_dim, DenseTensor* out);

template <typename T, typename Context>
PHI_API void MinRawKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims,
                          bool keep_dim, bool reduce_all, DenseTensor* out);

template <typename T, typename Context>
PHI_API void ProdKernel(const Context& ctx, const DenseTensor& x, const IntArray& dims,
                        bool keep_dim, bool reduce_all, DenseTensor* out);

template <typename T, typename Context>
PHI_API void AnyKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
                       bool keep_dim, DenseTensor* out);

template <typename T, typename Context>
PHI_API void AnyRawKernel(const Context& ctx, const DenseTensor& x,
                          const std::vector<int64_t>& dims, bool keep_dim, bool reduce_all,
                          DenseTensor* out);

template <typename T, typename Context>
PHI_API void AllKernel(const Context& ctx, const DenseTensor& x, const std::vector<int64_t>& dims,
                       bool keep_dim, DenseTensor* out);

template <typename T, typename Context>
PHI_API void AllRawKernel(const Context& ctx, const DenseTensor& x,
                          const std::vector<int64_t>& dims, bool keep_dim, bool reduce_all,
                          DenseTensor* out);

}  // namespace phi
