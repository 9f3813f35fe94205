// Starts the ranks: a process for each GPU, or on the CPU a thread each. All run the same engine on
// the same lines, which rank 0 passes on, so nothing else needs to be agreed.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "command_line.h"
#include "phi/phi.h"

namespace llm {

struct Rank {
  // False at the end of the input.
  bool ReadLine(std::string* line) const;
  // From rank 0 to the others.
  void PassOn(const std::string& line) const;
  void WaitForAll() const;

  int number;
  int count;
  phi::DeviceContext& ctx;
  std::vector<int> sockets;  // from rank 0 to each other, or from another to rank 0
};

// Calls serve(rank) on each. If one throws or dies, the cause is printed and all exit with
// status 1. `words` are the program's arguments. With --check, only rank 0 starts.
void RunRanks(const example::CommandLine& options, const std::vector<std::string>& words, int count,
              const std::function<void(const Rank&)>& serve);

}  // namespace llm
