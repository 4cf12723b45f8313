#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/result.h"
#include "base/time.h"
#include "profile/names.h"
#include "unwind/address.h"
#include "unwind/table.h"

namespace pilotlight {

// A binary that the caller has opened. The descriptors are borrowed for the call.
struct BinaryFile {
  int fd = -1;
  // The root directory of the process that maps it, where its debug files are looked for before
  // our own root. Negative for our own root alone.
  int root_fd = -1;
  std::string path;  // Within that root.
};

// What unwinding and labelling need to know of a binary.
struct Image {
  struct Segment {  // An executable PT_LOAD.
    FileOffset offset;
    ElfAddress address;
    std::uint64_t size = 0;
  };

  struct RuntimeSymbol {
    ElfAddress address;
    std::uint64_t size = 0;
  };
  using RuntimeSymbols = std::map<std::string, RuntimeSymbol, std::less<>>;

  // What the file itself can name.
  enum class Detail : std::uint8_t { kExports, kSymbols, kLines };

  std::string file_id;  // In hex: the GNU build id, else a hash of the content.
  Machine machine = kHostMachine;
  std::vector<Segment> segments;
  std::string revision;  // The commit it was built from, where it says: Go's vcs.revision.
  bool is_go = false;
  bool has_build_id = false;
  bool has_code = true;  // A separate debug file has none.
  Detail detail = Detail::kExports;
  RuntimeSymbols runtime_symbols;  // See runtime_symbols.h.
  UnwindTable table;               // A view of `table_bytes`.
  MappedFile table_bytes;
};

struct Symbolization {
  std::vector<NamedAddress> addresses;
  bool is_final = true;  // Else a transient failure has left some without lines.
};

struct WorkerOptions {
  // Keeps tables and name indexes between runs, within a size cap. Empty for none.
  std::string cache_dir;
  std::uint64_t cache_bytes = std::uint64_t{512} << 20;
  // Directories that `symbols add` keeps files in: see added_files.h.
  std::vector<std::string> added_dirs;
  // A file that needs more for one step loses that step's names. The memory is for all children.
  Duration cpu_limit = 60s;
  std::uint64_t memory_limit = std::uint64_t{1} << 30;
  std::uint64_t min_table_memory = 0;  // LoadImage may use this much, whatever the limit.
  int niceness = 5;                    // Added to ours.
};

// /var/cache/pilotlight for root, else XDG's. PILOTLIGHT_CACHE_DIR overrides it, and turns the
// cache off if it is empty.
std::string DefaultCacheDir();

// Whether a worker failed through no fault of the binary, so that the call is worth repeating. That
// is cheap: the worker backs off by itself.
inline bool IsTransient(const Error& error) {
  return error.code != ErrorCode::kBadData && error.code != ErrorCode::kTooLarge;
}

// Reads binaries in sandboxed, low-priority child processes, under limits of time and memory: a
// hostile or corrupt file costs only its own answer. A child lives no longer than the call that
// needs it, so the caller must not reap children other than its own. Calls block.
// Safe to call from several threads. Two children run at once while each fits in half of the memory
// limit, and else one waits for the other.
class SymbolWorker {
 public:
  // A child is this executable again, whose main() must begin with RunWorkerIfAsked.
  static Result<std::unique_ptr<SymbolWorker>> Start(const WorkerOptions& options);
  virtual ~SymbolWorker() = default;

  virtual Result<Image> LoadImage(const BinaryFile& file) = 0;

  // One answer per address, in order. An address that no function covers gets no lines, unless it
  // lies in a variable: then it gets that name, with "+0x40" if the variable is over 64 bytes long.
  Result<std::vector<NamedAddress>> Symbolize(const BinaryFile& file,
                                              std::span<const ElfAddress> addresses) {
    ASSIGN_OR_RETURN(Symbolization answer, TrySymbolize(file, addresses));
    return std::move(answer.addresses);
  }
  // The same, for a caller that keeps the answers.
  virtual Result<Symbolization> TrySymbolize(const BinaryFile& file,
                                             std::span<const ElfAddress> addresses) = 0;

  struct Usage {
    std::int64_t cpu_nanos = 0;  // Of the children that have ended.
  };
  virtual Usage usage() const = 0;
};

// Becomes the worker, and never returns, if a SymbolWorker started this process.
void RunWorkerIfAsked(int argc, char** argv);

}  // namespace pilotlight
