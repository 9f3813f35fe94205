#include "phi/funcs/rank_exchange.h"

#include <algorithm>
#include <limits>

#include "phi/common/numeric.h"

namespace phi::funcs {
namespace {

using Transfer = distributed::CommContext::Transfer;

// A second step saves each rank about (R - 2) n bytes, and costs one more wait for all the ranks.
// NVLink moves 2 MiB in some 5 us. With two ranks it saves nothing.
size_t MostGatheredBytes(int ranks) {
  constexpr size_t kWorthAStep = 2 << 20;
  return ranks <= 2 ? std::numeric_limits<size_t>::max() : kWorthAStep / (ranks - 2);
}

// Parts start on whole vectors, so the last ones may be short, or empty.
size_t PartBytes(size_t bytes, int ranks) {
  constexpr size_t kAlignment = 16;
  if (bytes <= MostGatheredBytes(ranks)) return bytes;
  return numeric::DivUp(bytes, ranks * kAlignment) * kAlignment;
}

size_t BytesIn(const DenseTensor& x) { return x.numel() * SizeOf(x.dtype()); }

}  // namespace

distributed::CommContext& CommOf(const DeviceContext& ctx, const char* op) {
  distributed::CommContext* comm = ctx.GetCommContext();
  PADDLE_ENFORCE_NOT_NULL(
      comm,
      errors::PreconditionNotMet(
          "%s: the context has no group of ranks; call SetCommContext or phi_context_set_comm",
          op));
  PADDLE_ENFORCE(comm->GetPlace() == ctx.GetPlace(),
                 errors::InvalidArgument("%s: the context is on %s, but its rank is on %s", op,
                                         ctx.GetPlace(), comm->GetPlace()));
  return *comm;
}

RankExchange::RankExchange(const DeviceContext& ctx, const char* op, const DenseTensor& x)
    : ctx_(ctx),
      comm_(CommOf(ctx, op)),
      bytes_(BytesIn(x)),
      part_bytes_(PartBytes(bytes_, comm_.GetSize())) {}

size_t RankExchange::WorkspaceBytes(const KernelContext& call) {
  const int ranks = CommOf(call.GetDeviceContext<DeviceContext>(), "a collective").GetSize();
  const size_t bytes = BytesIn(call.InputAt(0));
  return ranks * std::max(PartBytes(bytes, ranks), std::min(bytes, MostGatheredBytes(ranks)));
}

size_t RankExchange::BeginOf(int rank) const {
  return is_in_parts() ? std::min(rank * part_bytes_, bytes_) : 0;
}

size_t RankExchange::BytesOf(int rank) const {
  return std::min(part_bytes_, bytes_ - BeginOf(rank));
}

RankCopies RankExchange::Collect(const void* x) {
  const int ranks = comm_.GetSize();
  copies_ = ctx_.AllocScratch(ranks * part_bytes_);
  auto* copies = static_cast<char*>(copies_->ptr());
  if (is_in_parts()) {
    std::vector<Transfer> transfers(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      transfers[rank] = {static_cast<const char*>(x) + BeginOf(rank), BytesOf(rank),
                         copies + rank * part_bytes_, own_bytes()};
    }
    comm_.Exchange(ctx_, transfers);
  } else {
    comm_.AllGather(ctx_, x, copies, bytes_);
  }
  return {copies, part_bytes_, ranks};
}

void RankExchange::Share(void* result) const {
  if (!is_in_parts()) return;
  const int ranks = comm_.GetSize();
  auto* parts = static_cast<char*>(result);
  if (ranks * part_bytes_ == bytes_)
    return comm_.AllGather(ctx_, parts + own_begin(), parts, part_bytes_);
  std::vector<Transfer> transfers(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank != comm_.GetRank())
      transfers[rank] = {parts + own_begin(), own_bytes(), parts + BeginOf(rank), BytesOf(rank)};
  }
  comm_.Exchange(ctx_, transfers);
}

}  // namespace phi::funcs
