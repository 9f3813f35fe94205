#include <gflags/gflags.h>

#include <cstdlib>

#include "phi/core/flag_macros.h"
#include "tests/support/errors.h"

PHI_DEFINE_EXPORTED_int32(test_count, 3, "A number.");
PHI_DEFINE_EXPORTED_string(test_text, "a", "Some text.");
PHI_DECLARE_bool(enable_api_kernel_fallback);

DEFINE_int32(phi_test_host_owned, 1, "The host had this name first.");
DEFINE_int32(gpu_pool_reserve_mb, 1, "The library had this name first.");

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

TEST(Flags, AreVisibleToTheHostsGflags) {
  const gflags::FlagSaver restore;
  gflags::SetCommandLineOption("phi_enable_api_kernel_fallback", "true");
  EXPECT_TRUE(FLAGS_enable_api_kernel_fallback);
}

TEST(Flags, ReadTheEnvironmentAndSurviveBadValuesAndTakenNames) {
  static double good = 0;
  static double bad = 2;
  static int32_t ours = 5;
  setenv("FLAGS_test_good", "1.5", 1);
  setenv("FLAGS_test_bad", "1,5", 1);
  RegisterFlag("test_good", "", __FILE__, &good);
  RegisterFlag("test_bad", "", __FILE__, &bad);
  RegisterFlag("test_host_owned", "", __FILE__, &ours);
  SetFlagValue("test_host_owned", "6");
  EXPECT_EQ(good, 1.5);
  EXPECT_EQ(bad, 2);
  EXPECT_EQ(ours, 6);
  EXPECT_EQ(FLAGS_phi_test_host_owned, 1);
}

}  // namespace
}  // namespace phi::flags
