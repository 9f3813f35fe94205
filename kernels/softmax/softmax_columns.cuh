// Softmax along an axis that is not the last. Along x a thread has a column, which the threads
// along y share. A long column is also shared by the blocks of a team.
#pragma once

#include <algorithm>

#include "kernels/softmax/softmax.h"
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/reduce_team.cuh"

namespace phi::softmax {

// Up to kMost elements of a column, in one thread's registers.
template <int kMost>
struct ShortColumn {
  struct Cursor : funcs::detail::ElementCursor<int64_t> {
    int slot;
  };

  template <typename Function>
  __device__ void ForEach(Function function) const {
#pragma unroll
    for (int i = 0; i < kMost; ++i) function(Cursor{{i * step, i < length}, i});
  }

  template <typename Function>
  __device__ auto Keep(Function function) const {
    Array<decltype(function(Cursor{})), kMost> kept;
    ForEach([&](Cursor cursor) { kept[cursor.slot] = function(cursor); });
    return [kept](Cursor cursor) { return kept[cursor.slot]; };
  }

  template <typename Reducer, typename Term>
  __device__ auto Reduce(Reducer reducer, const Term& term) const {
    auto total = reducer.initial();
    ForEach([&](Cursor cursor) { total = reducer(total, term(cursor)); });
    return total;
  }

  int length;
  int64_t step;
};

template <int kMost>
struct HeldColumn : ShortColumn<kMost> {
  template <typename Reducer, typename Term>
  __device__ auto Reduce(Reducer reducer, const Term& term) const {
    decltype(reducer.initial()) total[] = {ShortColumn<kMost>::Reduce(reducer, term)};
    kps::Reduce(kps::AlongY<kps::kMaxBlockThreads, kps::Order::kSerial>(), total, reducer);
    return total[0];
  }
};

// For columns that a block's registers hold, and so are read once.
template <typename T, int kMost>
__global__ __launch_bounds__(kps::kMaxBlockThreads) void SoftmaxHeldColumns(
    const Columns<T> columns) {
  const int64_t column = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const auto length = static_cast<uint32_t>(columns.length);
  const int own = column < columns.count ? numeric::DivUp(length - threadIdx.y, blockDim.y) : 0;
  const HeldColumn<kMost> share{{own, blockDim.y * columns.step()}};
  const T* from = columns.From(column) + threadIdx.y * columns.step();
  T* to = columns.To(column) + threadIdx.y * columns.step();
  kps::WaitForPriorKernel();
  SoftmaxRows<T>::Run(share, from, to);
}

// A thread's share of a longer column: the elements first, first + step and so on.
template <typename T, int kAtOnce>
struct ColumnShare : funcs::detail::Recomputes {
  // It brings its element, since no load could be moved ahead of the store of the one before.
  struct Cursor : funcs::detail::ElementCursor<int64_t> {
    __device__ Array<T, 1> Load(const T* /*column*/) const { return {{value}}; }

    T value;
  };

  template <typename Function>
  __device__ void ForEach(Function function) const {
    int64_t at = first, left = count;
#pragma unroll 1
    for (; left >= kAtOnce; left -= kAtOnce, at += kAtOnce * step) {
      T values[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) values[i] = column[at + i * step];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) function(Cursor{{at + i * step}, values[i]});
    }
#pragma unroll 1
    for (; left > 0; --left, at += step) function(Cursor{{at}, column[at]});
  }

  // A sum is in float64, since the chain may be long.
  template <template <typename> class Reducer, typename Real, typename Term>
  __device__ auto OwnTotal(Reducer<Real> /*reducer*/, const Term& term) const {
    using Total = std::conditional_t<kps::details::kIsMax<Reducer<Real>>, Real, double>;
    Total total = Reducer<Total>().initial();
    ForEach([&](auto cursor) { total = Reducer<Total>()(total, term(cursor)); });
    return total;
  }

  const T* column;
  int64_t first;
  int64_t step;
  int64_t count;
};

template <int kAtOnce, typename T>
__device__ ColumnShare<T, kAtOnce> ShareOf(const Columns<T>& columns, int64_t column, int sharer,
                                           int sharers) {
  const int64_t own = numeric::DivUp(columns.length - sharer, int64_t{sharers});
  return {{},
          columns.From(column),
          sharer * columns.step(),
          sharers * columns.step(),
          column < columns.count ? own : 0};
}

template <typename T>
struct BlockColumn : ColumnShare<T, 4> {
  template <template <typename> class Reducer, typename Real, typename Term>
  __device__ Real Reduce(Reducer<Real> reducer, const Term& term) const {
    using Total = decltype(this->OwnTotal(reducer, term));
    Total total[] = {this->OwnTotal(reducer, term)};
    kps::Reduce(kps::AlongY<kps::kMaxBlockThreads, kps::Order::kSerial>(), total, Reducer<Total>());
    return static_cast<Real>(total[0]);
  }
};

// With more registers, an SM would hold only one of the largest blocks.
template <typename T>
__global__ __maxnreg__(32) void SoftmaxColumns(const Columns<T> columns) {
  const int64_t column = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const BlockColumn<T> share{ShareOf<4>(columns, column, threadIdx.y, blockDim.y)};
  kps::WaitForPriorKernel();
  SoftmaxRows<T>::Run(share, share.column, columns.To(column));
}

template <typename T>
struct TeamColumn : ColumnShare<T, 8> {
  // One inbox for each of softmax's two reductions.
  using Inboxes = double[2][kps::kPortableClusterBlocks][kps::kWarpSize];

  template <template <typename> class Reducer, typename Real, typename Term>
  __device__ Real Reduce(Reducer<Real> reducer, const Term& term) {
    const Reducer<double> wide;
    double own[] = {this->OwnTotal(reducer, term)};
    kps::Reduce(kps::AlongY<kps::kMaxBlockThreads, kps::Order::kHalves>(), own, wide);
    auto& inbox = inboxes[team.parity()];
    for (int to = 0; threadIdx.y == 0 && to < team.size(); ++to)
      team.Send(to, &inbox[team.rank()][threadIdx.x], own[0]);
    team.Receive(team.size() * static_cast<int>(blockDim.x), sizeof(double));
    double total = wide.initial();
    for (int from = 0; from < team.size(); ++from) total = wide(total, inbox[from][threadIdx.x]);
    return static_cast<Real>(total);
  }

  kps::Team team;
  Inboxes& inboxes;
};

template <typename T>
__global__ __launch_bounds__(kps::kMaxBlockThreads) void SoftmaxLongColumns(
    const Columns<T> columns) {
  __shared__ kps::Team::Storage storage;
  __shared__ typename TeamColumn<T>::Inboxes inboxes;
  const int64_t column = int64_t{kps::Team::id()} * blockDim.x + threadIdx.x;
  TeamColumn<T> share{ShareOf<8>(columns, column, kps::Team::rank() * blockDim.y + threadIdx.y,
                                 kps::Team::size() * blockDim.y),
                      kps::Team(storage), inboxes};
  kps::WaitForPriorKernel();
  SoftmaxRows<T>::Run(share, share.column, columns.To(column));
}

template <typename T>
void LaunchColumns(const GPUContext& ctx, const Columns<T>& columns) {
  const int64_t wanted = numeric::DivUp(columns.length, tuning::kColumnElementsPerThread);
  // Few columns leave a block's threads to the length.
  int lanes = kps::kWarpSize;
  while (lanes / 2 >= columns.step() && wanted > kps::kMaxBlockThreads / lanes) lanes /= 2;
  const int most = kps::kMaxBlockThreads / lanes;
  if (lanes == kps::kWarpSize && columns.length <= most * tuning::kShortColumn) {
    const int sharers = static_cast<int>(numeric::DivUp(columns.length, tuning::kShortColumn));
    const dim3 block(lanes * numeric::DivUp(tuning::kFewestColumnWarps, sharers), sharers);
    return Launch<SoftmaxHeldColumns<T, tuning::kShortColumn>>(
        ctx, GetGpuLaunchConfig1D(block, columns.count), columns);
  }
  if (lanes == kps::kWarpSize && columns.length <= tuning::kLongColumn) {
    const dim3 block(lanes, std::min<int64_t>(wanted, most));
    return Launch<SoftmaxColumns<T>>(ctx, GetGpuLaunchConfig1D(block, columns.count), columns);
  }
  const int each = lanes == kps::kWarpSize ? tuning::kLongColumnElementsPerThread
                                           : tuning::kColumnElementsPerThread;
  int blocks = 1;
  while (2 * blocks <= MaxClusterBlocks<SoftmaxLongColumns<T>>(ctx) &&
         columns.length > int64_t{blocks} * most * each)
    blocks *= 2;
  Launch<SoftmaxLongColumns<T>>(
      ctx, {numeric::DivUp(columns.count, lanes) * blocks, dim3(lanes, most), blocks}, columns);
}

}  // namespace phi::softmax
