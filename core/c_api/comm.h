#pragma once

#include "phi/c_api.h"
#include "phi/core/comm_context.h"

struct phi_comm {
  std::unique_ptr<phi::distributed::CommContext> own;
};
