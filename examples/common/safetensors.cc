// The format: the header's length in 8 bytes; the header, in JSON, with each tensor's dtype, shape
// and range of bytes; and then those bytes. All numbers are little-endian.
#include "safetensors.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "shallow_json.h"

namespace example {
namespace {

using nlohmann::json;

const char* WhatItIsInstead(const std::string& start) {
  if (start.rfind("version ", 0) == 0) return "it is a Git LFS pointer; run git lfs pull";
  if (start.rfind("PK", 0) == 0) return "it is a zip archive, as torch.save writes";
  return "it is not a safetensors file";
}

std::string ReadHeader(std::istream& file, uint64_t file_bytes) {
  uint64_t length = 0;
  PADDLE_ENFORCE(file_bytes > sizeof(length), "it is cut short, at %d bytes", file_bytes);
  std::string start(sizeof(length), 0);
  file.read(start.data(), sizeof(length));
  std::memcpy(&length, start.data(), sizeof(length));
  constexpr uint64_t kLongestHeader = 100'000'000;  // by the format's rules
  PADDLE_ENFORCE(length <= kLongestHeader && file.peek() == '{', "%s", WhatItIsInstead(start));
  PADDLE_ENFORCE(length <= file_bytes - sizeof(length), "it is cut short, inside its header");
  std::string header(length, 0);
  file.read(header.data(), static_cast<std::streamsize>(length));
  return header;
}

}  // namespace

Safetensors::Safetensors(std::ifstream file) try : file_(std::move(file)) {
  const uint64_t file_bytes = file_.seekg(0, std::ios::end).tellg();
  PADDLE_ENFORCE(file_.seekg(0).good(), "it is not a regular file");
  const json header = ParseShallowJson(ReadHeader(file_, file_bytes));
  const uint64_t data_begin = file_.tellg();
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    // The JSON library would cast any real number to an integer, however large.
    for (const char* key : {"data_offsets", "shape"}) {
      for (const json& number : entry.at(key)) {
        PADDLE_ENFORCE(number.is_number_unsigned(), "its header is damaged: %s has %s in its %s",
                       name, number.dump(), key);
      }
    }
    const auto [begin, end] = entry.at("data_offsets").get<std::array<uint64_t, 2>>();
    PADDLE_ENFORCE(begin <= end, "its header is damaged: %s ends before it begins", name);
    PADDLE_ENFORCE(end <= file_bytes - data_begin,
                   "it is cut short: %s ends at byte %d of the data, but there are only %d", name,
                   end, file_bytes - data_begin);
    entries_[name] = {entry.at("dtype"), entry.at("shape"), data_begin + begin, end - begin};
  }
} catch (const json::exception& error) {
  PADDLE_THROW("its header is damaged: %s", error.what());
}

phi::DenseTensorMeta Safetensors::Describe(const std::string& name, const Dtypes& dtypes) const {
  const Entry& entry = entries_.at(name);
  using phi::DataType;
  static const std::map<std::string, DataType> kDtypes = {
      {"F16", DataType::FLOAT16}, {"BF16", DataType::BFLOAT16},
      {"F32", DataType::FLOAT32}, {"F64", DataType::FLOAT64},
      {"I32", DataType::INT32},   {"F8_E4M3", DataType::FLOAT8_E4M3FN}};
  PADDLE_ENFORCE(std::count(dtypes.begin(), dtypes.end(), entry.dtype) > 0,
                 "%s is %s, but must be one of %s", name, entry.dtype, phi::JoinWithCommas(dtypes));
  const phi::DenseTensorMeta meta(kDtypes.at(entry.dtype), phi::make_ddim(entry.shape));
  PADDLE_ENFORCE(meta.valid() && meta.SpanBytes() == entry.bytes,
                 "its header is damaged: %s is %s %s, but has %d bytes", name, entry.dtype,
                 meta.dims, entry.bytes);
  return meta;
}

phi::DenseTensor Safetensors::Read(const std::string& name, const Dtypes& dtypes,
                                   const std::optional<Cut>& cut) {
  const phi::DenseTensorMeta meta = Describe(name, dtypes);
  const Entry& entry = entries_.at(name);
  phi::DDim dims = meta.dims;
  auto pitch = static_cast<int64_t>(entry.bytes), length = pitch;
  int64_t runs = 1, skipped = 0;
  if (cut && cut->size < dims[cut->axis]) {
    const int64_t step = meta.strides[cut->axis] * static_cast<int64_t>(phi::SizeOf(meta.dtype));
    runs = phi::product(phi::slice_ddim(dims, 0, cut->axis));
    pitch = step * dims[cut->axis];
    skipped = step * cut->begin;
    length = step * (dims[cut->axis] = cut->size);
  }
  phi::DenseTensor tensor(&phi::DefaultHostAllocator(), {meta.dtype, dims});
  for (int64_t run = 0; run < runs; ++run) {
    file_.seekg(static_cast<int64_t>(entry.begin) + run * pitch + skipped);
    file_.read(static_cast<char*>(tensor.data()) + run * length, length);
  }
  PADDLE_ENFORCE(file_.good(), "%s could not be read", name);
  return tensor;
}

}  // namespace example
