#include <gflags/gflags.h>
#include <glog/logging.h>

DEFINE_string(greeting, "", "Something to log.");

void StartOwnLogging(int* argc, char*** argv) {
  gflags::ParseCommandLineFlags(argc, argv, true);
  FLAGS_logtostderr = true;
  google::InitGoogleLogging("engine");
  LOG(INFO) << "the engine says " << FLAGS_greeting;
}
