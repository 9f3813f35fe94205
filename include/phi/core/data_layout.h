#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

#include "phi/common/macros.h"

namespace phi {

enum class DataLayout : uint8_t {
  UNDEFINED = 0,
  NHWC = 1,
  NCHW = 2,
  NCDHW = 3,
  NDHWC = 4,
  ONEDNN = 5,
  SPARSE_COO = 6,
  SPARSE_CSR = 7,
  PSTRING_UNION = 8,
  STRIDED = 9,
  NUM_DATA_LAYOUTS = 10,
  ANY = UNDEFINED,
  ALL_LAYOUT = UNDEFINED,
  kAnyLayout = UNDEFINED,
  kNHWC = NHWC,
  kNCHW = NCHW,
  kNCDHW = NCDHW,
  kNDHWC = NDHWC,
  kMKLDNN = ONEDNN,
};

PHI_API std::string DataLayoutToString(DataLayout layout);
// Ignores case.
PHI_API DataLayout StringToDataLayout(const std::string& name);
PHI_API std::ostream& operator<<(std::ostream& out, DataLayout layout);

}  // namespace phi
