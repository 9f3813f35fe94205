// Which GPU kernel a reduction takes, and how its threads share the work. A plan depends on the
// shape and the element type alone, never on the card or an address, and so does the result.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "phi/common/data_type.h"
#include "phi/funcs/reduce/shape.h"
#include "phi/funcs/reduce/tuning.h"

namespace phi::funcs::detail {

// These types have every kernel. The others have only the tiles of single elements.
template <typename T>
inline constexpr bool kIsTunedForReduce =
    std::is_same_v<T, float> || std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;

// Where the blocks pass through x in order, each asks L2 for what a later one will read.
struct Sweep {
  static constexpr int kLeadBytes = SweepTuning::kLeadBytes;

  // For blocks that each make so many whole outputs.
  static Sweep Of(const ReduceShape& shape, int element_bytes, int64_t block_outputs);

  int block_bytes;  // 0 for none
  int64_t all_bytes;
};

// A block for each piece of a contiguous row.
struct LongRowsPlan {
  int64_t length;
  int64_t row_stride;
  int piece_length;
  kps::Divider<uint32_t> pieces;
  int early_bytes;  // of the head start, in each of the first blocks
  int early_blocks;
  int blocks_per_sm;  // or 0 for as many as fit
};

// A thread makes several outputs, each from a few elements.
struct FewElementsPlan {
  static constexpr int kMostElements = 8;
  static constexpr int kOutputsPerThread = 4;

  AxisWalk kept;
  int64_t output_count;
  int length;
  int64_t offsets[kMostElements];
  Sweep sweep;
};

// A block makes a tile of neighbouring outputs, or one part of each. It loads units, which are
// vectors or single elements. The longest reduced axis is cut into as many stretches as a batch has
// units, and a batch takes one unit from each, so it costs only one walk.
struct TilePlan {
  enum class Unit : uint8_t { kElement, kVectorOfOneOutput, kVectorOfOutputs };

  Unit unit;
  // A thread's number is made of its places, from the fastest, among the neighbouring batches of an
  // output, the neighbouring outputs, the further batches and the further outputs.
  kps::Divider<uint32_t> near_lanes;
  kps::Divider<uint32_t> inner_lanes;
  kps::Divider<uint32_t> far_lanes;
  int tile_units;
  int joiner_bits;  // 2 to this power lanes then join the totals of an output

  AxisWalk kept;
  int64_t output_units;
  kps::Divider<uint32_t> tiles;

  AxisWalk batches;  // with the first stretch as its marked axis
  int64_t batch_count;
  int64_t batches_per_part;
  int64_t stretch_length;  // in units
  int64_t stretch_stride;  // in elements
  int whole_stretches;
  int64_t last_stretch_length;  // of the one after those

  Sweep sweep;
  int early_blocks;  // which fetch their first batches as a head start
};

struct ReducePlan {
  std::variant<LongRowsPlan, FewElementsPlan, TilePlan> kernel;
  int64_t blocks;
  int threads;
  // Above 1, the kernel leaves [parts, outputs] totals for a second launch.
  int64_t parts;
};

// The shape has outputs.
PHI_API ReducePlan PlanReduction(const ReduceShape& shape, int element_bytes, bool is_tuned,
                                 size_t total_bytes = sizeof(float));
// Its general case, in units of `width` elements.
ReducePlan PlanTiles(const ReduceShape& shape, int element_bytes, int width);
// The second launch.
PHI_API ReducePlan PlanJoiningParts(int64_t parts, int64_t output_count, int total_bytes);

}  // namespace phi::funcs::detail
