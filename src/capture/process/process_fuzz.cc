#include "base/proc_fs.h"
#include "base/testing/fuzz.h"
#include "base/testing/memory_file.h"
#include "base/text.h"
#include "capture/process/application.h"
#include "capture/process/identity.h"
#include "symbols/code_mapping.h"
#include "symbols/kernel_symbols.h"

namespace pilotlight::fuzz {
namespace {

// Any user chooses what much of /proc says: paths, command lines, environments, names of cgroups.
void ReadProc(std::string_view text) {
  std::ignore = ParseCodeMappings(text);
  std::ignore = StatusNumber(text, "PPid");
  std::ignore = Identity::Parse(Launch::Parse(text), text).ServiceName("fallback");
  const std::string_view exe = BaseName(text.substr(0, text.find('\0')));
  const TaskFiles files(/*task=*/0);
  std::ignore = ApplicationName({exe, text, text}, FindScript(exe, text, files), files);
  for (const char* server : {"postgres", "nginx", "php-fpm"})
    std::ignore = RoleOf(server, text, "");

  const MemoryFile file(text);
  if (const auto symbols = KernelSymbols::Load(file.path(), file.path())) {
    for (const std::uint64_t offset : {0, 16, 64}) {
      std::ignore = symbols->Find(0xffffffff81000000 + offset);
    }
  }
}

}  // namespace

std::vector<Target> FuzzTargets() {
  using namespace std::string_literals;
  const std::string symbols = "ffffffff81000000 T start\nffffffff81000020 t work\t[module]\n";
  return {
      {"proc",
       ReadProc,
       {"1000-2000 r-xp 00001000 fe:00 31   /lib/a.so (deleted)\n", "Name:\ta\nPPid:\t1\n",
        "OTEL_SERVICE_NAME=a\0OTEL_RESOURCE_ATTRIBUTES=service.version=1%20,b=c\0"s,
        "0::/system.slice/docker-" + std::string(64, 'a') + ".scope\n1:cpu:/a@1.service\n",
        "python3\0-u\0-m\0app\0"s, "java\0-cp\0a\0-jar\0b.jar\0"s, "node\0--inspect\0a.js\0"s,
        "python3\0-m\0gunicorn\0--chdir=/a\0a.b:app\0"s, "postgres: 15/main: a b [local] idle",
        symbols + "module 4096 0 - Live 0xffffffff81000020\n"}},
  };
}

}  // namespace pilotlight::fuzz
