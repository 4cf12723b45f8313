#include <filesystem>

#include "base/testing/fuzz.h"
#include "base/testing/memory_file.h"
#include "base/text.h"
#include "cli/usage/config_file.h"
#include "remote/scraper.h"
#include "remote/spool_directory.h"

namespace pilotlight::fuzz {
namespace {

void ReadSettings(std::string_view text) {
  const MemoryFile file(text);
  for (const ConfigLine& line : ReadConfig(file.path()).value_or(std::vector<ConfigLine>())) {
    Require(!line.name.contains('=') && !line.value.contains('\n'));
    std::ignore = ScrapeTarget::Parse(line.value);
  }
}

// Each line names a file. What the files hold is for the target `messages`.
void ReadSpool(std::string_view names) {
  constexpr int kMaxFiles = 4;
  std::string folder = std::filesystem::temp_directory_path() / "spool-XXXXXX";
  Require(mkdtemp(folder.data()) != nullptr);
  for (int count = 0; count < kMaxFiles && !names.empty(); ++count) {
    std::ofstream(fmt::format("{}/{}", folder, BaseName(TakeUntil(names, '\n'))));
  }
  auto spool = SpoolDirectory::Open(folder);
  Require(spool.has_value());
  while (!spool->entries().empty()) {
    const std::uint64_t position = spool->entries().begin()->first;
    Require(spool->Read(position).has_value());
    spool->Remove(position);
  }
  std::filesystem::remove_all(folder);
}

}  // namespace

std::vector<Target> FuzzTargets() {
  return {
      {"config", ReadSettings, {"# a\n[agent]\nscrape = \"api=http://a:1/debug/pprof/heap\"\n"}},
      {"spool", ReadSpool, {"0000000000000007-ab.batch\n000000000000000a-.names\nother"}},
  };
}

}  // namespace pilotlight::fuzz
