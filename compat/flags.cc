// The flags that Paddle's kernels commonly read. libphi's own kernels ignore them.
#include "phi/core/flag_macros.h"

PHI_DEFINE_EXPORTED_bool(cudnn_deterministic, false,
                         "Asks ported kernels for their deterministic algorithms.");
PHI_DEFINE_EXPORTED_int64(embedding_deterministic, 0,
                          "Asks ported embedding kernels for a deterministic algorithm.");
PHI_DEFINE_EXPORTED_int32(call_stack_level, 1, "How much ported code should say of an error.");
