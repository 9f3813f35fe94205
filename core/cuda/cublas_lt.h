// cuBLASLt, which is loaded on first use, since it is a hundred times the size of libphi.
#pragma once

#include <cublasLt.h>

namespace phi::detail {

#define PHI_CUBLAS_LT_FUNCTIONS(X) \
  X(Create)                        \
  X(GetStatusString)               \
  X(Matmul)                        \
  X(MatmulAlgoGetHeuristic)        \
  X(MatmulDescInit_internal)       \
  X(MatmulDescSetAttribute)        \
  X(MatmulPreferenceInit_internal) \
  X(MatmulPreferenceSetAttribute)  \
  X(MatrixLayoutInit_internal)     \
  X(MatrixLayoutSetAttribute)

class CublasLt {
 public:
  // Throws Unavailable, with advice, if it cannot be loaded. A later call tries again.
  static const CublasLt& Get();

  // It belongs to the current device, which is `device`, and lasts as long as the process.
  cublasLtHandle_t HandleFor(int device) const;
  void Check(cublasStatus_t status) const;

#define PHI_MEMBER(name) decltype(&cublasLt##name) name;  // NOLINT(bugprone-macro-parentheses)
  PHI_CUBLAS_LT_FUNCTIONS(PHI_MEMBER)
#undef PHI_MEMBER

 private:
  CublasLt();
};

}  // namespace phi::detail
