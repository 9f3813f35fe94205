#include <vector>

#include "kernels/moe/routing.h"

namespace phi::moe {

template <typename T>
void Route(const CPUContext& /*ctx*/, const Routing<T>& routing) {
  std::vector<int64_t> next(routing.experts), ends(routing.experts);
  for (int64_t slot = 0; slot < routing.slots; ++slot) {
    if (routing.IsExpert(routing.ids[slot])) ++next[routing.ids[slot]];
  }

  int64_t all_room = 0;
  for (int64_t expert = 0; expert < routing.experts; ++expert) {
    const int64_t room = routing.Room(expert, next[expert]);
    routing.WriteExpert(expert, next[expert], all_room, room);
    next[expert] = all_room;
    ends[expert] = all_room += room;
  }
  routing.WriteEnd(all_room);

  for (int64_t slot = 0; slot < routing.slots; ++slot) {
    const T id = routing.ids[slot];
    const bool is_kept = routing.IsExpert(id) && next[id] < ends[id];
    const int64_t position = is_kept ? next[id]++ : -1;
    routing.WritePosition(slot, position);
    routing.WriteFate(slot, id, position);
    routing.WritePadding(slot, all_room);
  }
}

template void Route(const CPUContext&, const Routing<int32_t>&);
template void Route(const CPUContext&, const Routing<int64_t>&);

}  // namespace phi::moe
