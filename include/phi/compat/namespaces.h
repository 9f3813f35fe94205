// Names have moved between namespaces in Paddle's history, and its files use every spelling.
#pragma once

#include <variant>

#include "phi/common/complex.h"
#include "phi/common/optional.h"
#include "phi/core/flags.h"
#include "phi/core/kernel_context.h"

namespace common {
using namespace ::phi;
}

namespace paddle {

using phi::bfloat16;
using phi::complex128;
using phi::complex64;
using phi::DataType;
using phi::float16;
using phi::float8_e4m3fn;
using phi::float8_e5m2;
using phi::make_optional;
using phi::none;
using phi::optional;
using phi::small_vector;
using std::get;

namespace experimental {
using namespace ::phi;
}

namespace flags {
using phi::flags::SetFlagValue;
}

}  // namespace paddle
