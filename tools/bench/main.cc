#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iostream>

#include "tools/bench/host_cost.h"
#include "tools/bench/timing.h"

namespace phi::bench {

std::vector<Case>& AllCases() {
  static std::vector<Case> cases;
  return cases;
}

namespace {

constexpr const char* kUsage = R"(usage: phi_bench [--list] [--host-cost] [--json FILE] [FILTER...]

Checks and times the GPU kernels. It runs the cases whose names contain any FILTER, or all of them.
  --list       print the names of those cases, and run nothing
  --host-cost  measure the host time of a call through a handle instead
  --json FILE  also write the results to FILE
)";

// A case that takes less is also timed behind an ordinary kernel.
constexpr double kShortMicroseconds = 10;

struct Options {
  std::vector<std::string> filters;
  std::string json_path;
  bool list = false;
  bool host_cost = false;
  bool help = false;
};

Options ParseOptions(const std::vector<std::string>& words) {
  Options options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--help" || *word == "-h") {
      options.help = true;
    } else if (*word == "--list") {
      options.list = true;
    } else if (*word == "--host-cost") {
      options.host_cost = true;
    } else if (*word == "--json") {
      PADDLE_ENFORCE(++word != words.end(), "--json needs a file name");
      options.json_path = *word;
    } else {
      PADDLE_ENFORCE(word->rfind('-', 0) != 0, "unknown option %s; see --help", *word);
      options.filters.push_back(*word);
    }
  }
  return options;
}

std::vector<Case> SelectCases(const std::vector<std::string>& filters) {
  std::vector<Case> selected;
  for (const Case& candidate : AllCases()) {
    const auto matches = [&](const std::string& filter) {
      return candidate.name.find(filter) != std::string::npos;
    };
    if (filters.empty() || std::any_of(filters.begin(), filters.end(), matches)) {
      selected.push_back(candidate);
    }
  }
  PADDLE_ENFORCE(!selected.empty(), "no case matches %s; --list shows them all",
                 JoinWithCommas(filters));
  return selected;
}

void WriteFile(const std::string& path, const std::string& text, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  file << text << std::flush;
  PADDLE_ENFORCE(file.good(), "cannot write %s: %s", path, strerror(errno));
}

void Measure(const std::vector<Case>& cases, const std::string& json_path) {
  const GPUContext ctx;
  // Finds a bad path before the long run, and leaves earlier results until there are new ones.
  if (!json_path.empty()) WriteFile(json_path, "", std::ios::app);
  const double copy_speed = CopyGigabytesPerSecond(ctx);
  std::cout << Sprintf("%s; a copy runs at %.0f GB/s\n\n%-54s %9s %7s %8s %9s\n",
                       ctx.properties().name, copy_speed, "case", "us", "GB/s", "of copy",
                       "us added");

  std::vector<std::string> records;
  for (const Case& next : cases) {
    const int copies = CopiesFor(next.bytes);
    std::cout << Sprintf("%-54s ", next.name) << std::flush;
    ctx.GetGenerator()->SetCurrentSeed(1);  // a case has the same inputs, whatever ran before it
    const std::unique_ptr<Workload> workload = next.make(ctx, copies);
    const double microseconds = Microseconds(ctx, workload.get(), copies);
    const double speed = 1e-3 * static_cast<double>(next.bytes) / microseconds;
    std::cout << Sprintf("%9.2f %7.0f %7.0f%%", microseconds, speed, 100 * speed / copy_speed);
    std::string record = Sprintf(
        R"("name": "%s", "bytes": %d, "microseconds": %.3f, "gb_per_second": %.1f, "share_of_copy": %.4f)",
        next.name, next.bytes, microseconds, speed, speed / copy_speed);
    if (microseconds < kShortMicroseconds) {
      const double added = AddedMicroseconds(ctx, workload.get(), copies);
      std::cout << Sprintf(" %9.2f", added);
      record += Sprintf(R"(, "added_microseconds": %.3f)", added);
    }
    std::cout << '\n';
    records.push_back("\n  {" + record + "}");
  }

  if (json_path.empty()) return;
  WriteFile(json_path,
            Sprintf("{\"device\": \"%s\", \"copy_gb_per_second\": %.1f, \"cases\": [%s\n]}\n",
                    ctx.properties().name, copy_speed, JoinWithCommas(records)),
            std::ios::trunc);
}

void MeasureHost(const std::string& json_path) {
  const HostCost cost = MeasureHostCost(GPUContext());
  std::cout << Sprintf(
      "A bare launch takes %.2f us. A C++ handle adds %.2f us, and a C one %.2f us.\n",
      cost.bare_launch, cost.cpp_handle - cost.bare_launch, cost.c_handle - cost.bare_launch);
  if (json_path.empty()) return;
  WriteFile(json_path,
            Sprintf("{\"bare_launch\": %.3f, \"cpp_handle\": %.3f, \"c_handle\": %.3f}\n",
                    cost.bare_launch, cost.cpp_handle, cost.c_handle),
            std::ios::trunc);
}

void Main(const Options& options) {
  if (options.help) {
    std::cout << kUsage;
  } else if (options.host_cost) {
    MeasureHost(options.json_path);
  } else if (options.list) {
    for (const Case& listed : SelectCases(options.filters)) std::cout << listed.name << '\n';
  } else {
    Measure(SelectCases(options.filters), options.json_path);
  }
}

}  // namespace
}  // namespace phi::bench

int main(int argc, char** argv) try {
  phi::bench::Main(phi::bench::ParseOptions({argv + 1, argv + argc}));
  return 0;
} catch (const std::exception& error) {
  const auto* ours = dynamic_cast<const phi::EnforceNotMet*>(&error);
  fprintf(stderr, "phi_bench: %s\n", ours ? ours->message().c_str() : error.what());
  return 1;
}
