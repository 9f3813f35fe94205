#include <dlfcn.h>

#include <array>
#include <mutex>
#include <string>

#include "core/cuda/cublas_lt.h"
#include "phi/common/enforce.h"
#include "phi/core/flag_macros.h"

PHI_DEFINE_EXPORTED_string(cublaslt_path, "",
                           "The cuBLASLt library to load for matrix products. By default, the one "
                           "already loaded, or else the one that the system finds.");

namespace phi::detail {
namespace {

void* OpenLibrary() {
  const std::string name = Sprintf("libcublasLt.so.%d", CUBLAS_VER_MAJOR);
  const bool is_chosen = !FLAGS_cublaslt_path.empty();
  // Given a bare name, dlopen prefers a copy that the process has already, such as PyTorch's.
  void* library = dlopen((is_chosen ? FLAGS_cublaslt_path : name).c_str(), RTLD_NOW);
  if (library != nullptr) return library;
  const std::string cause = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc's is per thread
  if (!is_chosen) library = dlopen(("/usr/local/cuda/lib64/" + name).c_str(), RTLD_NOW);
  PADDLE_ENFORCE_NOT_NULL(
      library,
      errors::Unavailable(
          "matrix products on the GPU need cuBLASLt, which could not be loaded (%s). Install the "
          "CUDA Toolkit %d, or pip's nvidia-cublas, and then put the folder of %s in "
          "LD_LIBRARY_PATH, or the file in FLAGS_cublaslt_path",
          cause, CUBLAS_VER_MAJOR, name));
  return library;
}

void* Find(void* library, const char* name) {
  void* function = dlsym(library, name);
  PADDLE_ENFORCE_NOT_NULL(
      function, errors::Unavailable("the library that was loaded as cuBLASLt has no %s; check "
                                    "FLAGS_cublaslt_path",
                                    name));
  return function;
}

}  // namespace

CublasLt::CublasLt() {
  void* library = OpenLibrary();
#define PHI_FIND(name) name = reinterpret_cast<decltype(name)>(Find(library, "cublasLt" #name));
  PHI_CUBLAS_LT_FUNCTIONS(PHI_FIND)
#undef PHI_FIND
}

const CublasLt& CublasLt::Get() {
  static const CublasLt loaded;
  return loaded;
}

cublasLtHandle_t CublasLt::HandleFor(int device) const {
  static std::mutex mutex;
  static std::array<cublasLtHandle_t, INT8_MAX + 1> handles;
  const std::lock_guard lock(mutex);
  if (handles[device] == nullptr) Check(Create(&handles[device]));
  return handles[device];
}

void CublasLt::Check(cublasStatus_t status) const {
  PADDLE_ENFORCE(status == CUBLAS_STATUS_SUCCESS,
                 errors::External("cuBLASLt reports \"%s\"", GetStatusString(status)));
}

}  // namespace phi::detail
