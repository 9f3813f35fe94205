#include <algorithm>
#include <numeric>
#include <random>

#include "phi/extension.h"
#include "phi/primitives/block.cuh"
#include "phi/primitives/team.cuh"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Collectives = OnGpu;

std::vector<uint64_t> RandomWords(int count) {
  std::mt19937_64 random(count);
  std::vector<uint64_t> words(count);
  for (uint64_t& word : words) word = random() >> 10;  // full low words, so that carries matter
  return words;
}

constexpr int kResults = 5;

// Back to back, so that reusing a buffer too early would show.
__global__ void RunBlockCollectives(const uint64_t* values, uint64_t* results) {
  __shared__ kps::BlockCollectives::Storage storage;
  kps::WaitForPriorKernel();
  kps::BlockCollectives block(storage);
  const uint64_t value = values[threadIdx.x];
  uint64_t* mine = results + threadIdx.x * kResults;
  mine[0] = block.Sum(value);
  mine[1] = block.Max(value);
  const auto prefix = block.ExclusiveSum(value);
  mine[2] = prefix.before;
  mine[3] = prefix.total;
  mine[4] = block.Broadcast(threadIdx.x == blockDim.x - 2, value);
}

TEST_F(Collectives, EveryThreadGetsTheBlocksResults) {
  for (const int threads : {32, 96, 256, 1024}) {
    const std::vector<uint64_t> values = RandomWords(threads);
    const DenseTensor input = ToDevice(ctx(), HostTensor({threads}, values));
    DenseTensor results;
    Launch<RunBlockCollectives>(gpu(), {1, threads}, input.data<uint64_t>(),
                                ctx().Alloc<uint64_t>(&results.Resize({threads, kResults})));

    const uint64_t total = std::accumulate(values.begin(), values.end(), uint64_t{0});
    const uint64_t max = *std::max_element(values.begin(), values.end());
    std::vector<uint64_t> expected;
    uint64_t before = 0;
    for (const uint64_t value : values) {
      expected.insert(expected.end(), {total, max, before, total, values[threads - 2]});
      before += value;
    }
    EXPECT_EQ(Download<uint64_t>(ctx(), results), expected) << threads << " threads";
  }
}

constexpr int kColumns = 32;

// Each column's sum in both orders, and each row's.
__global__ void ReduceInScopes(const uint64_t* values, uint64_t* results) {
  __shared__ kps::BlockCollectives::Storage storage;
  kps::BlockCollectives block(storage);
  kps::WaitForPriorKernel();
  const kps::AddFunctor<uint64_t> add;
  const uint64_t value[] = {values[threadIdx.y * kColumns + threadIdx.x]};
  uint64_t serial[] = {value[0]}, halves[] = {value[0]};
  kps::Reduce(kps::AlongY<kps::kMaxBlockThreads, kps::Order::kSerial>(), serial, add);
  __syncthreads();
  kps::Reduce(kps::AlongY<kps::kMaxBlockThreads, kps::Order::kHalves>(), halves, add);
  const uint64_t of_row = kps::Reduce(kps::AlongX<kColumns>{block}, value, add);
  if (threadIdx.y + 1 == blockDim.y) results[threadIdx.x] = serial[0];
  if (threadIdx.y == 0) results[kColumns + threadIdx.x] = halves[0];
  if (threadIdx.x == 5) results[2 * kColumns + threadIdx.y] = of_row;
}

TEST_F(Collectives, ReduceSumsAlongEitherAxisOfABlock) {
  for (const int rows : {1, 2, 7, 32}) {
    const std::vector<uint64_t> values = RandomWords(rows * kColumns);
    std::vector<uint64_t> expected(2 * kColumns + rows);
    for (int i = 0; i < rows * kColumns; ++i) {
      for (const int to : {i % kColumns, kColumns + i % kColumns, 2 * kColumns + i / kColumns})
        expected[to] += values[i];
    }
    const DenseTensor input = ToDevice(ctx(), HostTensor({rows, kColumns}, values));
    DenseTensor results;
    Launch<ReduceInScopes>(gpu(), GetGpuLaunchConfig1D(dim3(kColumns, rows), kColumns),
                           input.data<uint64_t>(),
                           ctx().Alloc<uint64_t>(&results.Resize({2 * kColumns + rows})));
    EXPECT_EQ(Download<uint64_t>(ctx(), results), expected) << rows << " rows";
  }
}

__global__ void SortInBlock(uint64_t* keys, int count) {
  __shared__ uint64_t shared[2048];
  kps::WaitForPriorKernel();
  for (int i = threadIdx.x; i < count; i += blockDim.x) shared[i] = keys[i];
  kps::BlockSortDescending(shared, count);
  for (int i = threadIdx.x; i < count; i += blockDim.x) keys[i] = shared[i];
}

TEST_F(Collectives, BlockSortMatchesStdSort) {
  for (const int count : {1, 2, 3, 64, 1025, 2048}) {
    std::vector<uint64_t> keys = RandomWords(count);
    DenseTensor sorted = ToDevice(ctx(), HostTensor({count}, keys));
    Launch<SortInBlock>(gpu(), {1, 256}, sorted.data<uint64_t>(), count);
    std::sort(keys.rbegin(), keys.rend());
    EXPECT_EQ(Download<uint64_t>(ctx(), sorted), keys);
  }
}

constexpr int kExchanges = 50;
constexpr int kTeamThreads = 64;

// Each exchange adds up a message from every warp. A different block is late each time.
__global__ void ExchangeInTeams(uint64_t* totals) {
  struct alignas(16) Message {
    uint64_t value;
  };
  __shared__ kps::Team::Storage storage;
  __shared__ Message inboxes[2][16 * kTeamThreads / kps::kWarpSize];
  kps::Team team(storage);
  kps::WaitForPriorKernel();
  uint64_t total = 0;
  for (int exchange = 1; exchange <= kExchanges; ++exchange) {
    Message* inbox = inboxes[team.parity()];
    team.WarpSendToAll(&inbox[team.warp_id()],
                       {uint64_t{team.id() + 1} * exchange * (team.warp_id() + 1)});
    team.Receive(team.warp_count());
    if (exchange % team.size() == team.rank()) __nanosleep(2000);
    for (int warp = 0; warp < team.warp_count(); ++warp) total += inbox[warp].value;
    __syncthreads();
  }
  totals[blockIdx.x * blockDim.x + threadIdx.x] = total;
}

TEST_F(Collectives, TeamsOfEverySizeExchangeMessages) {
  constexpr int64_t kTeams = 3;
  // Launch itself must ask for the sizes above 8.
  const int most = MaxClusterBlocks<ExchangeInTeams>(gpu()) == 8 ? 16 : 1;
  for (int size = 1; size <= most; size *= 2) {
    DenseTensor totals;
    Launch<ExchangeInTeams>(gpu(), {kTeams * size, kTeamThreads, size},
                            ctx().Alloc<uint64_t>(&totals.Resize({kTeams, size, kTeamThreads})));
    const auto sum_up_to = [](uint64_t n) { return n * (n + 1) / 2; };
    const uint64_t per_team = sum_up_to(kExchanges) * sum_up_to(size * kTeamThreads / 32);
    std::vector<uint64_t> expected;
    for (int team = 1; team <= kTeams; ++team) {
      expected.insert(expected.end(), static_cast<size_t>(size) * kTeamThreads, team * per_team);
    }
    EXPECT_EQ(Download<uint64_t>(ctx(), totals), expected) << size << " blocks";
  }
}

}  // namespace
}  // namespace phi::test
