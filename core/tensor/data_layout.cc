#include "phi/core/data_layout.h"

#include <strings.h>

#include <array>
#include <ostream>

#include "phi/common/enforce.h"

namespace phi {
namespace {

constexpr std::array kNames = {"ALL_LAYOUT",    "NHWC",   "NCHW",       "NCDHW",
                               "NDHWC",         "ONEDNN", "SPARSE_COO", "SPARSE_CSR",
                               "PSTRING_UNION", "STRIDED"};
static_assert(kNames.size() == static_cast<size_t>(DataLayout::NUM_DATA_LAYOUTS));

}  // namespace

std::string DataLayoutToString(DataLayout layout) {
  const auto index = static_cast<size_t>(layout);
  return index < kNames.size() ? kNames[index] : "unknown";
}

DataLayout StringToDataLayout(const std::string& name) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (strcasecmp(kNames[i], name.c_str()) == 0) return static_cast<DataLayout>(i);
  }
  PADDLE_THROW(errors::InvalidArgument("no layout is named \"%s\"; the layouts are %s", name,
                                       JoinWithCommas(kNames)));
}

std::ostream& operator<<(std::ostream& out, DataLayout layout) {
  return out << DataLayoutToString(layout);
}

}  // namespace phi
