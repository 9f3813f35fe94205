// Readers for quantised layers, as GPTQ, AWQ, compressed-tensors and fp8 checkpoints hold them.
#pragma once

#include <string>

#include "checkpoint.h"
#include "linear.h"

namespace llm {

// Checkpoints leave some layers in 16 bits, and each has its own way to list them. So this goes by
// the tensors that are there.
bool IsQuantized(const example::Checkpoint& saved, const Scheme& scheme, const std::string& layer);

Codes ReadCodes(example::Checkpoint& saved, const Scheme& scheme, const std::string& layer,
                int64_t outputs, int64_t inputs);

}  // namespace llm
