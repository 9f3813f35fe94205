#pragma once

#include <gmock/gmock.h>

#include "phi/common/errors.h"

// The statement must throw EnforceNotMet, with each of the given pieces in its text.
#define EXPECT_REFUSED(statement, ...) \
  EXPECT_THAT([&] { statement; }, ::phi::test::ThrowsWith(__VA_ARGS__))

namespace phi::test {

template <typename... Pieces>
auto ThrowsWith(const Pieces&... pieces) {
  return testing::ThrowsMessage<EnforceNotMet>(testing::AllOf(testing::HasSubstr(pieces)...));
}

}  // namespace phi::test
