#include "request.h"

#include "phi/phi.h"
#include "settings.h"

namespace llm {
namespace {

std::vector<int32_t> Tokens(const example::Settings& request, const char* key, int64_t vocabulary) {
  const nlohmann::json tokens = request.Get(key, nlohmann::json::array());
  PADDLE_ENFORCE(tokens.is_array(), "%s must be a list of token ids", key);
  for (const nlohmann::json& token : tokens) {
    PADDLE_ENFORCE(token.is_number_integer() && token >= 0 && token < vocabulary,
                   "%s holds %s, but the model's token ids are below %d", key, token.dump(),
                   vocabulary);
  }
  return tokens;
}

}  // namespace

Request ParseRequest(const nlohmann::json& object, int64_t vocabulary) {
  const example::Settings settings(object);
  const auto number = [&](const char* key, double least, double most, double usual) {
    return static_cast<float>(settings.Number(key, least, most, usual));
  };
  const nlohmann::json seed = settings.Get("seed", 0);
  PADDLE_ENFORCE(seed.is_number_integer(), "seed must be a whole number, but is %s", seed.dump());
  Request request{
      Tokens(settings, "prompt", vocabulary),
      Tokens(settings, "stop", INT32_MAX),
      settings.Count("max_tokens", INT32_MAX),
      {number("temperature", 0, 1e6, 0),
       static_cast<int32_t>(settings.Number("top_k", 0, INT32_MAX, 0)), number("top_p", 0, 1, 1),
       number("min_p", 0, 1, 0), seed, number("repetition_penalty", 1e-3, 1e3, 1)}};
  PADDLE_ENFORCE(!request.prompt.empty(), "its prompt has no tokens");
  return request;
}

}  // namespace llm
