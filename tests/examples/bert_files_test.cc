// A damaged model either loads or is refused with its file's name. The Python tests have the rest.
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "examples/bert/model.h"
#include "tests/support/damage.h"
#include "tests/support/errors.h"
#include "tests/support/process.h"

namespace phi::test {
namespace {

using testing::HasSubstr;

class DamagedBert : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(folder_);
    for (const char* name : {"config.json", "model.safetensors"}) Write(name, Good(name));
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  static std::string Good(const std::string& name) {
    std::ostringstream bytes;
    bytes << std::ifstream(BuiltFile("share/tiny_bert/" + name), std::ios::binary).rdbuf();
    return bytes.str();
  }

  void Write(const char* name, const std::string& bytes) const {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
  }
  void Load() const {
    bert::LoadModel(ctx_, bert::LoadConfig(folder_), folder_, DataType::FLOAT32);
  }

  template <typename Damage>
  void ExpectLoadedOrRefused(const char* damaged_name, Damage damage) const {
    const std::string good = Good(damaged_name);
    int loaded = 0, refused = 0;
    for (uint32_t seed = 0; seed < 1500; ++seed) {
      Write(damaged_name, damage(good, seed));
      try {
        Load();
        ++loaded;
      } catch (const std::runtime_error& error) {
        ASSERT_THAT(error.what(), testing::StartsWith(folder_.string())) << seed;
        ASSERT_THAT(error.what(), testing::Not(HasSubstr("alloc"))) << seed;
        ++refused;
      }
    }
    EXPECT_GT(loaded, 0);
    EXPECT_GT(refused, 0);
  }

 private:
  const CPUContext ctx_;
  const std::filesystem::path folder_ = testing::TempDir() + Sprintf("bert_%d", getpid());
};

TEST_F(DamagedBert, Config) {
  ExpectLoadedOrRefused("config.json", [](const std::string& good, uint32_t seed) {
    return Damaged(good, good.size(), seed);
  });
}

TEST_F(DamagedBert, Weights) {
  ExpectLoadedOrRefused("model.safetensors", [](const std::string& good, uint32_t seed) {
    uint64_t length = 0;
    std::memcpy(&length, good.data(), sizeof(length));
    std::string file = Damaged(good, sizeof(length) + length, seed);
    // Mostly the header's stated length keeps up with it, so that the damage inside is reached.
    length += file.size() - good.size();
    if (seed % 5 > 0 && file.size() > sizeof(length))
      std::memcpy(file.data(), &length, sizeof(length));
    return file;
  });
}

TEST_F(DamagedBert, DeepJsonIsRefused) {
  const std::string deep = std::string(500'000, '[') + std::string(500'000, ']');
  const auto is_refused = [](const std::string& name) {
    return testing::ThrowsMessage<std::runtime_error>(HasSubstr(name + ": its JSON is nested"));
  };
  const std::string header = R"({"a": {"data_offsets": )" + deep + "}}";
  const uint64_t length = header.size();
  Write("model.safetensors",
        std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header);
  EXPECT_THAT([&] { Load(); }, is_refused("model.safetensors"));
  Write("config.json", R"({"model_type": )" + deep + "}");
  EXPECT_THAT([&] { Load(); }, is_refused("config.json"));
}

}  // namespace
}  // namespace phi::test
