#include "symbols/testing/binary_fixture.h"

#include <fcntl.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace pilotlight::symbols {
namespace {

std::uint64_t TakeHex(std::string_view& text, char separator) {
  return ParseNumber<std::uint64_t>(Trim(TakeUntil(text, separator)), 16).value_or(0);
}

}  // namespace

std::string SystemLibrary(std::string_view name) {
  return fmt::format("/usr/lib/{}-linux-gnu/{}",
                     kHostMachine == Machine::kX86 ? "x86_64" : "aarch64", name);
}

std::string BinaryFixture::Shell(const std::string& command) const {
  const std::string script = fmt::format(
      "set -e; PROGRAMS=$PWD/src/symbols/testing/programs; cd '{}'; {}", dir_.path(), command);
  FILE* pipe = popen(script.c_str(), "re");
  const Result<std::string> output = ReadAll(fileno(pipe));
  if (pclose(pipe) != 0) throw std::runtime_error("failed: " + command);
  return Must(output);
}

AddressRange BinaryFixture::SymbolRange(const std::string& file, const std::string& symbol) const {
  const std::string line =
      Shell(fmt::format("nm -S {} | grep -F ' {}' | grep ' {}$'", file, symbol, symbol));
  std::string_view rest = line;
  const std::uint64_t start = TakeHex(rest, ' ');
  return {start, start + (rest[1] == ' ' ? 0 : TakeHex(rest, ' '))};
}

std::vector<std::uint64_t> BinaryFixture::InstructionAddresses(const std::string& file,
                                                               const std::string& section) const {
  const std::string listing =
      Shell(fmt::format("objdump -d -j {} --no-show-raw-insn {} | grep '^ .*:' | grep -Ev "
                        "'nop|int3|xchg +%ax|add +%[a-d][lh],'",
                        section, file));
  std::vector<std::uint64_t> addresses;
  for (std::string_view line : SplitText(listing, '\n')) addresses.push_back(TakeHex(line, ':'));
  return addresses;
}

Result<Image> BinaryFixture::Load(const std::string& file) {
  const UniqueFd fd = Must(OpenFile(PathOf(file), O_RDONLY));
  const auto worker = Must(SymbolWorker::Start(options_));
  Result<Image> image = worker->LoadImage({.fd = fd.get(), .path = PathOf(file)});
  ran_worker_ = worker->usage().cpu_nanos > 0;
  return image;
}

Result<std::vector<NamedAddress>> BinaryFixture::Symbolize(
    const std::string& file, const std::vector<std::uint64_t>& addresses) {
  const UniqueFd fd = Must(OpenFile(PathOf(file), O_RDONLY));
  std::vector<ElfAddress> typed;
  typed.reserve(addresses.size());
  for (const std::uint64_t address : addresses) typed.push_back({address});
  const auto worker = Must(SymbolWorker::Start(options_));
  auto named =
      worker->Symbolize({fd.get(), root_fd_, root_fd_ < 0 ? PathOf(file) : "/" + file}, typed);
  ran_worker_ = worker->usage().cpu_nanos > 0;
  return named;
}

std::vector<std::string> BinaryFixture::ChainsIn(const std::string& file, AddressRange range) {
  std::vector<std::uint64_t> addresses(range.size());
  std::iota(addresses.begin(), addresses.end(), range.start);
  std::vector<std::string> chains;
  for (const NamedAddress& named : Must(Symbolize(file, addresses))) {
    std::string chain;
    for (const LineText& line : named.lines) {
      chain += fmt::format("{}{}:{}", chain.empty() ? "" : " > ", line.function, line.line);
    }
    if (std::ranges::find(chains, chain) == chains.end()) chains.push_back(chain);
  }
  return chains;
}

std::string BinaryFixture::NameAt(const std::string& file, std::uint64_t address) {
  const std::vector<LineText> lines = Must(Symbolize(file, {address})).front().lines;
  return lines.empty() ? "" : lines.front().function;
}

}  // namespace pilotlight::symbols
