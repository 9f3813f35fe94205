#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "phi/phi.h"

namespace example {

inline bool NestsWithin(const nlohmann::json& value, int levels) {
  const auto fits = [&](const nlohmann::json& inner) { return NestsWithin(inner, levels - 1); };
  return !value.is_structured() || (levels > 0 && std::all_of(value.begin(), value.end(), fits));
}

// The JSON library parses any depth, but overflows the stack when it copies or prints a deep value.
template <typename Input>
nlohmann::json ParseShallowJson(Input&& input) {
  constexpr int kMostLevels = 100;
  nlohmann::json value = nlohmann::json::parse(std::forward<Input>(input));
  PADDLE_ENFORCE(NestsWithin(value, kMostLevels), "its JSON is nested more than %d levels deep",
                 kMostLevels);
  return value;
}

}  // namespace example
