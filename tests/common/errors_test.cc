#include "tests/support/errors.h"
#include "phi/common/data_type.h"
#include "phi/common/enforce.h"
#include "phi/common/optional.h"

namespace phi {
namespace {

TEST(Sprintf, AnyConversionTakesAnyValue) {
  EXPECT_EQ(
      Sprintf("%s %d %d %s", DataType::FLOAT16, int64_t{1} << 40, std::string("a"), int8_t{7}),
      "float16 1099511627776 a 7");
  EXPECT_EQ(Sprintf("%5.2f|%-4d|%03d|%x|%lld%%", 3.14159, 1, 2, 255, 9), " 3.14|1   |002|ff|9%");
}

TEST(Sprintf, AMiscountLosesNothing) {
  EXPECT_EQ(Sprintf("%d and %d", 1), "1 and %d");
  EXPECT_EQ(Sprintf("%d", 1, 2), "1 2");
}

TEST(Enforce, ReportsKindMessageOperandsAndPlace) {
  const int rank = 3;
  EXPECT_REFUSED(PADDLE_ENFORCE_EQ(rank, 2, errors::OutOfRange("bad %s", "rank")),
                 "OutOfRange: bad rank", "rank == 2", "3 and 2", "errors_test.cc:");
  EXPECT_THAT([] { PADDLE_THROW(errors::External("x")); },
              testing::Throws<EnforceNotMet>(
                  testing::Property(&EnforceNotMet::code, static_cast<ErrorCode>(12))));
}

TEST(Enforce, EachComparisonHoldsOnOneSideOnly) {
  PADDLE_ENFORCE_NE(1, 2, "no");
  PADDLE_ENFORCE_GE(2, 2, "no");
  PADDLE_ENFORCE_LE(2, 2, "no");
  PADDLE_ENFORCE_GT(2.5, 2, "no");
  EXPECT_REFUSED(PADDLE_ENFORCE_NE(2, 2, "bare %d", 5), "bare 5");
  EXPECT_REFUSED(PADDLE_ENFORCE_GT(2, 2, "gt"), "gt");
  EXPECT_REFUSED(PADDLE_ENFORCE_LT(2, 2, "lt"), "lt");
  EXPECT_REFUSED(PADDLE_ENFORCE_NOT_NULL(static_cast<int*>(nullptr), "null"), "null");
}

TEST(Enforce, ComparesSignedAndUnsignedByValue) {
  EXPECT_NO_THROW(PADDLE_ENFORCE_LT(-1, size_t{1}, "no"));
  EXPECT_REFUSED(PADDLE_ENFORCE_EQ(-1, UINT64_MAX, "differ"), "differ");
}

TEST(Enforce, EvaluatesOperandsOnceAndTheErrorOnlyOnFailure) {
  int operands = 0;
  int messages = 0;
  const auto count = [](int* calls) { return ++*calls; };
  PADDLE_ENFORCE_EQ(count(&operands), 1, "%d", count(&messages));
  EXPECT_EQ(operands, 1);
  EXPECT_EQ(messages, 0);
}

TEST(Enforce, OperandsNeedNotBePrintable) {
  EXPECT_REFUSED(PADDLE_ENFORCE_EQ(std::vector<int>{1}, std::vector<int>{2}, "v"), "unprintable");
}

TEST(DataType, NamesAndSizesMatchTheCppTypes) {
#define PHI_CHECK_TYPE(CppType, name)                 \
  EXPECT_EQ(SizeOf(DataType::name), sizeof(CppType)); \
  EXPECT_EQ(StringToDataType(DataTypeToString(DataType::name)), DataType::name);
  PHI_FOR_EACH_DATA_TYPE(PHI_CHECK_TYPE)
#undef PHI_CHECK_TYPE
  EXPECT_EQ(DataTypeToString(DataType::FLOAT8_E4M3FN), "float8_e4m3fn");
  EXPECT_EQ(SizeOf(DataType::UNDEFINED), 0);
  EXPECT_REFUSED(StringToDataType("float33"), "float33");
}

TEST(Optional, HoldsACopyAndRefusesToBeReadEmpty) {
  std::string text = "a";
  const optional<std::string> full = text;
  const optional<std::string> empty = none;
  text += "b";
  const bool is_full = full;
  EXPECT_TRUE(is_full);
  EXPECT_EQ(*full, "a");
  EXPECT_EQ(empty.get_ptr(), nullptr);
  EXPECT_EQ(empty.get_value_or(text), "ab");
  EXPECT_REFUSED(empty.get(), "empty optional");
}

}  // namespace
}  // namespace phi
