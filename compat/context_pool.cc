#include "phi/compat/context_pool.h"

#include <map>
#include <mutex>

namespace phi {
namespace {

struct Contexts {
  std::mutex mutex;
  std::map<Place, std::shared_ptr<DeviceContext>> by_place;
};

Contexts& Pooled() {
  static auto* const contexts = new Contexts;  // never destroyed: usable during exit
  return *contexts;
}

std::shared_ptr<DeviceContext> NewContext(const Place& place) {
  if (is_gpu_place(place)) return std::make_shared<GPUContext>(GPUPlace(place));
  PADDLE_ENFORCE(is_cpu_place(place), errors::Unimplemented("there is no context for %s", place));
  return std::make_shared<CPUContext>();
}

// It owns nothing, since the pool's contexts last for good.
std::shared_ptr<Generator> GeneratorOf(const Place& place) {
  return {std::shared_ptr<void>(), DeviceContextPool::Instance().Get(place)->GetGenerator()};
}

}  // namespace

DeviceContextPool& DeviceContextPool::Instance() {
  static DeviceContextPool pool;
  return pool;
}

DeviceContextPool& DeviceContextPool::Init(const std::vector<Place>& places) {
  for (const Place& place : places) Instance().Get(place);
  return Instance();
}

void DeviceContextPool::Adopt(std::shared_ptr<DeviceContext> ctx) {
  PADDLE_ENFORCE_NOT_NULL(ctx, errors::InvalidArgument("the context to adopt is null"));
  const Place place = ctx->GetPlace();
  const std::lock_guard lock(Pooled().mutex);
  PADDLE_ENFORCE(Pooled().by_place.emplace(place, std::move(ctx)).second,
                 errors::AlreadyExists("the pool has a context for %s already; adopt one before "
                                       "any ported kernel runs",
                                       place));
}

DeviceContext* DeviceContextPool::Get(const Place& place) {
  const std::lock_guard lock(Pooled().mutex);
  auto found = Pooled().by_place.find(place);
  if (found == Pooled().by_place.end())
    found = Pooled().by_place.emplace(place, NewContext(place)).first;
  return found->second.get();
}

std::shared_ptr<Generator> DefaultCPUGenerator() { return GeneratorOf(CPUPlace()); }

std::shared_ptr<Generator> DefaultCUDAGenerator(int64_t device) {
  return GeneratorOf(GPUPlace(static_cast<int>(device)));
}

}  // namespace phi
