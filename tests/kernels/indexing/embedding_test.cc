#include "tests/kernels/indexing/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Lookup = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Lookup);

TEST_P(Lookup, GivesZerosForPaddingAndAFaultOnlyForAnIdOutOfRange) {
  for (const DataType id_dtype : {DataType::INT16, DataType::INT32, DataType::INT64}) {
    for (const int64_t width : {3, 64}) {
      const DenseTensor table = RandomTensor(DataType::FLOAT16, {10, width}, 1);
      for (const double last : {9, 10, -1}) {
        const DenseTensor ids = HostTensor(id_dtype, {2, 2}, {3, 0, 4, last});
        const DenseTensor out = RunOp(ctx(), "embedding", {ids, table}, {int64_t{4}});
        EXPECT_EQ(out.dims(), (DDim{2, 2, width}));
        EXPECT_TRUE(IsLookup(out, ids, table, 4));
        EXPECT_EQ(ctx().TakeDataFaults(), last == 9 ? 0 : kEmbeddingIdFault);
      }
    }
  }
}

TEST_P(Lookup, RefusesBadArguments) {
  const DenseTensor ids = HostTensor<int>({1}, {0}),
                    table = RandomTensor(DataType::FLOAT32, {2, 3}, 1);
  EXPECT_REFUSED(RunOp(ctx(), "embedding", {table, table}), "embedding: ids", "float32");
  EXPECT_REFUSED(RunOp(ctx(), "embedding", {ids, HostTensor<float>({1}, {0})}),
                 "embedding: weight");
  EXPECT_REFUSED(RunOp(ctx(), "embedding", {ids, table}, {int64_t{2}}),
                 "padding_idx must be -1 or");
}

}  // namespace
}  // namespace phi::test
