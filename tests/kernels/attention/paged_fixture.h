#pragma once

#include "tests/kernels/attention/paged_reference.h"
#include "tests/kernels/attention/reference.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {

class PagedFixture : public OnEachBackendAndDtype {
 protected:
  bool is_gpu() const { return backend() == Backend::GPU; }

  static PagedInputs Random(const std::vector<SequenceSize>& sequences,
                            const PagedShape& shape = {}, int64_t spare_tokens = 0) {
    return RandomPagedInputs(dtype(), sequences, shape, spare_tokens);
  }

  PagedResult Attend(const PagedInputs& in, uint32_t expected_faults = 0) const {
    PagedResult result = AttendPaged(ctx(), in);
    EXPECT_EQ(result.faults, expected_faults);
    return result;
  }

  testing::AssertionResult AttendsRight(const PagedInputs& in) const {
    return IsPagedAttention(Attend(in), in);
  }
};

}  // namespace phi::test
