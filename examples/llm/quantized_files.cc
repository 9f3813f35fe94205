// With N outputs, K inputs and G groups, the integer formats hold:
//
//                        codes                     scales   zero points
//   GPTQ                 [K, N], packed along K    [G, N]   [G, N], along N
//   AWQ                  [K, N], along N           [G, N]   [G, N], along N
//   compressed-tensors   [N, K], along K           [N, G]   [N, G], along N
//
// Packed values fill int32 words from the low bits up. AWQ puts a word's even ones first.
#include "quantized_files.h"

#include <algorithm>
#include <numeric>

#include "device.h"

namespace llm {
namespace {

using example::Checkpoint;
using phi::DenseTensor;
using Files = Scheme::Files;

constexpr int64_t kBlock = 128;

// The matrix of value(row, column). Going by blocks keeps a transposed source in the cache.
template <typename T, typename Value>
std::vector<T> Tabulate(int64_t rows, int64_t columns, Value value) {
  std::vector<T> table(rows * columns);
  for (int64_t first = 0; first < columns; first += kBlock) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = first; column < std::min(first + kBlock, columns); ++column)
        table[row * columns + column] = static_cast<T>(value(row, column));
    }
  }
  return table;
}

// How a matrix whose rows are the outputs lies in a tensor of words.
struct Packing {
  bool is_transposed;
  bool is_along_outputs;
};

std::vector<uint8_t> Unpack(Checkpoint& saved, const Scheme& scheme, const std::string& name,
                            int64_t outputs, int64_t columns, Packing packing) {
  const int shift = scheme.bits == 4 ? 3 : 2, in_word = 1 << shift;
  const int64_t rows = packing.is_along_outputs ? DivUp(outputs, in_word) : outputs;
  const int64_t width = packing.is_along_outputs ? columns : DivUp(columns, in_word);
  const DenseTensor tensor = saved.Read(
      {name, packing.is_transposed ? phi::DDim{width, rows} : phi::DDim{rows, width}, {"I32"}});
  const int32_t* words = tensor.data<int32_t>();
  return Tabulate<uint8_t>(outputs, columns, [&](int64_t row, int64_t column) {
    int64_t& packed = packing.is_along_outputs ? row : column;
    int64_t field = packed & (in_word - 1);
    packed >>= shift;
    if (scheme.files == Files::kAwq) field = field / 2 + field % 2 * 4;
    const int32_t word = words[packing.is_transposed ? column * rows + row : row * width + column];
    return word >> field * scheme.bits & ((1 << scheme.bits) - 1);
  });
}

// place(i, j) is where `saved` has the scale for output i and group j.
template <typename Place>
void SetScales(const DenseTensor& saved, Place place, Codes* c) {
  const std::vector<float> values = example::DownloadAsFloats(phi::CPUContext(), saved);
  c->scales = Tabulate<float>(c->outputs(), DivUp(c->inputs, c->group),
                              [&](int64_t i, int64_t j) { return values[place(i, j)]; });
  if (phi::SizeOf(saved.dtype()) == 2) c->scale_dtype = saved.dtype();
}

// GPTQ's first version takes 1 from each zero point. It does so to a whole word at once, so that a
// 0 borrows from the next field. Some symmetric files carry the wrong version's label, but their
// zero points show it.
void CorrectGptqZeros(const Scheme& scheme, int64_t groups, std::vector<uint8_t>* zeros) {
  const int middle = 1 << (scheme.bits - 1);
  const auto all_are = [&](int stored) {
    return scheme.is_symmetric &&
           std::all_of(zeros->begin(), zeros->end(), [&](int zero) { return zero == stored; });
  };
  if (scheme.files == Files::kGptq ? all_are(middle) : !all_are(middle - 1)) return;
  std::vector<int> carries(groups);
  for (int64_t i = 0; i < static_cast<int64_t>(zeros->size()); ++i) {
    const bool starts_word = i / groups % (32 / scheme.bits) == 0;
    const int zero = (*zeros)[i] + 1 + (starts_word ? 0 : carries[i % groups]);
    carries[i % groups] = zero >> scheme.bits;
    (*zeros)[i] = zero & (2 * middle - 1);
  }
}

// With act-order, a group's inputs are scattered. The columns are sorted to bring them together.
void SortByGroup(Checkpoint& saved, const std::string& name, Codes* c) {
  const DenseTensor tensor = saved.Read({name, {c->inputs}, {"I32"}});
  const int32_t* groups = tensor.data<int32_t>();
  std::vector<int32_t> order(c->inputs);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int32_t a, int32_t b) {
    return std::pair(groups[a], a) < std::pair(groups[b], b);
  });
  for (int64_t k = 0; k < c->inputs; ++k) {
    PADDLE_ENFORCE(groups[order[k]] == k / c->group, "%s: %s does not make groups of %d inputs",
                   saved.path().string(), name, c->group);
  }
  if (std::is_sorted(order.begin(), order.end())) return;
  std::vector<uint8_t> row;
  for (auto first = c->codes.begin(); first != c->codes.end(); first += c->inputs) {
    row.assign(first, first + c->inputs);
    std::transform(order.begin(), order.end(), first, [&](int32_t k) { return row[k]; });
  }
  c->permutation = std::move(order);
}

const char* CodesName(Files files) {
  return files == Files::kPacked ? ".weight_packed" : ".qweight";
}

Codes ReadIntegers(Checkpoint& saved, const Scheme& scheme, const std::string& layer,
                   int64_t outputs, int64_t inputs) {
  const bool is_transposed = scheme.files != Files::kPacked, is_awq = scheme.files == Files::kAwq;
  Codes c{inputs, scheme.bits, false, scheme.group > 0 ? scheme.group : inputs,
          Unpack(saved, scheme, layer + CodesName(scheme.files), outputs, inputs,
                 {is_transposed, is_awq})};
  const int64_t groups = DivUp(inputs, c.group);
  if (is_transposed) {
    SetScales(
        saved.Read({layer + ".scales", {groups, outputs}}),
        [&](int64_t i, int64_t j) { return j * outputs + i; }, &c);
  } else {
    SetScales(
        saved.Read({layer + ".weight_scale", {outputs, groups}}),
        [&](int64_t i, int64_t j) { return i * groups + j; }, &c);
  }
  if (is_transposed || !scheme.is_symmetric) {
    c.zeros = Unpack(saved, scheme, layer + (is_transposed ? ".qzeros" : ".weight_zero_point"),
                     outputs, groups, {is_transposed, true});
  }
  if (is_transposed && !is_awq) CorrectGptqZeros(scheme, groups, &c.zeros);
  if (const std::string name = layer + (is_transposed ? ".g_idx" : ".weight_g_idx");
      saved.Has(name))
    SortByGroup(saved, name, &c);
  return c;
}

// Despite its name, this one multiplies too.
std::string E4m3ScalesName(const Checkpoint& saved, const std::string& layer) {
  return layer + (saved.Has(layer + ".weight_scale_inv") ? ".weight_scale_inv" : ".weight_scale");
}

// Each output gets scales of its own, so that layers can be joined.
Codes ReadE4m3(Checkpoint& saved, const std::string& layer, int64_t outputs, int64_t inputs) {
  const DenseTensor weight = saved.Read({layer + ".weight", {outputs, inputs}, {"F8_E4M3"}});
  const auto* bytes = static_cast<const uint8_t*>(weight.data());
  const phi::DDim blocks = {DivUp(outputs, kBlock), DivUp(inputs, kBlock)};
  const DenseTensor scales = saved.Read({E4m3ScalesName(saved, layer), {outputs, 1}},
                                        {{outputs}, blocks, {1}, {1, 1}, phi::make_ddim({})});
  const bool is_in_blocks = scales.dims() == blocks;
  Codes c{inputs, 8, true, is_in_blocks ? kBlock : inputs, {bytes, bytes + weight.numel()}};
  SetScales(
      scales,
      [&](int64_t i, int64_t j) {
        return is_in_blocks ? i / kBlock * blocks[1] + j : i % scales.numel();
      },
      &c);
  return c;
}

}  // namespace

bool IsQuantized(const Checkpoint& saved, const Scheme& scheme, const std::string& layer) {
  if (scheme.files == Files::kUnquantized) {
    PADDLE_ENFORCE(!saved.Has(layer + CodesName(Files::kGptq)) &&
                       !saved.Has(layer + CodesName(Files::kPacked)),
                   "%s: %s is quantised, but config.json has no quantization_config. Older tools "
                   "wrote it to quantize_config.json, quant_config.json or compression_config",
                   saved.path().string(), layer);
    return false;
  }
  return saved.Has(scheme.files == Files::kE4m3 ? E4m3ScalesName(saved, layer)
                                                : layer + CodesName(scheme.files));
}

Codes ReadCodes(Checkpoint& saved, const Scheme& scheme, const std::string& layer, int64_t outputs,
                int64_t inputs) {
  if (scheme.files == Files::kE4m3) return ReadE4m3(saved, layer, outputs, inputs);
  return ReadIntegers(saved, scheme, layer, outputs, inputs);
}

}  // namespace llm
