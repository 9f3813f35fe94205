#include <cmath>

#include "tests/kernels/rope/reference.h"
#include "tests/support/backends.h"
#include "tests/support/cache_layouts.h"
#include "tests/support/integers.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

class CacheAppend : public OnEachBackendAndDtype {
 protected:
  static AppendInputs Random(const AppendShape& shape = {}) {
    return RandomAppendInputs(dtype(), shape);
  }

  static AppendInputs Normed(const AppendShape& shape = {}) {
    AppendInputs in = Random(shape);
    in.q_weight = RandomTensor(dtype(), {shape.size}, 6);
    in.k_weight = RandomTensor(dtype(), {shape.size}, 7);
    return in;
  }

  // For tensors that are on the device already.
  Appended AppendInto(const AppendInputs& in, Appended out, uint32_t expected_faults = 0) const {
    FindOp("rope_cache_append")(ctx(), in.Tensors(), {in.epsilon, in.interleaved},
                                {&out.q, &out.k_cache, &out.v_cache});
    EXPECT_EQ(ctx().TakeDataFaults(), expected_faults);
    return {ReadView(ctx(), out.q), ReadView(ctx(), out.k_cache), ReadView(ctx(), out.v_cache)};
  }

  Appended Append(const AppendInputs& host, uint32_t expected_faults = 0) const {
    const AppendInputs in = host.On(ctx());
    return AppendInto(in, {NanTensor(ctx(), dtype(), in.q.dims()), in.k_cache, in.v_cache},
                      expected_faults);
  }

  static std::string Bits(const Appended& result) {
    return BytesOf(result.q) + BytesOf(result.k_cache) + BytesOf(result.v_cache);
  }

  // One token with one head, as q and as k.
  void ExpectTurned(const std::vector<double>& x, int64_t position, bool interleaved,
                    const std::vector<double>& expected) const {
    const auto size = static_cast<int64_t>(x.size());
    AppendInputs in = Random({1, 1, 1, size, 1});
    in.q = in.k = in.v = HostTensor(dtype(), {1, 1, size}, x);
    in.positions = IntegerTensor(DataType::INT32, {position});
    in.slots = IntegerTensor(DataType::INT32, {0});
    in.cos_sin = CosSinTable(position + 1, size);
    in.interleaved = interleaved;
    const Appended result = Append(in);
    EXPECT_TRUE(RoundsFrom(result.q, expected, {1e-5}));
    EXPECT_TRUE(RoundsFrom(result.k_cache.Slice(0, 1), expected, {1e-5}));
    EXPECT_TRUE(RoundsFrom(result.v_cache.Slice(0, 1), x));
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(CacheAppend, testing::ValuesIn(kRopeDataTypes));

TEST_P(CacheAppend, PairsHalvesOrNeighbours) {
  ExpectTurned({1, 2, 3, 4}, 1, false, {-1.98411, 1.95990, 2.46238, 4.01980});
  ExpectTurned({1, 2, 3, 4}, 1, true, {-1.14264, 1.92208, 2.95985, 4.02980});
}

TEST_P(CacheAppend, KeepsEveryBitOfALargePosition) {
  ExpectTurned({1, 0}, 257, false, {0.81931, -0.57336});
  ExpectTurned({1, 0}, 131071, false, {-0.81798, -0.57524});
}

TEST_P(CacheAppend, PaddingGivesZerosAndLeavesTheCacheAlone) {
  AppendInputs in = Normed({3});
  in.slots = IntegerTensor(DataType::INT32, {-1, 0, -1});
  in.positions = IntegerTensor(DataType::INT32, {-1, 5, INT32_MAX});  // padding's are not checked
  for (DenseTensor* x : {&in.q, &in.k, &in.v}) {
    for (const int64_t token : {0, 2})
      WriteView(CPUContext(), NanTensor(CPUContext(), dtype(), x->dims()),
                x->Slice(token, token + 1));
  }
  const Appended result = Append(in);
  EXPECT_TRUE(IsAppended(result, in));
  const size_t slot = in.v.Slice(1, 2).span_bytes();
  EXPECT_TRUE(BytesOf(result.v_cache) ==
              BytesOf(in.v.Slice(1, 2)) + BytesOf(in.v_cache).substr(slot));
  EXPECT_TRUE(BytesOf(result.k_cache).substr(slot) == BytesOf(in.k_cache).substr(slot));
}

TEST_P(CacheAppend, ASlotOrPositionOutOfRangeIsPaddingWithAFault) {
  constexpr int64_t kWraps = (int64_t{1} << 32) + 1;  // to a good index, in 32 bits
  for (const int64_t slot : Integers{8, INT32_MAX, kWraps, INT64_MAX, -kWraps + 2, INT64_MIN}) {
    AppendInputs in = Random({3});
    in.slots = IntegerTensor(DataType::INT64, {7, slot, 0});
    EXPECT_TRUE(IsAppended(Append(in, slot < 0 ? 0 : kCacheIndexFault), in)) << slot;
  }
  for (const int64_t position : Integers{50, -1, kWraps, INT64_MAX, INT64_MIN}) {
    AppendInputs in = Random({3});
    in.positions = IntegerTensor(DataType::INT64, {49, position, 0});
    EXPECT_TRUE(IsAppended(Append(in, kPositionFault), in)) << position;
  }
}

TEST_P(CacheAppend, TurnsAllOfAHeadOrPartOrNone) {
  for (const int64_t size : {64, 96, 128, 256, 2, 10, 254}) {
    // Halves that are whole vectors, and halves that end inside one.
    for (const int64_t width : Integers{size, 32, 24, 6, 2, 0}) {
      if (width > size) continue;
      for (AppendInputs in : {Random({3, 2, 1, size}), Normed({3, 2, 1, size})}) {
        in.cos_sin = width == 0 ? optional<DenseTensor>() : CosSinTable(50, width);
        for (const bool interleaved : {false, true}) {
          in.interleaved = interleaved;
          EXPECT_TRUE(IsAppended(Append(in), in)) << width << " of " << size << ", " << interleaved;
        }
      }
    }
  }
}

TEST_P(CacheAppend, NormalisesQOrKAloneWithTheGivenEpsilon) {
  for (const auto absent : {&AppendInputs::q_weight, &AppendInputs::k_weight}) {
    AppendInputs in = Normed({5, 9, 3, 96});
    in.*absent = none;
    for (const float epsilon : {0.0F, 3.0F}) {
      in.epsilon = epsilon;
      EXPECT_TRUE(IsAppended(Append(in), in)) << epsilon;
    }
  }
}

TEST_P(CacheAppend, TheNormTakesZerosAndValuesWhoseSquaresPassFloat16) {
  AppendInputs in = Normed();
  in.q = RandomTensor(dtype(), in.q.dims(), 1, -60000, 60000);
  in.k = RandomTensor(dtype(), in.k.dims(), 2, 0, 0);
  EXPECT_TRUE(IsAppended(Append(in), in));
}

TEST_P(CacheAppend, TakesEachPageSizeAndEachDtypeOfIndex) {
  for (int64_t page_size = 1; page_size <= 256; page_size *= 2) {
    AppendInputs in = Random({9, 2, 2, 16, page_size});
    for (const DataType positions : {DataType::INT32, DataType::INT64}) {
      for (const DataType slots : {DataType::INT32, DataType::INT64}) {
        in.positions = IntegerTensor(positions, AsIntegers(in.positions));
        in.slots = IntegerTensor(slots, AsIntegers(in.slots));
        EXPECT_TRUE(IsAppended(Append(in), in)) << page_size << " " << positions << " " << slots;
      }
    }
  }
}

TEST_P(CacheAppend, E4m3HoldsTheValueOverItsScaleSaturated) {
  // With the small scale, about half of the values saturate.
  const DenseTensor one = HostTensor<float>({1}, {0.3F}),
                    each = HostTensor<float>({2}, {1.7F, 0.004F});
  using Scale = optional<DenseTensor>;
  for (const int64_t size : {128, 10}) {
    AppendInputs in = Normed({7, 4, 2, size, 4, true});
    for (const auto& [k_scale, v_scale] :
         {std::pair<Scale, Scale>{one, each}, {each, one}, {none, each}, {each, none}}) {
      in.k_scale = k_scale;
      in.v_scale = v_scale;
      EXPECT_TRUE(IsAppended(Append(in), in));
    }
  }
}

TEST_P(CacheAppend, EachLayoutOfTheCachesGivesTheSameBits) {
  for (const bool is_e4m3 : {false, true}) {
    const AppendInputs plain = Normed({7, 4, 2, 64, 4, is_e4m3});
    const std::string expected = Bits(Append(plain));
    for (const CacheLayout& layout : CacheLayouts(plain.k_cache.dims())) {
      DenseTensor k = plain.k_cache, v = plain.v_cache;
      layout.Apply(ctx(), &k, &v);
      AppendInputs in = plain.On(ctx());
      EXPECT_TRUE(Bits(AppendInto(in, {{}, k, v})) == expected) << "a copy into " << layout.name;

      in.k_cache = plain.k_cache;
      in.v_cache = plain.v_cache;
      layout.Apply(ctx(), &in.k_cache, &in.v_cache);
      EXPECT_TRUE(Bits(AppendInto(in, {{}, in.k_cache, in.v_cache})) == expected) << layout.name;
    }
  }
}

TEST_P(CacheAppend, AnEmptyCacheOutputMeansInPlace) {
  const AppendInputs host = Random(), in = host.On(ctx());
  DenseTensor q, k_cache, v_cache;
  FindOp("rope_cache_append")(ctx(), in.Tensors(), {}, {&q, &k_cache, &v_cache});
  EXPECT_EQ(k_cache.data(), in.k_cache.data());
  EXPECT_EQ(v_cache.data(), in.v_cache.data());
  EXPECT_TRUE(
      IsAppended({ToHost(ctx(), q), ToHost(ctx(), in.k_cache), ToHost(ctx(), in.v_cache)}, host));
}

TEST_P(CacheAppend, TurnsQInPlaceInsideAPackedProduct) {
  for (const bool interleaved : {false, true}) {
    AppendInputs plain = Normed();
    plain.interleaved = interleaved;
    const std::string expected = Bits(Append(plain));
    for (const int64_t gap : {0, 1, 8}) {
      const DenseTensor packed = SpacedCopy(ctx(), RandomTensor(dtype(), {7, 8, 64}, 9), gap);
      AppendInputs in = plain.On(ctx());
      WriteView(ctx(), plain.q, in.q = Narrow(packed, 1, 0, 4));
      WriteView(ctx(), plain.k, in.k = Narrow(packed, 1, 4, 6));
      WriteView(ctx(), plain.v, in.v = Narrow(packed, 1, 6, 8));
      EXPECT_TRUE(Bits(AppendInto(in, {in.q, in.k_cache, in.v_cache})) == expected) << gap;
      EXPECT_TRUE(BytesOf(ReadView(ctx(), in.k)) == BytesOf(plain.k)) << gap;
      EXPECT_TRUE(BytesOf(ReadView(ctx(), in.v)) == BytesOf(plain.v)) << gap;
    }
  }
}

}  // namespace
}  // namespace phi::test
