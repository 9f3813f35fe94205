#include "checkpoint.h"

#include <algorithm>
#include <set>

#include "files.h"
#include "settings.h"

namespace example {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> ShardsListedIn(const fs::path& index) {
  const nlohmann::json files = Settings::Read(index).Get("weight_map");
  PADDLE_ENFORCE(files.is_object(), "it has no weight_map");
  std::set<fs::path> shards;
  for (const nlohmann::json& file : files) {
    PADDLE_ENFORCE(file.is_string() && !fs::path(file.get<std::string>()).has_parent_path(),
                   "it lists %s, which is not a file of this folder", file.dump());
    shards.insert(index.parent_path() / file.get<std::string>());
  }
  return shards;
}

}  // namespace

phi::DDim StackedDims(const std::vector<SavedTensor>& parts) {
  phi::DDim dims = parts[0].WantedDims();
  for (size_t i = 1; i < parts.size(); ++i) dims[0] += parts[i].WantedDims()[0];
  return dims;
}

Checkpoint::Checkpoint(const phi::DeviceContext& ctx, const fs::path& folder, phi::DataType dtype)
    : ctx_(ctx), dtype_(dtype), path_(folder / "model.safetensors") {
  std::set<fs::path> files = {path_};
  if (const fs::path index = path_.string() + ".index.json"; !exists(path_) && exists(index)) {
    path_ = index;
    files = Blaming(index, [&] { return ShardsListedIn(index); });
  }
  for (const fs::path& file : files)
    shards_.emplace(file, Blaming(file, [&] { return Safetensors(Open(file)); }));
}

bool Checkpoint::Has(const std::string& name) const {
  return std::any_of(shards_.begin(), shards_.end(),
                     [&](const auto& shard) { return shard.second.Has(name); });
}

phi::DenseTensor Checkpoint::Read(const SavedTensor& wanted,
                                  const std::vector<phi::DDim>& other_dims) {
  const auto shard = std::find_if(shards_.begin(), shards_.end(),
                                  [&](const auto& next) { return next.second.Has(wanted.name); });
  return Blaming(shard == shards_.end() ? path_ : shard->first, [&] {
    PADDLE_ENFORCE(shard != shards_.end(), "it has no tensor named %s", wanted.name);
    const phi::DDim dims = shard->second.Describe(wanted.name, wanted.dtypes).dims;
    PADDLE_ENFORCE(
        dims == wanted.dims || std::count(other_dims.begin(), other_dims.end(), dims) > 0,
        "%s has shape %s, but config.json implies %s", wanted.name, dims, wanted.dims);
    return shard->second.Read(wanted.name, wanted.dtypes, wanted.cut);
  });
}

phi::DenseTensor Checkpoint::Stack(const std::vector<SavedTensor>& parts) {
  // All are read first, so that a wrong config.json cannot ask for more memory than the files hold.
  std::vector<phi::DenseTensor> saved;
  saved.reserve(parts.size());
  for (const SavedTensor& part : parts) saved.push_back(Read(part));
  phi::DenseTensor stack;
  ctx_.Alloc(&stack.Resize(StackedDims(parts)), dtype_);
  int64_t row = 0;
  for (phi::DenseTensor& part : saved) {
    phi::DenseTensor rows = stack.Slice(row, row + part.dims()[0]);
    row += part.dims()[0];
    phi::Copy(ctx_, part, ctx_.GetPlace(), /*blocking=*/true, &part);
    cast_(ctx_, {part}, {dtype_}, {&rows});
  }
  return stack;
}

void Checkpoint::RequireNoMoreLayers(const std::string& name, int64_t layers) const {
  PADDLE_ENFORCE(!Has(name), "%s: it has more layers than the %d in config.json", path_.string(),
                 layers);
}

}  // namespace example
