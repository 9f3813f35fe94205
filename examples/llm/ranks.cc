#include "ranks.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <mutex>
#include <thread>

#include "device.h"
#include "files.h"

namespace llm {
namespace {

namespace distributed = phi::distributed;
using example::CommandLine;
using Serve = std::function<void(const Rank&)>;

// The other ranks may be waiting for this one, even on their GPUs, so nothing is wound up.
[[noreturn]] void Stop(const std::string& message) {
  static std::mutex first_only;
  first_only.lock();
  std::cerr << message << '\n';
  std::_Exit(1);
}

template <typename Work>
void OrStop(const char* prefix, Work work) try {
  work();
} catch (const std::exception& error) {
  Stop(prefix + example::MessageOf(error));
}

std::array<int, 2> SocketPair() {
  std::array<int, 2> ends{};
  PADDLE_ENFORCE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "%s",
                 std::strerror(errno));
  return ends;
}

// If the other end has gone, its watcher says why.
void Send(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

// Fewer only at the end of the stream.
std::string Receive(int socket, size_t count) {
  std::string bytes(count, 0);
  size_t filled = 0;
  while (filled < count) {
    const ssize_t got = read(socket, &bytes[filled], count - filled);
    if (got == 0 || (got < 0 && errno != EINTR)) break;
    filled += std::max<ssize_t>(got, 0);
  }
  return bytes.substr(0, filled);
}

void ServeWith(distributed::CommContext& comm, phi::DeviceContext& ctx, std::vector<int> sockets,
               const char* prefix, const Serve& serve) {
  ctx.SetCommContext(&comm);
  OrStop(prefix, [&] { serve({comm.GetRank(), comm.GetSize(), ctx, sockets}); });
  for (const int socket : sockets) {
    if (comm.GetRank() == 0) shutdown(socket, SHUT_WR);
  }
}

void RunThreads(int count, const Serve& serve) {
  const auto comms = distributed::CreateThreadComms(count);
  const auto run = [&](int rank, std::vector<int> sockets) {
    phi::CPUContext ctx;
    ServeWith(*comms[rank], ctx, std::move(sockets), "llm: ", serve);
  };
  std::vector<int> sockets;
  std::vector<std::thread> threads;
  OrStop("llm: ", [&] {
    for (int rank = 1; rank < count; ++rank) {
      const auto [own, theirs] = SocketPair();
      sockets.push_back(own);
      threads.emplace_back(run, rank, std::vector{theirs});
    }
  });
  run(0, sockets);
  for (std::thread& thread : threads) thread.join();
}

// This program again, with the socket for its input and both its outputs.
pid_t Spawn(std::vector<std::string> words, int rank, int socket) {
  words.insert(words.begin(), "llm");
  words.insert(words.end(), {"--as-rank", std::to_string(rank)});
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, socket, stream);
  pid_t process = 0;
  const int error =
      posix_spawn(&process, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(socket);
  PADDLE_ENFORCE(error == 0, "rank %d could not start: %s", rank, std::strerror(error));
  return process;
}

void Watch(int rank, pid_t process, int socket) {
  std::string said;
  for (std::string more; !(more = Receive(socket, 4096)).empty();) said += more;
  int status = 0;
  waitpid(process, &status, 0);
  if (status == 0) return;
  said.erase(said.find_last_not_of('\n') + 1);
  Stop(WIFSIGNALED(status)
           ? phi::Sprintf("llm: rank %d was killed by signal %d", rank, WTERMSIG(status))
           : phi::Sprintf("llm: rank %d: %s", rank, said));
}

void LeadProcesses(const std::vector<std::string>& words, int count, phi::DeviceContext& ctx,
                   const Serve& serve) {
  const distributed::NcclUniqueId id = distributed::MakeNcclUniqueId();
  std::vector<int> sockets;
  std::vector<std::thread> watchers;
  OrStop("llm: ", [&] {
    for (int rank = 1; rank < count; ++rank) {
      const auto [own, theirs] = SocketPair();
      sockets.push_back(own);
      watchers.emplace_back(Watch, rank, Spawn(words, rank, theirs), own);
      Send(own, {id.data(), id.size()});
    }
    ServeWith(*distributed::CreateNcclComm(phi::GPUPlace(0), id, 0, count), ctx, sockets,
              "llm: ", serve);
  });
  for (std::thread& watcher : watchers) watcher.join();
}

void Follow(int rank, int count, const phi::GPUPlace& place, const Serve& serve) {
  // The socket hangs up only when rank 0 has gone.
  std::thread([] {
    pollfd socket{STDIN_FILENO, 0, 0};
    while (poll(&socket, 1, -1) <= 0) continue;
    std::_Exit(1);
  }).detach();
  OrStop("", [&] {
    distributed::NcclUniqueId id{};
    Receive(STDIN_FILENO, id.size()).copy(id.data(), id.size());
    phi::GPUContext ctx(place);
    ServeWith(*distributed::CreateNcclComm(place, id, rank, count), ctx, {STDIN_FILENO}, "", serve);
  });
}

// NCCL allows one rank on a GPU, unless they seem to be on different hosts.
void PoseAsHost(int rank) {
  setenv("NCCL_HOSTID", phi::Sprintf("rank%d", rank).c_str(), 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
  setenv("NCCL_RAS_ENABLE", "0", 1);
}

}  // namespace

bool Rank::ReadLine(std::string* line) const {
  if (number == 0) return std::cout.flush() && std::getline(std::cin, *line);
  size_t length = 0;
  if (Receive(sockets[0], sizeof(length)).copy(reinterpret_cast<char*>(&length), sizeof(length)) ==
      0)
    return false;
  *line = Receive(sockets[0], length);
  return true;
}

void Rank::PassOn(const std::string& line) const {
  if (number > 0) return;
  const size_t length = line.size();
  for (const int socket : sockets) {
    Send(socket, {reinterpret_cast<const char*>(&length), sizeof(length)});
    Send(socket, line);
  }
}

void Rank::WaitForAll() const {
  if (count == 1) return;
  phi::DenseTensor own, all;
  example::Upload(ctx, std::vector{number}, {1}, &own);
  phi::FindOp("all_gather")(ctx, {own}, {count}, {&all});
  ctx.Wait();
}

void RunRanks(const CommandLine& options, const std::vector<std::string>& words, int count,
              const Serve& serve) {
  const auto rank = static_cast<int>(options.Count("--as-rank", 0, count - 1));
  const bool shares_gpu = options.Has("--share-gpu");
  if (shares_gpu) PoseAsHost(rank);
  if (rank > 0) return Follow(rank, count, phi::GPUPlace(shares_gpu ? 0 : rank), serve);

  const std::unique_ptr<phi::DeviceContext> ctx = example::OpenDevice(options.Value("--device"));
  const bool is_on_cpu = example::AsGpu(*ctx) == nullptr;
  const int gpus = phi::backends::gpu::GetGPUDeviceCount();
  PADDLE_ENFORCE(is_on_cpu || shares_gpu || count <= gpus,
                 "%d ranks need as many GPUs, but %d can be seen; --share-gpu tries them on one",
                 count, gpus);
  if (count == 1 || options.Has("--check")) return serve({0, count, *ctx, {}});
  if (is_on_cpu) return RunThreads(count, serve);
  LeadProcesses(words, count, *ctx, serve);
}

}  // namespace llm
