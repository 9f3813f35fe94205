// Threads as ranks. The last to reach an exchange makes all its copies, while the others wait. So a
// rank that leaves never takes memory with it that another is still reading.
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <string>

#include "phi/core/comm_context.h"

namespace phi::distributed {
namespace {

using Transfer = CommContext::Transfer;

class Meeting {
 public:
  explicit Meeting(int size) : transfers_(size) {}

  void Join(int rank, const Transfer* transfers) {
    std::unique_lock lock(mutex_);
    const uint64_t own = completed_;
    transfers_[rank] = transfers;
    if (failure_.empty() && ++arrived_ == transfers_.size()) Complete();
    changed_.wait(lock, [&] { return completed_ > own || !failure_.empty(); });
    PADDLE_ENFORCE(completed_ > own, errors::Unavailable("the group has ended: %s", failure_));
  }

  void Leave(int rank) {
    const std::lock_guard lock(mutex_);
    if (failure_.empty()) failure_ = Sprintf("rank %d has left", rank);
    changed_.notify_all();
  }

 private:
  template <typename Use>
  void ForEachPair(Use use) const {
    for (size_t from = 0; from < transfers_.size(); ++from) {
      for (size_t to = 0; to < transfers_.size(); ++to)
        use(from, transfers_[from][to], to, transfers_[to][from]);
    }
  }

  void Complete() {
    changed_.notify_all();
    ForEachPair([&](size_t from, const Transfer& sent, size_t to, const Transfer& received) {
      if (sent.send_bytes == received.receive_bytes) return;
      failure_ = Sprintf("rank %d sent %d bytes to rank %d, which expected %d", from,
                         sent.send_bytes, to, received.receive_bytes);
    });
    if (!failure_.empty()) return;
    ForEachPair([](size_t /*from*/, const Transfer& sent, size_t /*to*/, const Transfer& received) {
      if (sent.send_bytes > 0) std::memcpy(received.receive, sent.send, sent.send_bytes);
    });
    arrived_ = 0;
    ++completed_;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<const Transfer*> transfers_;  // of each rank
  size_t arrived_ = 0;
  uint64_t completed_ = 0;
  std::string failure_;
};

class ThreadComm final : public CommContext {
 public:
  ThreadComm(std::shared_ptr<Meeting> meeting, int rank, int size)
      : CommContext(CPUPlace(), rank, size), meeting_(std::move(meeting)) {}
  ~ThreadComm() override { meeting_->Leave(GetRank()); }

  void Exchange(const DeviceContext& /*ctx*/, ArrayView<Transfer> transfers) override {
    meeting_->Join(GetRank(), transfers.begin());
  }
  void Abort() override { meeting_->Leave(GetRank()); }

 private:
  std::shared_ptr<Meeting> meeting_;
};

}  // namespace

std::vector<std::unique_ptr<CommContext>> CreateThreadComms(int size) {
  constexpr int kMostThreads = 1024;
  PADDLE_ENFORCE(
      size >= 1 && size <= kMostThreads,
      errors::InvalidArgument("a group of threads has 1 to %d ranks, not %d", kMostThreads, size));
  const auto meeting = std::make_shared<Meeting>(size);
  std::vector<std::unique_ptr<CommContext>> comms(size);
  for (int rank = 0; rank < size; ++rank)
    comms[rank] = std::make_unique<ThreadComm>(meeting, rank, size);
  return comms;
}

}  // namespace phi::distributed
