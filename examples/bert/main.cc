#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "command_line.h"
#include "device.h"
#include "encoder.h"
#include "files.h"
#include "pooling.h"

namespace bert {
namespace {

using example::CommandLine;
using nlohmann::json;

constexpr const char* kUsage = R"(usage: bert FOLDER [OPTION...]

Loads a Hugging Face BERT, and prints a line of JSON that describes it. Each line of input is then a
batch of texts as token ids, such as [[101, 7592, 102], [101, 102]]. It is answered by a line with
the texts' pooled "vectors", and the "microseconds" that the pass took. For plain text, use
embed.py.
  --device cpu|gpu  the default is a GPU, if there is one
  --dtype NAME      float32, float16 or bfloat16; the default is float16 on a GPU, else float32
  --erf, --tanh     use that form of GELU in place of the model's own
  --pooling NAME    mean (the default), mean_sqrt_len_tokens, cls, lasttoken or max; given again,
                    the vectors are joined
  --check           only check config.json, and describe the model without its weights
  --padded          pad the texts to the longest, with a key mask
  --hidden          also answer with each token's last "hidden" state
  --benchmark       time 7 runs of 32 passes after a warm-up, and answer with the median
)";

std::vector<Pooling> PoolingsOf(const CommandLine& options) {
  std::vector<Pooling> poolings;
  for (const std::string& name : options.Values("--pooling"))
    poolings.push_back(PoolingNamed(name));
  return poolings.empty() ? std::vector{Pooling::kMean} : poolings;
}

std::vector<Text> ParseTexts(const std::string& line) {
  const json texts = json::parse(line, nullptr, /*allow_exceptions=*/false);
  const auto is_list_of = [](const json& list, auto is_item) {
    return list.is_array() && std::all_of(list.begin(), list.end(), is_item);
  };
  const auto is_id = [](const json& id) {
    return id.is_number_unsigned() && id.get<uint64_t>() <= INT32_MAX;
  };
  PADDLE_ENFORCE(is_list_of(texts, [&](const json& text) { return is_list_of(text, is_id); }),
                 "a line must hold a list of lists of token ids, but one begins %s",
                 line.substr(0, 40));
  return texts;
}

json Answer(const phi::DeviceContext& ctx, Encoder& encoder, const Batch& batch,
            const CommandLine& options) {
  encoder.Load(batch);
  const auto run = [&] { encoder.Run(); };
  json answer = {{"microseconds", options.Has("--benchmark")
                                      ? example::MedianMicroseconds(ctx, 32, run)
                                      : example::MicrosecondsEach(ctx, 1, run)}};
  answer["vectors"] = Pool(ctx, encoder, batch, PoolingsOf(options));
  for (int64_t text = 0; options.Has("--hidden") && text < batch.count; ++text)
    answer["hidden"].push_back(RowsOf(ctx, StatesOf(encoder, batch, text)));
  return answer;
}

// Refuses all that can be refused without the weights.
Config CheckedConfig(const CommandLine& options) {
  PoolingsOf(options);
  const bool erf = options.Has("--erf"), tanh = options.Has("--tanh");
  PADDLE_ENFORCE(!erf || !tanh, "--erf and --tanh exclude each other");
  Config config = LoadConfig(options.folder());
  if (!erf && !tanh) return config;
  PADDLE_ENFORCE(config.activation != "relu",
                 "--erf and --tanh are forms of GELU, but this model uses ReLU");
  config.activation = erf ? "gelu" : "gelu_tanh";
  return config;
}

void Serve(const CommandLine& options) {
  const std::unique_ptr<phi::DeviceContext> ctx = example::OpenDevice(options.Value("--device"));
  const phi::DataType dtype = example::DtypeNamed(
      options.Value("--dtype", example::AsGpu(*ctx) != nullptr ? "float16" : "float32"));
  const Config config = CheckedConfig(options);
  Encoder encoder(*ctx, LoadModel(*ctx, config, options.folder(), dtype));
  std::cout << json{{"device", example::DeviceName(*ctx)},
                    {"dtype", phi::Sprintf("%s", dtype)},
                    {"activation", config.activation},
                    {"most_tokens", config.positions}}
            << '\n'
            << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    const Batch batch(config, ParseTexts(line), options.Has("--padded"));
    std::cout << Answer(*ctx, encoder, batch, options) << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace bert

int main(int argc, char** argv) try {
  const example::CommandLine options(
      {argv + 1, argv + argc},
      {"--erf", "--tanh", "--padded", "--hidden", "--benchmark", "--check"},
      {"--device", "--dtype", "--pooling"});
  if (options.AsksForHelp()) {
    std::cout << bert::kUsage;
  } else if (options.Has("--check")) {
    std::cout << nlohmann::json{{"most_tokens", bert::CheckedConfig(options).positions}} << '\n';
  } else {
    bert::Serve(options);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bert: " << example::MessageOf(error) << '\n';
  return 1;
}
