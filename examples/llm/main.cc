#include <algorithm>
#include <iostream>

#include "command_line.h"
#include "device.h"
#include "engine.h"
#include "files.h"
#include "ranks.h"
#include "shallow_json.h"

namespace llm {
namespace {

using example::CommandLine;
using nlohmann::json;

constexpr const char* kUsage = R"(usage: llm FOLDER [OPTION...]

Loads a Hugging Face Llama, Mistral, Qwen2, Qwen3, Mixtral, Qwen3-MoE or Granite-MoE, and prints a
line of JSON that describes it. For plain text, use chat.py.
Each line of input is then a list of requests, such as
  [{"prompt": [1, 9690, 198], "stop": [2], "max_tokens": 100, "temperature": 0.7, "seed": 5}]
They may also set top_k, top_p, min_p and repetition_penalty; without a temperature they are greedy.
The answer is a line for each token, with the "request" that it belongs to. A request's last line
says why it came to its "end", or has an "error". After all those comes a line with the "steps".
  --device cpu|gpu    the default is a GPU, if there is one
  --dtype NAME        float32, float16 or bfloat16; the default is the model's on a GPU or with
                      quantised weights, else float32
  --quantize NAME     int4, int8 or fp8: round a 16-bit model's layers as it loads
  --cache-dtype e4m3  keep the KV cache in 8 bits
  --ranks N           split the model among N GPUs, with NCCL, or on the CPU among N threads
  --share-gpu         put all the ranks on one GPU, which is slow, to try them out
  --cache-tokens N    the size of the KV cache; the default is what fits in 4 GiB
  --batch N           the most sequences in a step (256)
  --chunk N           the most tokens in a step (2048); a longer prompt takes several
  --check             only check config.json
  --logits            answer with each token's "logits" too
  --random-weights    read only config.json, and fill the model with noise
  --benchmark         repeat the last step in 7 runs of 4, and add its median "microseconds"
)";

void Print(const Rank& rank, const json& line) {
  if (rank.number == 0) std::cout << line << '\n';
}

phi::DataType CacheDtype(const CommandLine& options, phi::DataType usual) {
  if (!options.Has("--cache-dtype")) return usual;
  PADDLE_ENFORCE(options.Value("--cache-dtype") == "e4m3", "--cache-dtype must be e4m3, but is %s",
                 options.Value("--cache-dtype"));
  return phi::DataType::FLOAT8_E4M3FN;
}

Storage StorageOf(const CommandLine& options, const Config& config, bool is_on_gpu) {
  const bool rounds = options.Has("--quantize"),
             is_saved_quantized = config.scheme.files != Scheme::Files::kUnquantized;
  PADDLE_ENFORCE(!rounds || !is_saved_quantized,
                 "--quantize is for 16-bit models, but this one is quantised already");
  const bool is_quantized = rounds || is_saved_quantized;
  const char* own_dtype = config.is_saved_in_float16 ? "float16" : "bfloat16";
  const phi::DataType dtype = example::DtypeNamed(
      options.Value("--dtype", is_on_gpu || is_quantized ? own_dtype : "float32"));
  PADDLE_ENFORCE(!is_quantized || dtype != phi::DataType::FLOAT32,
                 "--dtype must be float16 or bfloat16 with quantised weights");
  return {dtype, CacheDtype(options, dtype),
          rounds ? RoundingNamed(options.Value("--quantize")) : Rounding::kNone};
}

Limits LimitsOf(const CommandLine& options, const Config& config, const Split& split,
                phi::DataType cache_dtype) {
  constexpr int64_t kUsualCacheBytes = int64_t{4} << 30, kMostCacheTokens = 1 << 30;
  Limits limits{};
  limits.step_tokens = options.Count("--chunk", 2048, 1 << 20);
  limits.sequences = std::min(options.Count("--batch", 256, 1 << 14), limits.step_tokens);
  const int64_t token_bytes = 2 * config.layers() * split.key_heads.size * config.head_size *
                              static_cast<int64_t>(phi::SizeOf(cache_dtype));
  const int64_t usual_tokens =
      std::clamp(kUsualCacheBytes / token_bytes, kPageSize,
                 limits.sequences * PagesFor(config.rope.positions) * kPageSize);
  limits.pages = PagesFor(options.Count("--cache-tokens", usual_tokens, kMostCacheTokens));
  limits.context = std::min(config.rope.positions, limits.pages * kPageSize);
  return limits;
}

json Describe(const DrawnToken& drawn) {
  json line = {{"request", drawn.request}};
  if (drawn.end == End::kNotFinite) {
    line["error"] = "the model's logits are NaN; if it overflows in float16, try --dtype bfloat16";
    return line;
  }
  line["token"] = drawn.token;
  if (drawn.end == End::kStopToken) line["end"] = "stop";
  if (drawn.end == End::kMostTokens) line["end"] = "max_tokens";
  if (drawn.end == End::kContextFull) line["end"] = "context";
  return line;
}

// A bad request gets an error of its own, and the others go on.
void AddRequests(const Rank& rank, const std::string& line, int64_t vocabulary, Engine& engine) {
  const json requests =
      example::Blaming("a line of input", [&] { return example::ParseShallowJson(line); });
  PADDLE_ENFORCE(requests.is_array(), "a line of input must hold a list of requests");
  rank.PassOn(line);
  for (int64_t number = 0; number < static_cast<int64_t>(requests.size()); ++number) {
    try {
      engine.Add(number, ParseRequest(requests[number], vocabulary));
    } catch (const phi::EnforceNotMet& error) {
      Print(rank, {{"request", number}, {"error", error.message()}});
    }
  }
}

// Returns the number of steps.
int64_t AnswerAll(const Rank& rank, Engine& engine, const Decoder& decoder, bool with_logits) {
  int64_t steps = 0;
  for (; !engine.IsIdle(); ++steps) {
    for (const DrawnToken& drawn : engine.Step()) {
      json line = Describe(drawn);
      if (with_logits && rank.number == 0) line["logits"] = decoder.LogitsOf(drawn.chunk);
      Print(rank, line);
    }
    if (rank.number == 0) std::cout.flush();
  }
  return steps;
}

void Serve(const CommandLine& options, const Config& config, const Rank& rank) {
  phi::DeviceContext& ctx = rank.ctx;
  const Split split(config, rank.number, rank.count);
  const Storage storage = StorageOf(options, config, example::AsGpu(ctx) != nullptr);
  const Limits limits = LimitsOf(options, config, split, storage.cache_dtype);
  const json about = {{"device", example::DeviceName(ctx)},
                      {"dtype", phi::Sprintf("%s", storage.dtype)},
                      {"positions", config.rope.positions},
                      {"context", limits.context}};
  if (options.Has("--check")) return Print(rank, about);

  Decoder decoder(ctx,
                  options.Has("--random-weights")
                      ? RandomModel(ctx, config, split, storage)
                      : LoadModel(ctx, config, split, options.folder(), storage),
                  limits);
  Engine engine(decoder, limits);
  rank.WaitForAll();
  Print(rank, about);
  for (std::string line; rank.ReadLine(&line);) {
    AddRequests(rank, line, config.vocabulary, engine);
    json last = {{"steps", AnswerAll(rank, engine, decoder, options.Has("--logits"))}};
    if (options.Has("--benchmark") && last["steps"] > 0)
      last["microseconds"] = example::MedianMicroseconds(ctx, 4, [&] { decoder.Repeat(); });
    Print(rank, last);
  }
}

void Run(const CommandLine& options, const std::vector<std::string>& words) {
  const Config config = LoadConfig(options.folder());
  const auto ranks = static_cast<int>(options.Count("--ranks", 1, kMostRanks));
  const Split checked(config, 0, ranks);  // before any rank starts
  RunRanks(options, words, ranks, [&](const Rank& rank) { Serve(options, config, rank); });
}

}  // namespace
}  // namespace llm

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  // Rank 0 starts the others with --as-rank.
  const example::CommandLine options(
      words, {"--check", "--logits", "--random-weights", "--benchmark", "--share-gpu"},
      {"--device", "--dtype", "--quantize", "--cache-dtype", "--cache-tokens", "--batch", "--chunk",
       "--ranks", "--as-rank"});
  if (options.AsksForHelp()) {
    std::cout << llm::kUsage;
  } else {
    llm::Run(options, words);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "llm: " << example::MessageOf(error) << '\n';
  return 1;
}
