// Fixtures that run a test on a device, and skip it where that device is missing.
#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <tuple>

#include "phi/phi.h"
#include "tests/support/twin_comm.h"

#define PHI_SKIP_WITHOUT(backend)                                                         \
  if ((backend) == ::phi::Backend::GPU && ::phi::backends::gpu::GetGPUDeviceCount() == 0) \
  GTEST_SKIP() << "there is no GPU"

namespace phi::test {

inline std::unique_ptr<DeviceContext> MakeContext(Backend backend) {
  std::unique_ptr<DeviceContext> ctx;
  if (backend == Backend::GPU) {
    ctx = std::make_unique<GPUContext>();
  } else {
    ctx = std::make_unique<CPUContext>();
  }
  ctx->SetCommContext(TwinComm::For(ctx->GetPlace()));
  return ctx;
}

class OnDevice : public testing::Test {
 protected:
  virtual Backend backend() const = 0;

  void SetUp() override {
    PHI_SKIP_WITHOUT(backend());
    ctx_ = MakeContext(backend());
    ctx_->GetGenerator()->SetCurrentSeed(1);  // so that a test draws the same in every run
  }

  DeviceContext& ctx() const { return *ctx_; }
  GPUContext& gpu() const { return dynamic_cast<GPUContext&>(*ctx_); }

  // Calls body with the context as its own type.
  template <typename Body>
  void WithContext(Body body) const {
    if (backend() == Backend::GPU) return body(gpu());
    body(DowncastContext<CPUContext>(ctx()));
  }

 private:
  std::unique_ptr<DeviceContext> ctx_;
};

class OnGpu : public OnDevice {
  Backend backend() const override { return Backend::GPU; }
};

class OnEachBackend : public OnDevice, public testing::WithParamInterface<Backend> {
 protected:
  Backend backend() const override { return GetParam(); }
};

class OnEachBackendAndDtype : public OnDevice,
                              public testing::WithParamInterface<std::tuple<Backend, DataType>> {
 protected:
  Backend backend() const override { return std::get<0>(GetParam()); }
  static DataType dtype() { return std::get<1>(GetParam()); }
};

#define PHI_RUN_ON_EACH_BACKEND_WITH(Suite, dtypes)                                        \
  INSTANTIATE_TEST_SUITE_P(                                                                \
      , Suite,                                                                             \
      testing::Combine(testing::Values(::phi::Backend::CPU, ::phi::Backend::GPU), dtypes), \
      [](const auto& info) {                                                               \
        return ::phi::Sprintf("%s_%s", std::get<0>(info.param), std::get<1>(info.param));  \
      })

#define PHI_RUN_ON_EACH_BACKEND(Suite)                                                         \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(::phi::Backend::CPU, ::phi::Backend::GPU), \
                           testing::PrintToStringParamName())

}  // namespace phi::test
