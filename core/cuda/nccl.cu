#include <dlfcn.h>

#include "core/cuda/nccl.h"
#include "phi/core/flag_macros.h"

PHI_DEFINE_EXPORTED_string(nccl_path, "",
                           "The NCCL library to load, unless the process has one already. By "
                           "default, the one that the system finds.");

namespace phi::detail {
namespace {

constexpr const char* kName = "libnccl.so.2";

// dlopen knows a loaded library by this name, whatever folder it came from.
void* LoadedLibrary() { return dlopen(kName, RTLD_NOW | RTLD_NOLOAD); }

void* OpenLibrary() {
  if (void* library = LoadedLibrary()) return library;
  void* library = dlopen(FLAGS_nccl_path.empty() ? kName : FLAGS_nccl_path.c_str(), RTLD_NOW);
  PADDLE_ENFORCE_NOT_NULL(
      library, errors::Unavailable(
                   "collectives on the GPU need NCCL, which could not be loaded (%s). Install it, "
                   "such as with pip's nvidia-nccl-cu13, and then put the folder of %s in "
                   "LD_LIBRARY_PATH, or the file in FLAGS_nccl_path",
                   dlerror(), kName));  // NOLINT(concurrency-mt-unsafe): glibc's is per thread
  return library;
}

template <typename Function>
void Find(void* library, const char* name, Function** function) {
  *function = reinterpret_cast<Function*>(dlsym(library, name));
  PADDLE_ENFORCE(*function != nullptr,
                 errors::Unavailable("the library that was loaded as NCCL has no %s", name));
}

}  // namespace

Nccl::Nccl(void* library) {
#define PHI_FIND(name) Find(library, "nccl" #name, &(name))
  PHI_FIND(GetUniqueId);
  PHI_FIND(CommInitRank);
  PHI_FIND(CommDestroy);
  PHI_FIND(CommAbort);
  PHI_FIND(CommCount);
  PHI_FIND(CommUserRank);
  PHI_FIND(CommCuDevice);
  PHI_FIND(CommGetAsyncError);
  PHI_FIND(GroupStart);
  PHI_FIND(GroupEnd);
  PHI_FIND(Send);
  PHI_FIND(Recv);
  PHI_FIND(AllGather);
  PHI_FIND(GetErrorString);
#undef PHI_FIND
}

const Nccl& Nccl::Get() {
  static const Nccl loaded(OpenLibrary());
  return loaded;
}

const Nccl& Nccl::AlreadyLoaded() {
  PADDLE_ENFORCE_NOT_NULL(
      LoadedLibrary(),
      errors::Unavailable("a communicator can be borrowed only from %s, which this process has not "
                          "loaded. An engine that links NCCL statically derives a CommContext",
                          kName));
  return Get();
}

void Nccl::Check(Result result) const {
  PADDLE_ENFORCE(result == 0, errors::External("NCCL reports \"%s\"", GetErrorString(result)));
}

}  // namespace phi::detail
