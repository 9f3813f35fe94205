#include <cmath>

#include "tests/kernels/rope/reference.h"
#include "tests/support/backends.h"
#include "tests/support/integers.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

class FusedRope : public OnEachBackendAndDtype {
 protected:
  // The tensors that turn, and their outputs, are on the device.
  void RotateInto(const DenseTensor& q, const optional<DenseTensor>& k,
                  const optional<DenseTensor>& v, const Rotation& r,
                  ArrayView<DenseTensor*> outputs) const {
    const auto placed = [&](const optional<DenseTensor>& t) { return t ? ToDevice(ctx(), *t) : t; };
    FindOp("fused_rotary_position_embedding")(
        ctx(), {q, k, v, placed(r.sin), placed(r.cos), placed(r.position_ids)},
        {r.pairs_neighbours, r.time_major, r.base}, outputs);
  }

  DenseTensor Rotated(const DenseTensor& q, const Rotation& rotation) const {
    DenseTensor out = NanTensor(ctx(), dtype(), q.dims());
    RotateInto(ToDevice(ctx(), q), none, none, rotation, {&out});
    return ToHost(ctx(), out);
  }

  // No two elements are alike, so a kernel may not assume that a pair shares its angle.
  static Rotation Tables(const DDim& dims) {
    return {RandomTensor(dtype(), dims, 4, -1, 1), RandomTensor(dtype(), dims, 5, -1, 1)};
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(FusedRope, testing::ValuesIn(kRopeDataTypes));

TEST_P(FusedRope, TheNeoxStylePairsNeighboursAndTheOtherHalves) {
  const DenseTensor x = HostTensor(dtype(), {1, 2, 1, 4}, {1, 2, 3, 4, 1, 2, 3, 4});
  EXPECT_TRUE(
      RoundsFrom(Rotated(x, {}), {1, 2, 3, 4, -1.14264, 1.92208, 2.95985, 4.02980}, {1e-5}));

  const double s0 = std::sin(1), s1 = std::sin(0.01), c0 = std::cos(1), c1 = std::cos(0.01);
  const Rotation halves{HostTensor(dtype(), {2, 4}, {0, 0, 0, 0, s0, s1, s0, s1}),
                        HostTensor(dtype(), {2, 4}, {1, 1, 1, 1, c0, c1, c0, c1}), none, false};
  // The tables are rounded to the dtype.
  EXPECT_TRUE(RoundsFrom(Rotated(x, halves), {1, 2, 3, 4, -1.98411, 1.95990, 2.46238, 4.01980},
                         {1e-5 + 2 * EpsilonOf(dtype())}));
}

TEST_P(FusedRope, WorksOutTheAngleOfALargePositionExactly) {
  constexpr int64_t kLength = 131072;
  std::vector<double> pairs(2 * kLength);
  for (int64_t i = 0; i < kLength; ++i) pairs[2 * i] = 1;
  const DenseTensor out = Select(Rotated(HostTensor(dtype(), {1, kLength, 1, 2}, pairs), {}), 0, 0);
  EXPECT_TRUE(RoundsFrom(Select(out, 0, 257), {0.81931, -0.57336}, {1e-5}));
  EXPECT_TRUE(RoundsFrom(Select(out, 0, 131071), {-0.81798, -0.57524}, {1e-5}));
}

TEST_P(FusedRope, TakesAnyBaseWithoutTables) {
  for (const int64_t size : {6, 96, 128}) {
    const DenseTensor x = RandomTensor(dtype(), {3, 20, 2, size}, 1);
    for (const float base : {10000.0F, 1e6F, 2.0F}) {
      for (const bool time_major : {false, true}) {
        const Rotation rotation{none, none, none, true, time_major, base};
        EXPECT_TRUE(IsRotated(Rotated(x, rotation), x, rotation)) << base << " " << time_major;
      }
    }
  }
}

TEST_P(FusedRope, ReadsItsTablesByPlaceOrById) {
  for (const int64_t size : {2, 10, 24, 64, 96, 128, 256, 1030}) {
    const DenseTensor x = RandomTensor(dtype(), {2, 3, 3, size}, 1);
    for (int choices = 0; choices < 8; ++choices) {
      Rotation rotation = Tables(choices % 3 == 0 ? DDim{1, 5, 1, size} : DDim{5, size});
      rotation.pairs_neighbours = (choices & 1) != 0;
      rotation.time_major = (choices & 2) != 0;
      if ((choices & 4) != 0) {
        const DDim ids = rotation.time_major ? DDim{3, 2} : DDim{2, 3};
        rotation.position_ids = IntegerTensor(DataType::INT64, ids, {4, 0, 2, 1, 3, 4});
      }
      EXPECT_TRUE(IsRotated(Rotated(x, rotation), x, rotation)) << choices;
    }
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(FusedRope, AnIdOutOfRangeGivesZerosAndAFault) {
  const DenseTensor x = RandomTensor(dtype(), {1, 3, 2, 16}, 1);
  Rotation rotation = Tables({5, 16});
  for (const int64_t id : Integers{5, -1, (int64_t{1} << 32) + 1, INT64_MAX, INT64_MIN}) {
    rotation.position_ids = IntegerTensor(DataType::INT64, {1, 3}, {4, id, 0});
    const DenseTensor out = Rotated(x, rotation);
    EXPECT_TRUE(IsRotated(out, x, rotation)) << id;
    EXPECT_THAT(AsDoubles(Select(Select(out, 0, 0), 0, 1)), testing::Each(0)) << id;
    EXPECT_EQ(ctx().TakeDataFaults(), kPositionFault) << id;
  }
}

TEST_P(FusedRope, TurnsVWithoutK) {
  const DenseTensor q = RandomTensor(dtype(), {2, 3, 2, 16}, 1),
                    v = RandomTensor(dtype(), {2, 3, 5, 16}, 2);
  DenseTensor out_q, out_k, out_v;
  RotateInto(ToDevice(ctx(), q), none, ToDevice(ctx(), v), {}, {&out_q, &out_k, &out_v});
  EXPECT_TRUE(IsRotated(ToHost(ctx(), out_q), q, {}));
  EXPECT_FALSE(out_k.initialized());
  EXPECT_TRUE(IsRotated(ToHost(ctx(), out_v), v, {}));
}

TEST_P(FusedRope, WorksInPlaceInsideAPackedProduct) {
  const DenseTensor host = RandomTensor(dtype(), {2, 5, 7, 64}, 1);
  Rotation rotation = Tables({5, 64});
  for (const bool pairs_neighbours : {false, true}) {
    rotation.pairs_neighbours = pairs_neighbours;
    const std::string expected = BytesOf(Rotated(host, rotation));
    for (const int64_t gap : {0, 64}) {
      for (const int64_t shift : {0, 1}) {
        const int64_t token = 7 * 64 + gap;
        const DenseTensor packed = ViewInto(NanTensor(ctx(), dtype(), {10 * token + 1}), shift,
                                            host.dims(), {5 * token, token, 64, 1});
        WriteView(ctx(), host, packed);
        DenseTensor q = Narrow(packed, 2, 0, 4), k = Narrow(packed, 2, 4, 6),
                    v = Narrow(packed, 2, 6, 7);
        RotateInto(q, k, v, rotation, {&q, &k, &v});
        EXPECT_TRUE(BytesOf(ReadView(ctx(), packed)) == expected) << gap << " " << shift;
      }
    }
  }
}

}  // namespace
}  // namespace phi::test
