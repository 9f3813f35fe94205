#include <gflags/gflags.h>
#include <gtest/gtest.h>

#include "phi/core/flag_macros.h"

PHI_DECLARE_bool(enable_api_kernel_fallback);

DEFINE_int32(phi_test_host_owned, 1, "The host had this name first.");
DEFINE_int32(gpu_pool_reserve_mb, 1, "The library had this name first.");

namespace phi::flags {
namespace {

TEST(HostGflags, CanSetOurFlags) {
  const gflags::FlagSaver restore;
  gflags::SetCommandLineOption("phi_enable_api_kernel_fallback", "true");
  EXPECT_TRUE(FLAGS_enable_api_kernel_fallback);
}

TEST(HostGflags, KeepsANameThatItAlreadyHas) {
  static int32_t ours = 5;
  RegisterFlag("test_host_owned", "", __FILE__, &ours);
  SetFlagValue("test_host_owned", "6");
  EXPECT_EQ(ours, 6);
  EXPECT_EQ(FLAGS_phi_test_host_owned, 1);
}

}  // namespace
}  // namespace phi::flags
