// Runs a test's body on several ranks, in a thread each. tests/python/test_distributed.py has the
// tests with NCCL.
#pragma once

#include <functional>
#include <thread>

#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {

// A rank on the GPU whose bytes go through a thread's rank on the host.
class CommThroughHost final : public distributed::CommContext {
 public:
  explicit CommThroughHost(CommContext& host)
      : CommContext(GPUPlace(), host.GetRank(), host.GetSize()), host_(host) {}

  void Exchange(const DeviceContext& ctx, ArrayView<Transfer> transfers) override {
    std::vector<std::string> sent(GetSize()), received(GetSize());
    std::vector<Transfer> staged;
    for (int rank = 0; rank < GetSize(); ++rank) {
      const Transfer& own = transfers[rank];
      sent[rank].resize(own.send_bytes);
      received[rank].resize(own.receive_bytes);
      CopyBytes(ctx, sent[rank].data(), own.send, own.send_bytes);
      staged.push_back(
          {sent[rank].data(), own.send_bytes, received[rank].data(), own.receive_bytes});
    }
    host_.Exchange(ctx, staged);
    for (int rank = 0; rank < GetSize(); ++rank)
      CopyBytes(ctx, transfers[rank].receive, received[rank].data(), received[rank].size());
  }
  void Abort() override { host_.Abort(); }

 private:
  CommContext& host_;
};

inline void OnRanks(Backend backend, int ranks,
                    const std::function<void(DeviceContext& ctx, int rank)>& body) {
  std::vector<std::thread> threads;
  for (auto& comm : distributed::CreateThreadComms(ranks)) {
    threads.emplace_back([&, own = std::move(comm)]() mutable {
      CommThroughHost on_gpu(*own);
      const std::unique_ptr<DeviceContext> ctx = MakeContext(backend);
      ctx->SetCommContext(backend == Backend::GPU ? &on_gpu : own.get());
      EXPECT_NO_THROW(body(*ctx, own->GetRank()));
      own.reset();
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace phi::test
