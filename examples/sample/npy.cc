// The format: "\x93NUMPY", two version bytes, the header's length, a Python dict literal with the
// keys descr, fortran_order and shape, and then the elements.
#include "examples/sample/npy.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace sample {
namespace {

using phi::DataType;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxHeaderBytes = 1 << 16;
constexpr const char* kDamaged = "its .npy header is damaged";

struct Header {
  DataType dtype;
  bool is_big_endian;
  bool is_column_major;
  phi::DDim dims;
};

// Up to `bytes`; fewer at the end of the file. It grows as it reads, whatever a header claims.
std::string Read(std::istream& file, size_t bytes) {
  std::string data;
  while (data.size() < bytes && file) {
    const size_t had = data.size();
    data.resize(had + std::min<size_t>(bytes - had, 1 << 24));
    file.read(data.data() + had, static_cast<std::streamsize>(data.size() - had));
    data.resize(had + file.gcount());
  }
  return data;
}

const char* WhatItIsInstead(std::string_view start) {
  if (start.empty()) return "it is empty";
  if (start.substr(0, 2) == "PK") {
    return "it is a zip archive, as numpy.savez and torch.save write; use numpy.save";
  }
  if (start.substr(0, 2) == "\x1f\x8b") return "it is compressed with gzip; unpack it first";
  if (start.front() == '\x80') return "it is a Python pickle; use numpy.save";
  return "it is not a .npy file; write the array with numpy.save";
}

std::string ReadHeaderText(std::istream& file) {
  const std::string start = Read(file, kMagic.size() + 2);
  PADDLE_ENFORCE(start.size() == kMagic.size() + 2 && start.rfind(kMagic, 0) == 0, "%s",
                 WhatItIsInstead(start));
  const int version = static_cast<unsigned char>(start[kMagic.size()]);
  PADDLE_ENFORCE(version >= 1 && version <= 3, "its .npy version is %d; 1 to 3 can be read",
                 version);

  const std::string length_bytes = Read(file, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  PADDLE_ENFORCE(length <= kMaxHeaderBytes, kDamaged);
  std::string text = Read(file, length);
  PADDLE_ENFORCE(file.good(), "it is cut short, inside its header");
  std::replace(text.begin(), text.end(), '"', '\'');
  text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
  return text;
}

// The header's text from this key's value on.
std::string_view ValueOf(std::string_view header, const char* key) {
  const std::string label = phi::Sprintf("'%s':", key);
  const size_t at = header.find(label);
  PADDLE_ENFORCE(at != std::string_view::npos && at + label.size() < header.size(), kDamaged);
  return header.substr(at + label.size());
}

DataType ParseDtype(std::string_view descr) {
  PADDLE_ENFORCE(descr.front() == '\'' && descr.size() > 2,
                 "it holds records; save one array of floats");
  const std::string_view code = descr.substr(2, descr.find('\'', 1) - 2);
  if (code == "f2") return DataType::FLOAT16;
  if (code == "f4") return DataType::FLOAT32;
  if (code == "f8") return DataType::FLOAT64;
  PADDLE_ENFORCE(code != "O", "it holds Python objects; are its rows of different lengths?");
  PADDLE_ENFORCE(code != "V2", ".npy has no bfloat16, and this looks like it; save it as float32");
  PADDLE_THROW("its dtype is '%s', but float16, float32 or float64 is needed", code);
}

phi::DDim ParseShape(std::string_view text) {
  PADDLE_ENFORCE(text.front() == '(' && text.find(')') != std::string_view::npos, kDamaged);
  const char* end = text.data() + text.find(')');
  std::vector<int64_t> extents;
  for (const char* next = text.data() + 1; next != end;) {
    int64_t extent = 0;
    const auto [stop, error] = std::from_chars(next, end, extent);
    PADDLE_ENFORCE(error == std::errc() && extent >= 0, kDamaged);
    extents.push_back(extent);
    next = stop;
    while (*next == 'L' || *next == ',') ++next;  // Python 2 wrote 3L
  }
  return phi::make_ddim(extents);
}

Header ParseHeader(std::string_view text) {
  const std::string_view descr = ValueOf(text, "descr");
  const DataType dtype = ParseDtype(descr);
  return {dtype, descr[1] == '>', ValueOf(text, "fortran_order").front() == 'T',
          ParseShape(ValueOf(text, "shape"))};
}

// Where the file's i-th element belongs in row-major order.
int64_t RowMajorIndex(const Header& header, int64_t i) {
  if (!header.is_column_major) return i;
  int64_t index = 0;
  for (const int64_t extent : header.dims) {
    index = index * extent + i % extent;
    i /= extent;
  }
  return index;
}

phi::DenseTensor ReadElements(std::istream& file, const Header& header) {
  const phi::DenseTensorMeta meta(header.dtype, header.dims);
  const std::string data = Read(file, meta.SpanBytes());
  PADDLE_ENFORCE(data.size() == meta.SpanBytes(),
                 "it is cut short: shape %s needs %d bytes of data, but it has %d", header.dims,
                 meta.SpanBytes(), data.size());
  PADDLE_ENFORCE(file.peek() == EOF, "it goes on after its first array; save one array per file");

  phi::DenseTensor tensor(&phi::DefaultHostAllocator(), meta);
  char* elements = static_cast<char*>(tensor.data());
  const size_t width = phi::SizeOf(header.dtype);
  for (int64_t i = 0, count = tensor.numel(); i < count; ++i) {
    char* element = elements + RowMajorIndex(header, i) * width;
    std::memcpy(element, data.data() + i * width, width);
    if (header.is_big_endian) std::reverse(element, element + width);
  }
  return tensor;
}

}  // namespace

phi::DenseTensor ReadNpy(const std::string& path) {
  std::error_code ignored;
  PADDLE_ENFORCE(!std::filesystem::is_directory(path, ignored), "it is a folder");
  std::ifstream file(path, std::ios::binary);
  PADDLE_ENFORCE(file.is_open(), "%s", std::strerror(errno));
  return ReadElements(file, ParseHeader(ReadHeaderText(file)));
}

}  // namespace sample
