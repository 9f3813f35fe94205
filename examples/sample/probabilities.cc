#include "examples/sample/probabilities.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "examples/sample/npy.h"

namespace sample {
namespace {

phi::DenseTensor AsRows(phi::DenseTensor array) {
  PADDLE_ENFORCE(array.dims().size() > 0 && array.numel() > 0,
                 "its shape is %s, but at least one row of probabilities is needed", array.dims());
  const int64_t vocabulary = array.dims()[array.dims().size() - 1];
  PADDLE_ENFORCE(vocabulary > 1 || array.numel() == 1,
                 "its shape is %s, but tokens must lie along the last axis; transpose it",
                 array.dims());
  array.Resize({array.numel() / vocabulary, vocabulary});
  if (array.dtype() != phi::DataType::FLOAT64) return array;
  phi::DenseTensor narrowed(&phi::DefaultHostAllocator(), {phi::DataType::FLOAT32, array.dims()});
  std::copy_n(array.data<double>(), array.numel(), narrowed.data<float>());
  return narrowed;
}

// The kernel takes any values, so logits or counts would quietly give meaningless tokens. A row
// with no mass at all is left for the kernel to report.
template <typename T>
void CheckRowsAreProbabilities(const phi::DenseTensor& x) {
  const int64_t vocabulary = x.dims()[1];
  for (int64_t row = 0; row < x.dims()[0]; ++row) {
    const T* values = x.data<T>() + row * vocabulary;
    double total = 0;
    for (int64_t i = 0; i < vocabulary; ++i) {
      const float value = values[i];
      PADDLE_ENFORCE(!(value < -1e-6F),
                     "row %d, column %d is %g, but a probability cannot be negative; if these are "
                     "logits or log-probabilities, apply softmax first",
                     row, i, value);
      if (value > 0) total += value;
    }
    PADDLE_ENFORCE(total == 0 || std::abs(total - 1) < 0.05,
                   "row %d sums to %g, but probabilities sum to 1; normalise it, or transpose the "
                   "array if its tokens are not along the last axis",
                   row, total);
  }
}

std::vector<std::string> ReadLines(const std::filesystem::path& path) {
  std::ifstream file(path);
  PADDLE_ENFORCE(file.is_open(), "cannot open %s", path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && line.back() == '\r') line.pop_back();
    lines.push_back(line);
  }
  return lines;
}

}  // namespace

std::string Probabilities::TextOf(int64_t id) const {
  return tokens.empty() ? std::to_string(id) : '"' + tokens.at(id) + '"';
}

Probabilities LoadProbabilities(const std::string& path) try {
  Probabilities loaded{AsRows(ReadNpy(path)), {}, {}};
  if (loaded.x.dtype() == phi::DataType::FLOAT16) {
    CheckRowsAreProbabilities<phi::float16>(loaded.x);
  } else {
    CheckRowsAreProbabilities<float>(loaded.x);
  }
  for (int64_t row = 0; row < loaded.x.dims()[0]; ++row) {
    loaded.row_labels.push_back(phi::Sprintf("row %d:", row));
  }
  return loaded;
} catch (const phi::EnforceNotMet& error) {
  PADDLE_THROW("cannot use %s: %s", path, error.message());
}

Probabilities LoadShippedProbabilities() {
  const std::filesystem::path folder =
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "share/sample";
  Probabilities shipped = LoadProbabilities(folder / "probabilities.npy");
  shipped.row_labels = ReadLines(folder / "prompts.txt");
  for (std::string& prompt : shipped.row_labels) prompt += " ...";
  shipped.tokens = ReadLines(folder / "vocabulary.txt");
  return shipped;
}

}  // namespace sample
