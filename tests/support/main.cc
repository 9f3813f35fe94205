#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

namespace {

class SkipsFail : public testing::EmptyTestEventListener {
  // End-of-test listeners run last to first, so this one is ahead of the one that prints.
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Skipped()) ADD_FAILURE() << "--require-gpu allows no test to be left out";
  }
};

}  // namespace

int main(int argc, char** argv) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";  // CUDA does not survive a bare fork
  testing::InitGoogleMock(&argc, argv);
  bool require_gpu = getenv("PHI_REQUIRE_GPU") != nullptr;
  for (int i = 1; i < argc; ++i) require_gpu |= argv[i] == std::string("--require-gpu");
  if (require_gpu) testing::UnitTest::GetInstance()->listeners().Append(new SkipsFail);
  return RUN_ALL_TESTS();
}
