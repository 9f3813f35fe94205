#include <algorithm>

#include "phi/extension.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using RowEngine = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(RowEngine);

// It has none of the engine's hooks.
struct SubtractMax {
  template <typename Row>
  HOSTDEVICE void operator()(Row& row) const {
    const int64_t start = row.index() * width;
    const auto loaded = row.Keep([from = x + start](auto cursor) { return cursor.Load(from); });
    const kps::MaxFunctor<float> larger;
    const float largest = row.Reduce(larger, [&](auto cursor) {
      return cursor.exists() ? kps::Reduce(funcs::Widen(loaded(cursor)).val, larger)
                             : larger.initial();
    });
    row.ForEach([&](auto cursor) {
      auto values = funcs::Widen(loaded(cursor));
      for (float& value : values.val) value -= largest;
      cursor.Store(out + start, values);
    });
  }

  const float* x;
  float* out;
  int64_t width;
};

// Held by lanes, a block and a cluster, and streamed.
TEST_P(RowEngine, RunsAnOpThatHasNoHooks) {
  constexpr int64_t kRows = 3;
  for (const int64_t width : {1, 7, 64, 1001, 20000, 140003}) {
    const DenseTensor host = RandomTensor(DataType::FLOAT32, {kRows, width}, 1, -9, -1);
    std::vector<float> expected = Download<float>(CPUContext(), host);
    for (auto row = expected.begin(); row != expected.end(); row += width) {
      const float largest = *std::max_element(row, row + width);
      std::for_each(row, row + width, [&](float& value) { value -= largest; });
    }
    const DenseTensor x = ToDevice(ctx(), host);
    GuardedTensor out(ctx(), host.meta(), 1);
    const SubtractMax op{x.data<float>(), out.tensor().data<float>(), width};
    WithContext([&](const auto& ctx) { funcs::ForEachRow<float>(ctx, {kRows, width}, op); });
    EXPECT_TRUE(Download<float>(ctx(), out.tensor()) == expected) << width;
    EXPECT_TRUE(out.GuardsAreIntact()) << width;
  }
}

}  // namespace
}  // namespace phi::test
