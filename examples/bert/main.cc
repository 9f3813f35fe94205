#include <algorithm>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>

#include "encoder.h"
#include "files.h"
#include "pooling.h"

namespace bert {
namespace {

using nlohmann::json;

constexpr const char* kUsage = R"(usage: bert FOLDER [OPTION...]

Loads a Hugging Face BERT, and prints a line of JSON that describes it. Each line of input is then a
batch of texts as token ids, such as [[101, 7592, 102], [101, 102]]. It is answered by a line with
the texts' pooled "vectors", and the "microseconds" that the pass took. For plain text, use
embed.py.
  --device cpu|gpu  the default is a GPU, if there is one
  --dtype NAME      float32, float16 or bfloat16; the default is float16 on a GPU, else float32
  --erf, --tanh     use that form of GELU in place of the model's own; tanh is faster in 16 bits
  --pooling NAME    mean (the default), mean_sqrt_len_tokens, cls, lasttoken or max; given again,
                    the vectors are joined
  --check           only check config.json, and describe the model without its weights
  --padded          pad the texts to the longest, with a key mask
  --hidden          also answer with each token's last "hidden" state
  --benchmark       time 7 runs of 32 passes after a warm-up, and answer with the median
)";

struct Options {
  std::string folder, device, dtype;
  std::vector<Pooling> poolings;
  bool erf = false, tanh = false, padded = false, hidden = false, benchmark = false;
  bool check = false, help = false;
};

Options ParseOptions(const std::vector<std::string>& words) {
  Options options;
  const std::map<std::string, bool*> switches = {{"--erf", &options.erf},
                                                 {"--tanh", &options.tanh},
                                                 {"--padded", &options.padded},
                                                 {"--hidden", &options.hidden},
                                                 {"--benchmark", &options.benchmark},
                                                 {"--check", &options.check},
                                                 {"--help", &options.help},
                                                 {"-h", &options.help}};
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (switches.count(*word) > 0) {
      *switches.at(*word) = true;
    } else if (*word == "--device" || *word == "--dtype" || *word == "--pooling") {
      const std::string& name = *word;
      PADDLE_ENFORCE(++word != words.end(), "%s needs a value", name);
      if (name == "--pooling") {
        options.poolings.push_back(PoolingNamed(*word));
      } else {
        (name == "--device" ? options.device : options.dtype) = *word;
      }
    } else {
      PADDLE_ENFORCE(options.folder.empty() && word->rfind('-', 0) != 0,
                     "%s was not expected; see --help", *word);
      options.folder = *word;
    }
  }
  PADDLE_ENFORCE(options.help || !options.folder.empty(), "a folder is needed; see --help");
  PADDLE_ENFORCE(!options.erf || !options.tanh, "--erf and --tanh exclude each other");
  if (options.poolings.empty()) options.poolings = {Pooling::kMean};
  return options;
}

std::unique_ptr<phi::DeviceContext> OpenDevice(const std::string& name) {
  PADDLE_ENFORCE(name.empty() || name == "cpu" || name == "gpu",
                 "--device must be cpu or gpu, but is %s", name);
  try {
    if (name != "cpu") return std::make_unique<phi::GPUContext>();
  } catch (const phi::EnforceNotMet& no_gpu) {
    if (name == "gpu") throw;
    if (phi::backends::gpu::GetGPUDeviceCount() > 0) std::cerr << no_gpu.message() << '\n';
  }
  return std::make_unique<phi::CPUContext>();
}

phi::DataType DtypeNamed(const std::string& name) {
  for (const auto dtype :
       {phi::DataType::FLOAT32, phi::DataType::FLOAT16, phi::DataType::BFLOAT16}) {
    if (name == phi::Sprintf("%s", dtype)) return dtype;
  }
  PADDLE_THROW("--dtype must be float32, float16 or bfloat16, but is %s", name);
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

double MicrosecondsPerPass(const phi::DeviceContext& ctx, Encoder& encoder, bool is_benchmark) {
  const auto time = [&](int passes) {
    ctx.Wait();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < passes; ++i) encoder.Run();
    ctx.Wait();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
               .count() /
           passes;
  };
  if (!is_benchmark) return time(1);
  time(32);
  std::array<double, 7> times{};
  for (double& next : times) next = time(32);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

json Answer(const phi::DeviceContext& ctx, Encoder& encoder, const Batch& batch,
            const Options& options) {
  encoder.Load(batch);
  json answer = {{"microseconds", MicrosecondsPerPass(ctx, encoder, options.benchmark)}};
  answer["vectors"] = Pool(ctx, encoder, batch, options.poolings);
  for (int64_t text = 0; options.hidden && text < batch.count; ++text)
    answer["hidden"].push_back(RowsOf(ctx, StatesOf(encoder, batch, text)));
  return answer;
}

void ChooseGelu(const Options& options, Config* config) {
  if (!options.erf && !options.tanh) return;
  PADDLE_ENFORCE(config->activation != "relu",
                 "--erf and --tanh are forms of GELU, but this model uses ReLU");
  config->activation = options.erf ? "gelu" : "gelu_tanh";
}

void Check(const Options& options) {
  Config config = LoadConfig(options.folder);
  ChooseGelu(options, &config);
  std::cout << json{{"most_tokens", config.positions}} << '\n';
}

void Serve(const Options& options) {
  const std::unique_ptr<phi::DeviceContext> ctx = OpenDevice(options.device);
  const auto* gpu = dynamic_cast<const phi::GPUContext*>(ctx.get());
  const std::string usual_dtype = gpu != nullptr ? "float16" : "float32";
  const phi::DataType dtype = DtypeNamed(options.dtype.empty() ? usual_dtype : options.dtype);
  Model model = LoadModel(*ctx, options.folder, dtype);
  ChooseGelu(options, &model.config);

  const Config config = model.config;
  Encoder encoder(*ctx, std::move(model));
  std::cout << json{{"device", gpu != nullptr ? gpu->properties().name : "CPU"},
                    {"dtype", phi::Sprintf("%s", dtype)},
                    {"activation", config.activation},
                    {"most_tokens", config.positions}}
            << '\n'
            << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    const Batch batch(config, ParseTexts(line), options.padded);
    std::cout << Answer(*ctx, encoder, batch, options) << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace bert

int main(int argc, char** argv) try {
  const bert::Options options = bert::ParseOptions({argv + 1, argv + argc});
  if (options.help) {
    std::cout << bert::kUsage;
  } else if (options.check) {
    bert::Check(options);
  } else {
    bert::Serve(options);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bert: " << bert::MessageOf(error) << '\n';
  return 1;
}
