#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "phi/phi.h"

namespace phi::bench {

// One op at one shape, with several copies of its tensors.
class Workload {
 public:
  virtual ~Workload() = default;

  // The op as a user calls it, on one copy of the tensors.
  virtual void Run(int copy) = 0;
  // Throws unless the last run on copy 0 gave a right result.
  virtual void Check() = 0;
};

struct Case {
  std::string name;
  size_t bytes;  // the least that the op must read and write
  std::function<std::unique_ptr<Workload>(const GPUContext&, int copies)> make;
};

// Each family's file adds its cases as the program starts.
std::vector<Case>& AllCases();

}  // namespace phi::bench
