// Continuous batching: requests join the batch as soon as there is room, and leave when they end.
#pragma once

#include <deque>
#include <list>
#include <vector>

#include "decoder.h"

namespace llm {

enum class End : uint8_t { kNotYet, kStopToken, kMostTokens, kContextFull, kNotFinite };

struct DrawnToken {
  int64_t request;  // as it was numbered in Add
  int64_t chunk;    // of the step
  int32_t token;
  End end;
};

class Engine {
 public:
  Engine(Decoder& decoder, const Limits& limits);

  // Throws if the prompt can never fit.
  void Add(int64_t number, Request request);
  bool IsIdle() const { return waiting_.empty() && running_.empty(); }
  // Runs the model once. A sequence whose prompt needs more chunks has no token yet.
  std::vector<DrawnToken> Step();

 private:
  struct Job : Sequence {
    int64_t number;
    int64_t most_length;
    End end_at_most_length;
    std::vector<int32_t> stop_tokens;
  };

  bool Admit(Job& job);
  std::vector<Chunk> NextChunks() const;
  void Release(Sequence& sequence, int64_t pages_kept);

  Decoder& decoder_;
  Limits limits_;
  std::vector<int32_t> free_pages_;
  std::deque<Job> waiting_;
  std::list<Job> running_;  // the oldest first
  // The last to end keeps its pages for now, since a conversation's next prompt starts with it.
  Sequence ended_;
};

}  // namespace llm
