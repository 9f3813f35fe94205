#include "phi/funcs/reduce/plan.h"

#include <algorithm>

#include "phi/common/numeric.h"

namespace phi::funcs::detail {
namespace {

using numeric::DivUp;

constexpr int64_t kBlockBatchBytes = int64_t{kReduceThreads} * kVectorsPerBatch * kps::kVectorBytes;

ReducePlan PlanLongRows(const ReduceShape& shape, int element_bytes, bool is_light) {
  using Tuning = LongRowsTuning;
  const int64_t batches = DivUp(shape.length() * element_bytes, kBlockBatchBytes);
  const int64_t wanted = std::clamp<int64_t>(batches * shape.output_count() / Tuning::kEnoughBlocks,
                                             1, Tuning::kMostBatchesPerPiece);
  const int64_t per_piece =
      batches <= std::max(Tuning::kBatchesPerLaunch, 2 * wanted) ? batches : wanted;
  const int64_t pieces = DivUp(batches, per_piece);
  const int64_t blocks = pieces * shape.output_count();
  const int64_t row_bytes = shape.length() * element_bytes;
  const auto batch_bytes = static_cast<int>(std::min(row_bytes, kBlockBatchBytes));
  const bool is_bound_by_memory =
      blocks >= Tuning::kEnoughBlocks / 2 &&
      (element_bytes >= 4 || (is_light && row_bytes % kps::kVectorBytes == 0));
  const LongRowsPlan plan{shape.length(),
                          shape.kept()[0].stride,
                          static_cast<int>(per_piece * kBlockBatchBytes / element_bytes),
                          kps::Divider<uint32_t>(pieces),
                          batch_bytes,
                          kHeadStartBytes / batch_bytes,
                          is_bound_by_memory ? DivUp(Tuning::kSmBytes, batch_bytes) : 0};
  return {plan, blocks, kReduceThreads, pieces};
}

ReducePlan PlanFewElements(const ReduceShape& shape, int element_bytes) {
  constexpr int kBlockOutputs = kReduceThreads * FewElementsPlan::kOutputsPerThread;
  FewElementsPlan plan{ReduceShape::WalkOver(shape.kept()),
                       shape.output_count(),
                       static_cast<int>(shape.length()),
                       {},
                       Sweep::Of(shape, element_bytes, kBlockOutputs)};
  const AxisWalk reduced = ReduceShape::WalkOver(shape.reduced());
  for (int i = 0; i < plan.length; ++i) plan.offsets[i] = reduced(i).offset;
  return {plan, DivUp(plan.output_count, kBlockOutputs), kReduceThreads, 1};
}

}  // namespace

Sweep Sweep::Of(const ReduceShape& shape, int element_bytes, int64_t block_outputs) {
  const ReduceShape::Axis& outermost = shape.reduced()[shape.reduced().size() - 1];
  const bool is_in_order = outermost.extent * outermost.stride * element_bytes <= kLeadBytes / 2;
  const int64_t output_bytes = shape.length() * element_bytes;
  if (!shape.is_contiguous() || !is_in_order ||
      block_outputs * output_bytes > SweepTuning::kMostBlockBytes)
    return {};
  return {static_cast<int>(block_outputs * output_bytes), shape.output_count() * output_bytes};
}

ReducePlan PlanReduction(const ReduceShape& shape, int element_bytes, bool is_tuned,
                         size_t total_bytes) {
  if (!is_tuned) return PlanTiles(shape, element_bytes, 1);

  const int width = kps::kVectorBytes / element_bytes;
  const auto [innermost, step] = (shape.reduces_innermost() ? shape.reduced() : shape.kept())[0];
  // The vectors of a batch share their alignment.
  const bool has_whole_vectors =
      step == 1 && innermost % width == 0 &&
      std::all_of(shape.reduced().begin() + (shape.reduces_innermost() ? 1 : 0),
                  shape.reduced().end(),
                  [&](const ReduceShape::Axis& axis) { return axis.stride % width == 0; });
  const bool is_rows = shape.reduces_innermost() && step == 1 && shape.reduced().size() == 1 &&
                       shape.kept().size() == 1;
  const bool is_light = total_bytes <= sizeof(float);  // a sum, say, and not a search
  const int64_t shortest_bytes = kBlockBatchBytes / (has_whole_vectors && !is_light ? 1 : 2);
  if (is_rows && innermost * element_bytes >= shortest_bytes) {
    return PlanLongRows(shape, element_bytes, is_light);
  }
  // A tile of vectors does better, unless it has mostly outputs to write.
  const int few = !has_whole_vectors          ? FewElementsPlan::kMostElements
                  : shape.reduces_innermost() ? 0
                                              : kVectorsPerBatch;
  if (shape.length() <= few) return PlanFewElements(shape, element_bytes);
  return PlanTiles(shape, element_bytes, has_whole_vectors ? width : 1);
}

}  // namespace phi::funcs::detail
