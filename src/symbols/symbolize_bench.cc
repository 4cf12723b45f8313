// Names the addresses on standard input, one a line in hex, as llvm-symbolizer would.
// Each answer is a line: the address, then from the real function inwards the function, file, line
// and start line of each, all separated by tabs.

#include <fcntl.h>
#include <fmt/compile.h>

#include "base/log.h"
#include "base/text.h"
#include "symbols/worker.h"

namespace pilotlight {
namespace {

Result<> Print(std::span<const NamedAddress> answers) {
  constexpr std::size_t kBufferSize = 1 << 16;
  fmt::memory_buffer text;
  const auto flush = [&text] { return WriteAll(STDOUT_FILENO, {text.data(), text.size()}); };
  for (const auto& [address, lines] : answers) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE("0x{:x}"), address);
    for (const auto& [function, file, line, start_line] : lines) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE("\t{}\t{}\t{}\t{}"), function, file, line,
                     start_line);
    }
    text.push_back('\n');
    if (text.size() < kBufferSize) continue;
    RETURN_IF_ERROR(flush());
    text.clear();
  }
  return flush();
}

Result<> Run(const std::string& path, const std::string& cache_dir) {
  ASSIGN_OR_RETURN(const std::string input, ReadAll(STDIN_FILENO));
  std::vector<ElfAddress> addresses;
  for (std::string_view line : SplitText(input, '\n')) {
    if (line.starts_with("0x")) line.remove_prefix(2);
    addresses.push_back({ParseNumber<std::uint64_t>(line, 16).value_or(0)});
  }
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY));
  ASSIGN_OR_RETURN(const auto worker, SymbolWorker::Start({.cache_dir = cache_dir}));
  ASSIGN_OR_RETURN(const auto answers,
                   worker->Symbolize({.fd = fd.get(), .path = path}, addresses));
  RETURN_IF_ERROR(Print(answers));
  _exit(0);  // Freeing the answers would be a fifth of the time, and is no part of finding them.
}

}  // namespace
}  // namespace pilotlight

int main(int argc, char** argv) {
  pilotlight::RunWorkerIfAsked(argc, argv);
  if (argc != 2 && argc != 3) {
    pilotlight::LogError("usage: symbolize_bench BINARY [CACHE_DIR] < ADDRESSES");
    return 2;
  }
  const pilotlight::Result<> done = pilotlight::Run(argv[1], argc == 3 ? argv[2] : "");
  if (!done) pilotlight::LogError("{}", done.error().message);
  return done ? 0 : 1;
}
