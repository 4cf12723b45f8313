// As much of `pilotlight` as the guest's script uses, on the capture library alone:
//   record -o FILE [-t TYPE,...] [-F HZ] [--unwind user] [--no-bpf] [--overhead-budget SHARE]
//          -- COMMAND...
//   export FILE -t TYPE --where SELECTOR --format folded -o -
// FILE holds the encoded batches and names.

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>

#include "base/bytes.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/capture.h"
#include "profile/batch_codec.h"
#include "profile/memory_store.h"
#include "query/querier.h"
#include "symbols/worker.h"

namespace pilotlight {
namespace {

struct Arguments {
  std::string file;
  std::map<std::string, std::string> flags;
  char** command = nullptr;
};

Arguments ParseArguments(char** word) {
  Arguments arguments;
  while (*word != nullptr && arguments.command == nullptr) {
    const std::string flag = *word++;
    if (flag == "--") {
      arguments.command = word;
    } else if (!flag.starts_with('-')) {
      arguments.file = flag;
    } else {
      arguments.flags[flag] = flag == "--no-bpf" || *word == nullptr ? "" : *word++;
    }
  }
  return arguments;
}

class EncodingSink final : public Sink {
 public:
  Result<> Write(const Batch& batch) override { return Add(EncodeBatch(batch)); }
  Result<> AddNames(const Names& names) override { return Add(EncodeNames(names)); }
  const std::string& bytes() const { return writer_.bytes(); }

 private:
  Result<> Add(std::string_view message) {
    const std::lock_guard lock(mutex_);
    writer_.String(message);
    return {};
  }

  std::mutex mutex_;
  ByteWriter writer_;
};

// The child stops itself before exec, and goes on at SIGCONT.
int StartStopped(char** command) {
  const int child = fork();
  if (child == 0) {
    raise(SIGSTOP);
    _exit(execvp(command[0], command));
  }
  waitpid(child, nullptr, WUNTRACED);
  return child;
}

CaptureOptions OptionsFor(Arguments& arguments, int child) {
  CaptureOptions options{.target = {Target::Kind::kCommand, {child}}};
  for (const std::string_view type : SplitText(arguments.flags["-t"], ',')) {
    options.all_types |= type == "all";
    if (type != "all") options.types.emplace_back(type);
  }
  options.frequency = ParseNumber<int>(arguments.flags["-F"]).value_or(options.frequency);
  if (arguments.flags["--unwind"] == "user") options.unwind = UnwindMode::kUser;
  options.allow_bpf = !arguments.flags.contains("--no-bpf");
  if (const auto budget = ParseShare(arguments.flags["--overhead-budget"])) {
    options.overhead_budget = *budget;
  }
  options.count_events = true;
  options.cache_dir = DefaultCacheDir();
  return options;
}

Result<> Record(Arguments& arguments) {
  const int child = StartStopped(arguments.command);
  const UniqueFd exited(syscall(SYS_pidfd_open, child, 0));
  EncodingSink sink;
  const auto capture = Capture::Start(OptionsFor(arguments, child), sink);
  kill(child, capture ? SIGCONT : SIGKILL);
  if (!capture) return Fail(capture.error());
  RETURN_IF_ERROR((*capture)->Run(std::array{exited.get()}, std::nullopt));
  RETURN_IF_ERROR((*capture)->Finish());
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) return Fail("the command failed");
  ASSIGN_OR_RETURN(const UniqueFd file,
                   OpenFile(arguments.flags["-o"], O_WRONLY | O_CREAT | O_TRUNC));
  return WriteAll(file.get(), sink.bytes());
}

Result<> Replay(std::string_view bytes, Sink& sink) {
  for (ByteReader reader(bytes); !reader.rest().empty();) {
    if (const std::string_view message = reader.String(); IsEncodedNames(message)) {
      ASSIGN_OR_RETURN(const Names names, DecodeNames(message));
      RETURN_IF_ERROR(sink.AddNames(names));
    } else {
      ASSIGN_OR_RETURN(const Batch batch, DecodeBatch(message));
      RETURN_IF_ERROR(sink.Write(batch));
    }
  }
  return {};
}

std::string Folded(const Dictionary& dictionary, Stack stack) {
  std::vector<std::string> names;
  if (stack.cut != Cut::kWhole) names.push_back(fmt::format("[cut: {}]", CutReason(stack.cut)));
  for (const FrameId id : stack.frames) {
    const Frame frame = dictionary[id];
    if (frame.lines.empty()) names.push_back(UnnamedFrameText(dictionary, frame));
    for (const Line& line : frame.lines) {
      const char* suffix = frame.kind == FrameKind::kKernel ? "_[k]" : line.inlined ? "_[i]" : "";
      names.push_back(fmt::format("{}{}", dictionary[line.function], suffix));
    }
  }
  return names.empty() ? "[no stack]" : JoinText(names, ";");
}

Result<> Export(Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(arguments.file));
  MemoryStore store;
  RETURN_IF_ERROR(Replay(bytes, store));
  Selection selection;
  selection.type = arguments.flags["-t"];
  ASSIGN_OR_RETURN(selection.selector, Selector::Parse(arguments.flags["--where"]));
  ASSIGN_OR_RETURN(Querier querier, Querier::Open(store));
  ASSIGN_OR_RETURN(const Profile profile, querier.Merge(selection));
  for (const Profile::Row& row : profile.rows) {
    fmt::print("{} {}\n", Folded(profile.dictionary, profile.dictionary[row.stack]),
               static_cast<std::int64_t>(row.value.sum));
  }
  return {};
}

}  // namespace
}  // namespace pilotlight

int main(int argc, char** argv) {
  using namespace pilotlight;
  RunWorkerIfAsked(argc, argv);
  if (argc < 3) return 2;
  Arguments arguments = ParseArguments(argv + 2);
  const Result<> outcome = arguments.command != nullptr ? Record(arguments) : Export(arguments);
  if (!outcome) LogError("{}", outcome.error().message);
  return outcome ? 0 : 1;
}
