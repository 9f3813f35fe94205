// Lays a block's threads over a shape.
#include <algorithm>

#include "phi/common/numeric.h"
#include "phi/funcs/reduce/plan.h"

namespace phi::funcs::detail {
namespace {

using numeric::DivUp;
using Axes = ReduceShape::Axes;
using Unit = TilePlan::Unit;

constexpr int kWarpLanes = 32;
constexpr int kSectorBytes = 32;

int64_t PowerOfTwoFrom(int64_t least) {
  int64_t power = 1;
  while (power < least) power *= 2;
  return power;
}

// The size of the fewest equal shares of at most `most`, so that none is nearly empty.
int64_t EvenShare(int64_t total, int64_t most) { return DivUp(total, DivUp(total, most)); }

Axes InUnits(const Axes& axes, int width) {
  Axes result;
  result.push_back({axes[0].extent / width, axes[0].stride * width});
  for (size_t i = 1; i < axes.size(); ++i) result.push_back(axes[i]);
  return result;
}

class TilePlanner {
 public:
  TilePlanner(const ReduceShape& shape, int element_bytes, int width)
      : shape_(shape),
        element_bytes_(element_bytes),
        unit_bytes_(element_bytes * width),
        unit_outputs_(shape.reduces_innermost() ? 1 : width) {
    plan_.unit = width == 1           ? Unit::kElement
                 : unit_outputs_ == 1 ? Unit::kVectorOfOneOutput
                                      : Unit::kVectorOfOutputs;
    const Axes kept = InUnits(shape.kept(), unit_outputs_);
    plan_.kept = ReduceShape::WalkOver(kept);
    plan_.output_units = shape.output_count() / unit_outputs_;
    neighbouring_outputs_ = kept[0].extent;
    CutIntoBatches(InUnits(shape.reduced(), width / unit_outputs_));
  }

  ReducePlan Plan() {
    const int64_t all_batches = plan_.batch_count * plan_.output_units;
    const int most_per_thread = is_rows()                      ? TileTuning::kMostBatchesInRows
                                : plan_.unit == Unit::kElement ? TileTuning::kMostBatchesOfElements
                                                               : TileTuning::kMostBatchesOfVectors;
    const int64_t per_thread =
        std::clamp<int64_t>(all_batches / TileTuning::kEnoughThreads, 1, most_per_thread);
    const int64_t sharers = std::max<int64_t>(DivUp(plan_.batch_count, per_thread), 1);

    // A second launch costs more than narrower reads, above all for a small tensor.
    const bool is_small = all_batches <= TileTuning::kEnoughThreads;
    const int narrowest =
        std::clamp((is_small ? 1 : 4) * kSectorBytes / unit_bytes_, 1, widest_run());
    for (int run = widest_run(); run >= narrowest; run /= 2) {
      const Lanes lanes = LanesFor(sharers, run);
      const int slack = is_small && run / 2 < narrowest ? 3 : 2;
      if (SerialBatches(lanes) <= slack * per_thread) return Finish(lanes, 1);
    }

    const Lanes lanes = LanesFor(sharers, widest_run());
    const int64_t parts = DivUp(sharers, lanes.sharers());
    if (plan_.unit != Unit::kVectorOfOutputs) return Finish(lanes, parts);
    // These blocks have many totals to join and write, so there are half as many, in whole waves.
    const int64_t tiles = DivUp(plan_.output_units, lanes.outputs);
    const int64_t waves = std::max<int64_t>(tiles * parts / (2 * TileTuning::kWaveBlocks), 1);
    return Finish(lanes, std::clamp<int64_t>(waves * TileTuning::kWaveBlocks / tiles, 1, parts));
  }

  // For an input in L2, where only the longest chain of loads counts.
  ReducePlan PlanInOnePart() {
    Lanes lanes = LanesFor(plan_.batch_count, 1);
    for (int run = 2; run <= widest_run(); run *= 2) {
      const Lanes wider = LanesFor(plan_.batch_count, run);
      if (SerialBatches(wider) <= SerialBatches(lanes)) lanes = wider;
    }
    return Finish(lanes, 1);
  }

 private:
  struct Lanes {
    int64_t sharers() const { return near * far; }

    int64_t near;
    int64_t outputs;
    int64_t far;
  };

  void CutIntoBatches(const Axes& axes) {
    const auto* longest = std::max_element(axes.begin(), axes.end(),
                                           [](auto a, auto b) { return a.extent < b.extent; });
    const int depth = plan_.unit == Unit::kElement ? kElementsPerBatch : kVectorsPerBatch;
    plan_.stretch_length = std::max<int64_t>(DivUp(longest->extent, depth), 1);
    plan_.stretch_stride = plan_.stretch_length * longest->stride;
    plan_.whole_stretches = static_cast<int>(longest->extent / plan_.stretch_length);
    plan_.last_stretch_length = longest->extent % plan_.stretch_length;
    plan_.batch_count = 1;
    for (const ReduceShape::Axis& axis : axes) {
      const bool is_cut = &axis == longest;
      const int64_t extent = is_cut ? std::min(axis.extent, plan_.stretch_length) : axis.extent;
      if (&axis == axes.begin() && shape_.reduces_innermost()) {
        neighbouring_batches_ = std::max<int64_t>(extent, 1);
      }
      plan_.batches.Append(extent, axis.stride, is_cut);
      plan_.batch_count *= extent;
    }
  }

  bool is_rows() const { return neighbouring_batches_ > 1; }
  int widest_run() const {
    return is_rows()                      ? TileTuning::kWidestRunInRows
           : plan_.unit == Unit::kElement ? TileTuning::kWidestRunOfElements
                                          : TileTuning::kWidestRunOfVectors;
  }
  int64_t SerialBatches(const Lanes& lanes) const {
    return DivUp(plan_.batch_count, lanes.sharers());
  }

  // About `sharers` threads for each output, with `run` lanes on neighbouring memory if there is
  // that much.
  Lanes LanesFor(int64_t sharers, int run) const {
    Lanes lanes{neighbouring_batches_, 1, 1};
    if (is_rows() && neighbouring_batches_ >= run) {
      const int64_t most = std::clamp<int64_t>(PowerOfTwoFrom(sharers), run, kReduceThreads);
      lanes.near = most == kReduceThreads ? most : std::clamp<int64_t>(plan_.batch_count, 1, most);
    } else {
      const int64_t outputs = EvenShare(neighbouring_outputs_, run / lanes.near);
      // Past the last neighbouring output, memory goes on with the further batches.
      const int64_t filling =
          outputs < neighbouring_outputs_ ? 1 : std::min(run / outputs, plan_.batch_count);
      lanes.far = std::clamp<int64_t>(std::max(DivUp(sharers, lanes.near), filling / lanes.near), 1,
                                      kReduceThreads / (lanes.near * outputs));
    }
    lanes.outputs = std::min(plan_.output_units, kReduceThreads / lanes.sharers());
    if (lanes.far > 1 && lanes.outputs > neighbouring_outputs_) {
      lanes.outputs -= lanes.outputs % neighbouring_outputs_;
    }
    return lanes;
  }

  ReducePlan Finish(const Lanes& lanes, int64_t parts) {
    const int64_t tiles = DivUp(plan_.output_units, lanes.outputs);
    const int64_t block_outputs = lanes.outputs * unit_outputs_;
    const int64_t threads = DivUp(lanes.sharers() * lanes.outputs, kWarpLanes) * kWarpLanes;
    const bool has_outer_lanes = lanes.outputs % neighbouring_outputs_ == 0;
    plan_.near_lanes = kps::Divider<uint32_t>(lanes.near);
    plan_.inner_lanes =
        kps::Divider<uint32_t>(has_outer_lanes ? neighbouring_outputs_ : lanes.outputs);
    plan_.far_lanes = kps::Divider<uint32_t>(lanes.far);
    plan_.tile_units = static_cast<int>(lanes.outputs);
    plan_.tiles = kps::Divider<uint32_t>(tiles);
    const auto joiners = std::min<int64_t>({kWarpLanes, lanes.sharers(), threads / block_outputs});
    while (2 << plan_.joiner_bits <= joiners) ++plan_.joiner_bits;

    plan_.batches_per_part = DivUp(plan_.batch_count, parts * lanes.sharers()) * lanes.sharers();
    if (parts > 1) parts = DivUp(plan_.batch_count, plan_.batches_per_part);
    if (parts == 1) plan_.sweep = Sweep::Of(shape_, element_bytes_, block_outputs);
    // A head start pays while a second launch leaves memory idle. Otherwise these tiles lose by it.
    if (parts > 1)
      plan_.early_blocks = kHeadStartBytes / (threads * kVectorsPerBatch * kps::kVectorBytes);
    return {plan_, tiles * parts, static_cast<int>(threads), parts};
  }

  const ReduceShape& shape_;
  int element_bytes_;
  int unit_bytes_;
  int unit_outputs_;
  int64_t neighbouring_outputs_;
  int64_t neighbouring_batches_ = 1;
  TilePlan plan_{};
};

}  // namespace

ReducePlan PlanTiles(const ReduceShape& shape, int element_bytes, int width) {
  return TilePlanner(shape, element_bytes, width).Plan();
}

ReducePlan PlanJoiningParts(int64_t parts, int64_t output_count, int total_bytes) {
  const ReduceShape shape({parts, output_count}, AxisSet(1));
  return TilePlanner(shape, total_bytes, 1).PlanInOnePart();
}

}  // namespace phi::funcs::detail
