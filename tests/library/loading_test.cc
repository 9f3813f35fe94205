#include <dlfcn.h>

#include <atomic>
#include <thread>

#include "tests/support/errors.h"
#include "tests/support/process.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Plugin, AddsAnOpWhileOtherThreadsLookUp) {
  const KernelFactory& factory = KernelFactory::Instance();
  const KernelKey key(Backend::CPU, DataLayout::NCHW, DataType::FLOAT32);
  const Kernel* held = &factory.SelectKernel("top_p_sampling", key);
  std::atomic<bool> is_loaded = false;
  std::thread reader([&] {
    while (!is_loaded) ASSERT_EQ(&factory.SelectKernel("top_p_sampling", key), held);
  });
  EXPECT_NO_THROW(LoadPlugin(BuiltFile("lib/libgood_plugin.so")));
  is_loaded = true;
  reader.join();

  DenseTensor count;
  FindOp("plugin_count")(CPUContext(), {HostTensor<float>({3}, {1, 2, 3})}, {}, {&count});
  EXPECT_THAT(AsDoubles(count), ElementsAre(3));
  EXPECT_NO_THROW(LoadPlugin(BuiltFile("lib/libgood_plugin.so")));
}

TEST(Plugin, RunsItsOwnKernelThoughOneOfOursHasThatSymbol) {
  LoadPlugin(BuiltFile("lib/libgood_plugin.so"));
  const CPUContext ctx;
  const DenseTensor x = HostTensor<float>({1, 1}, {1});
  DenseTensor out, ids;
  KernelContext call(&ctx);
  for (const DenseTensor* input : std::vector<const DenseTensor*>{&x, &x, nullptr, nullptr})
    call.EmplaceBackInput(input);
  for (const Attribute& attribute : std::vector<Attribute>{1, 0, std::string("truncated")})
    call.EmplaceBackAttr(attribute);
  for (DenseTensor* output : std::vector<DenseTensor*>{&out, &ids, nullptr, nullptr})
    call.EmplaceBackOutput(output);
  const KernelKey key(Backend::CPU, DataLayout::NCHW, DataType::FLOAT32);
  EXPECT_REFUSED(KernelFactory::Instance().SelectKernel("plugin_sampling", key)(&call),
                 "the plug-in's kernel ran");
}

TEST(Plugin, ItsMistakesAreReportedAndOurKernelStillRuns) {
  for (int load = 0; load < 2; ++load) {
    EXPECT_REFUSED(LoadPlugin(BuiltFile("lib/libclashing_plugin.so")),
                   "top_p_sampling already has a kernel for (CPU, ALL_LAYOUT, float32)",
                   "its kernel for (CPU, NHWC, float64) takes (; int; )",
                   "plugin_bad_body: the registration body", "top_p_sampling already has a schema",
                   "plugin_no_shapes has no shape function",
                   "its shape function takes (tensor; ; )", "plugin_bad_dtype: DtypeFrom");
  }
  EXPECT_EQ(KernelFactory::Instance().RegistrationErrors().size(), 7);
  EXPECT_EQ(KernelFactory::Instance().SelectKernelMap("plugin_survivor").size(), 1);

  DenseTensor out, ids;
  FindOp("top_p_sampling")(CPUContext(),
                           {HostTensor<float>({1, 2}, {0, 1}), HostTensor<float>({1}, {1})}, {},
                           {&out, &ids});
  EXPECT_THAT(AsDoubles(ids), ElementsAre(1));
}

TEST(Plugin, AFileThatCannotLoadIsNamed) {
  EXPECT_REFUSED(LoadPlugin("/no/such/plugin.so"), "/no/such/plugin.so", "No such file");
  EXPECT_REFUSED(LoadPlugin(""), "empty");
}

TEST(Guest, WorksBeforeMainAndExitsCleanlyWithLiveContexts) {
  const Finished host = RunBuilt("early_and_late_host");
  EXPECT_EQ(host.exit_code, 0);
  EXPECT_EQ(host.output, "token 2\n");
}

// Preloading puts the plug-in's symbols ahead of ours in every lookup.
TEST(Guest, CannotHaveItsKernelsReplacedBySymbolsOfTheSameName) {
  const Finished host = RunBuilt(
      "early_and_late_host", "",
      Sprintf("CUDA_VISIBLE_DEVICES= LD_PRELOAD='%s'", BuiltFile("lib/libclashing_plugin.so")));
  EXPECT_EQ(host.output, "token 2\n");
}

// No test of this suite uses the GPU in its own process.
TEST(Guest, DoesNotLoadTheDriverUntilAskedForAGpu) {
  EXPECT_FALSE(ListOps().empty());
  EXPECT_EQ(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), nullptr);
}

TEST(Guest, LogsEachCallAtLevelThree) {
  EXPECT_EQ(RunBuilt("early_and_late_host", "", "GLOG_v=2").output, "token 2\n");
  EXPECT_THAT(RunBuilt("early_and_late_host", "", "GLOG_v=3").output,
              testing::AllOf(HasSubstr("top_p_sampling on "),
                             HasSubstr("x float32 [1, 3], ps float32 [1, 1]"),
                             HasSubstr("top_p_sampling variant: ")));
}

}  // namespace
}  // namespace phi::test
