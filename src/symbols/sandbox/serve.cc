// The worker's side of the conversation.

#include <sys/mman.h>
#include <sys/prctl.h>

#include <cerrno>
#include <csignal>
#include <new>

#include "base/bytes.h"
#include "base/text.h"
#include "symbols/artifact_builder.h"
#include "symbols/sandbox/channel.h"
#include "symbols/sandbox/confine.h"
#include "symbols/sandbox/spawner.h"
#include "symbols/worker.h"

namespace pilotlight::symbols {
namespace {

using Type = Message::Type;

UniqueFd AskForFile(const Channel& channel, const FileRequest& request) {
  if (!channel.Send(Type::kNeedFile, static_cast<char>(request.kind) + request.name)) return {};
  Result<Message> answer = channel.Receive();
  return answer ? std::move(answer->fd) : UniqueFd();
}

Result<> Deliver(const Channel& channel, std::string_view artifact) {
  const UniqueFd memory(memfd_create("pilotlight-symbols", MFD_ALLOW_SEALING));
  if (!memory) return FailErrno(errno, "cannot create a memory file");
  RETURN_IF_ERROR(WriteAll(memory.get(), artifact));
  return channel.Send(Type::kBuilt, "", memory.get());
}

// Returns only with an error, which may be that the client has hung up.
Result<> Serve(const Channel& channel) {
  ASSIGN_OR_RETURN(Message start, channel.Receive());
  const auto limits = ByteReader(start.body).Fixed<Limits>();
  RETURN_IF_ERROR(Confine(limits));
  try {
    LimitCpuTime(limits.cpu_time);
    ASSIGN_OR_RETURN(auto file, ElfFile::Open(std::move(start.fd)));
    ArtifactBuilder builder(
        std::move(file), [&](const FileRequest& request) { return AskForFile(channel, request); });
    for (;;) {
      ASSIGN_OR_RETURN(const Message order, channel.Receive());
      LimitCpuTime(limits.cpu_time);
      errno = 0;
      const std::string artifact = builder.Build(ByteReader(order.body).Fixed<ArtifactId>());
      // C libraries skip what they have no memory for, and such a result must not be cached.
      if (errno == ENOMEM) throw std::bad_alloc();
      RETURN_IF_ERROR(Deliver(channel, artifact));
    }
  } catch (const std::bad_alloc&) {
    return Fail(ErrorCode::kTooLarge, "reading it takes over {} of memory",
                FormatBytes(limits.memory_bytes));
  }
}

[[noreturn]] void RunWorker() {
  // Should the parent have died already, the closed channel ends us instead.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "pilotlight-sym");
  const Channel channel{UniqueFd(kWorkerChannelFd)};
  const Error error = Serve(channel).error();
  // Closing with an order unread would reset the connection, and lose the reason.
  if (channel.Send(Type::kFailed, static_cast<char>(error.code) + error.message)) {
    while (channel.Receive()) {
    }
  }
  _exit(EXIT_FAILURE);
}

}  // namespace
}  // namespace pilotlight::symbols

void pilotlight::RunWorkerIfAsked(int argc, char** argv) {
  const std::string_view role = argc == 2 ? argv[1] : "";
  if (role == symbols::kForkServerArgument) symbols::ServeForks();
  if (role == symbols::kForkServerArgument || role == symbols::kWorkerArgument)
    symbols::RunWorker();
}
