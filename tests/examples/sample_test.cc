#include <unistd.h>

#include <cmath>
#include <fstream>

#include "examples/sample/npy.h"
#include "examples/sample/probabilities.h"
#include "tests/support/damage.h"
#include "tests/support/errors.h"
#include "tests/support/process.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::HasSubstr;

std::string Npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& fortran_order = "False", char version = 1) {
  const std::string header = Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }   \n",
                                     descr, fortran_order, shape);
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return std::string("\x93NUMPY") + version + '\0' + length + header + data;
}

std::string Elements(const std::vector<double>& values, DataType dtype = DataType::FLOAT32) {
  return BytesOf(HostTensor(dtype, {static_cast<int64_t>(values.size())}, values));
}

class SampleFile : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }

  const std::string& Write(const std::string& contents) const {
    std::ofstream(path_, std::ios::binary) << contents;
    return path_;
  }
  DenseTensor Load(const std::string& contents) const {
    return sample::LoadProbabilities(Write(contents)).x;
  }

 private:
  std::string path_ = Sprintf("%smy file %d.npy", testing::TempDir(), getpid());
};

TEST_F(SampleFile, LoadsOrIsRefusedByNameWhateverItsDamage) {
  const std::string data = Elements({0.5, 0.5, 0.5, 0.5});
  int loaded = 0;
  for (uint32_t seed = 0; seed < 6000; ++seed) {
    const std::string good = Npy("'<f4'", "(2, 1, 2)", data, seed % 2 == 0 ? "True" : "False");
    std::string file = Damaged(good, good.size(), seed);
    // Mostly the header's stated length keeps up with it, so that the damage inside is reached.
    if (seed % 5 > 0 && file.size() > 8)
      file[8] = static_cast<char>(good[8] + file.size() - good.size());
    try {
      ASSERT_LE(Load(file).numel(), 8) << seed;
      ++loaded;
    } catch (const EnforceNotMet& error) {
      ASSERT_THAT(error.message(), testing::StartsWith("cannot use ")) << seed;
    }
  }
  EXPECT_GT(loaded, 0);
}

TEST_F(SampleFile, EveryWayThatNumpySavesFloatsReadsAlike) {
  const std::vector<double> rows = {0.25, 0.75, 0, 0.5, 0.125, 0.375};
  std::string big_endian = Elements({0.375, 0.125, 0.5, 0, 0.75, 0.25});
  std::reverse(big_endian.begin(), big_endian.end());
  for (const std::string& file : {
           Npy("'<f4'", "(2, 3)", Elements(rows)),
           Npy("'<f2'", "(2, 3)", Elements(rows, DataType::FLOAT16)),
           Npy("'<f8'", "(2, 3)", Elements(rows, DataType::FLOAT64)),
           Npy("'>f4'", "(2, 3)", big_endian),
           Npy("'<f4'", "(2, 3)", Elements({0.25, 0.5, 0.75, 0.125, 0, 0.375}), "True"),
           Npy("'<f4'", "(2, 1, 3)", Elements(rows), "False", 2),
           Npy("\"<f4\"", "(2L,3L)", Elements(rows), "False", 3),
       }) {
    const DenseTensor x = Load(file);
    EXPECT_EQ(x.dims(), DDim({2, 3}));
    EXPECT_EQ(AsDoubles(x), rows);
  }
  EXPECT_EQ(Load(Npy("'<f4'", "(2,)", Elements({0.5, 0.5}))).dims(), DDim({1, 2}));
}

TEST_F(SampleFile, WhatCannotBeUsedIsNamed) {
  const std::string half = Elements({0.5, 0.5});
  EXPECT_REFUSED(sample::LoadProbabilities("/no/such.npy"), "/no/such.npy", "No such file");
  EXPECT_REFUSED(sample::LoadProbabilities("/"), "folder");
  for (const auto& file_and_cause : std::vector<std::pair<std::string, const char*>>{
           {"", "empty"},
           {"0.5,0.5\n", "not a .npy file"},
           {"PK\3\4 and so on", "numpy.savez"},
           {"\x80\4 and so on", "pickle"},
           {Npy("'<f4'", "(2,)", half, "False", 9), "version is 9"},
           {Npy("'<f4'", "(2,)", half).substr(0, 20), "inside its header"},
           {Npy("'<f4'", "(two,)", half), "damaged"},
           {Npy("'<f4'", "(1000000000000,)", half), "cut short"},
           {Npy("'<f4'", "(2,)", half + half), "one array per file"},
           {Npy("'<i4'", "(2,)", half), "'i4'"},
           {Npy("'|O'", "(2,)", half), "Python objects"},
           {Npy("'<V2'", "(4,)", half), "bfloat16"},
           {Npy("[('a', '<f4')]", "(2,)", half), "records"},
           {Npy("'<f4'", "(0, 2)", ""), "[0, 2]"},
           {Npy("'<f4'", "(2, 1)", half), "transpose"},
           {Npy("'<f4'", "(2,)", Elements({3, -2})), "softmax"},
           {Npy("'<f4'", "(2,)", Elements({40, 60})), "row 0 sums to 100"},
       }) {
    EXPECT_REFUSED(Load(file_and_cause.first), file_and_cause.second);
  }
}

TEST_F(SampleFile, TheProgramReportsABadRowAndSamplesTheOthers) {
  const Finished run = RunBuilt(
      "sample", "'" + Write(Npy("'<f4'", "(3, 2)", Elements({0, 1, NAN, NAN, 1, 0}))) + "'");
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.output, HasSubstr("row 0:\n  1  1  1"));
  EXPECT_THAT(run.output, HasSubstr("row 1:\n  nothing to choose"));
  EXPECT_THAT(run.output, HasSubstr("row 2:\n  0  0  0"));
}

TEST(SampleProgram, PrintsTokensAsTextWithTheDeviceAndTheTime) {
  const Finished run = RunBuilt("sample");
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_THAT(run.output,
              HasSubstr(backends::gpu::GetGPUDeviceCount() > 0 ? "Device: GPU" : "Device: CPU"));
  // The program is not seeded. These two words are the whole nucleus, with 0.895 and 0.060.
  EXPECT_THAT(run.output,
              testing::ContainsRegex("the United \\.{3}\n(  \" (States|Nations)\"){8}\n"));
  EXPECT_THAT(run.output, HasSubstr("us per call"));
}

}  // namespace
}  // namespace phi::test
