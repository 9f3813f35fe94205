// From the encoder's results on the device to a vector for each text.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "encoder.h"

namespace bert {

using Rows = std::vector<std::vector<float>>;

enum class Pooling : uint8_t { kMean, kSumOverRoot, kFirst, kLast, kMax };

// By sentence-transformers' name for it.
Pooling PoolingNamed(const std::string& name);

// It waits for the device, and throws if a value is not finite.
Rows RowsOf(const phi::DeviceContext& ctx, const phi::DenseTensor& matrix);

// A text's last hidden states, without padding.
phi::DenseTensor StatesOf(const Encoder& encoder, const Batch& batch, int64_t text);

// Each text's poolings, side by side. A text of no tokens gives zeros.
Rows Pool(const phi::DeviceContext& ctx, const Encoder& encoder, const Batch& batch,
          const std::vector<Pooling>& poolings);

}  // namespace bert
