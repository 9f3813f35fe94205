#include <cstdlib>

#include "phi/core/flag_macros.h"
#include "tests/support/errors.h"

PHI_DEFINE_EXPORTED_int32(test_count, 3, "A number.");
PHI_DEFINE_EXPORTED_string(test_text, "a", "Some text.");

namespace phi::flags {
namespace {

TEST(Flags, AreSetFromTextOrLeftAlone) {
  SetFlagValue("test_count", "-7");
  SetFlagValue("test_text", "b c");
  EXPECT_EQ(FLAGS_test_text, "b c");
  EXPECT_REFUSED(SetFlagValue("test_count", "7x"), "FLAGS_test_count", "\"7x\"");
  EXPECT_REFUSED(SetFlagValue("test_count", "99999999999"), "range");
  EXPECT_EQ(FLAGS_test_count, -7);
  EXPECT_REFUSED(SetFlagValue("enable_api_kernel_fallback", "yes"), "true, false");
  EXPECT_REFUSED(SetFlagValue("test_missing", "1"), "test_missing");
}

TEST(Flags, ReadTheEnvironmentAndSurviveBadValues) {
  static double good = 0;
  static double bad = 2;
  setenv("FLAGS_test_good", "1.5", 1);
  setenv("FLAGS_test_bad", "1,5", 1);
  RegisterFlag("test_good", "", __FILE__, &good);
  RegisterFlag("test_bad", "", __FILE__, &bad);
  EXPECT_EQ(good, 1.5);
  EXPECT_EQ(bad, 2);
}

}  // namespace
}  // namespace phi::flags
