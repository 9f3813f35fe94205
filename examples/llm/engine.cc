#include "engine.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace llm {

Engine::Engine(Decoder& decoder, const Limits& limits)
    : decoder_(decoder), limits_(limits), free_pages_(limits.pages) {
  std::iota(free_pages_.rbegin(), free_pages_.rend(), 0);
}

void Engine::Add(int64_t number, Request request) {
  Sequence sequence{std::move(request.prompt), {}, 0, request.sampling};
  PADDLE_ENFORCE(sequence.length() < limits_.context,
                 "its %d tokens leave no room for a reply in a context of %d", sequence.length(),
                 limits_.context);
  const int64_t wanted = sequence.length() + request.most_tokens;
  waiting_.push_back({std::move(sequence), number, std::min(wanted, limits_.context),
                      wanted <= limits_.context ? End::kMostTokens : End::kContextFull,
                      std::move(request.stop_tokens)});
}

void Engine::Release(Sequence& sequence, int64_t pages_kept) {
  // Backwards, so that the next sequence gets them in order.
  free_pages_.insert(free_pages_.end(), sequence.pages.rbegin(),
                     sequence.pages.rend() - pages_kept);
  sequence.pages.resize(pages_kept);
}

// A job takes pages for its longest reply at once, so none ever has to be stopped half-way.
bool Engine::Admit(Job& job) {
  const auto pages = static_cast<size_t>(PagesFor(job.most_length));
  if (static_cast<int64_t>(running_.size()) == limits_.sequences ||
      pages > free_pages_.size() + ended_.pages.size())
    return false;
  // The prompt's last token always runs, since its logits are needed.
  job.cached = std::mismatch(job.tokens.begin(), job.tokens.end() - 1, ended_.tokens.begin(),
                             ended_.tokens.begin() + ended_.cached)
                   .first -
               job.tokens.begin();
  Release(ended_, PagesFor(job.cached));
  job.pages = std::exchange(ended_, {}).pages;
  for (; job.pages.size() < pages; free_pages_.pop_back()) job.pages.push_back(free_pages_.back());
  return true;
}

// The oldest go first. They are the ones that decode, so a long prompt never holds up a reply.
std::vector<Chunk> Engine::NextChunks() const {
  std::vector<Chunk> chunks;
  int64_t room = limits_.step_tokens;
  for (auto job = running_.begin(); job != running_.end() && room > 0; ++job) {
    chunks.push_back({&*job, std::min(job->length() - job->cached, room)});
    room -= chunks.back().tokens;
  }
  return chunks;
}

std::vector<DrawnToken> Engine::Step() {
  for (; !waiting_.empty() && Admit(waiting_.front()); waiting_.pop_front())
    running_.push_back(std::move(waiting_.front()));
  const std::vector<Chunk> chunks = NextChunks();
  const std::vector<int32_t> tokens = decoder_.Step(chunks);

  std::vector<DrawnToken> drawn;
  auto next = running_.begin();
  for (size_t i = 0; i < chunks.size(); ++i) {
    const auto job = next++;
    job->cached += chunks[i].tokens;
    if (job->cached < job->length()) continue;
    job->tokens.push_back(tokens[i]);
    End end = job->length() == job->most_length ? job->end_at_most_length : End::kNotYet;
    if (std::count(job->stop_tokens.begin(), job->stop_tokens.end(), tokens[i]) > 0)
      end = End::kStopToken;
    if (tokens[i] < 0) end = End::kNotFinite;
    drawn.push_back({job->number, static_cast<int64_t>(i), tokens[i], end});
    if (end == End::kNotYet) continue;
    Release(ended_, 0);
    ended_ = std::move(static_cast<Sequence&>(*job));
    running_.erase(job);
  }
  return drawn;
}

}  // namespace llm
