#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/result.h"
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

  std::string file_id;  // In hex: the GNU build id, else a hash of the content.
  Machine machine = kHostMachine;
  std::vector<Segment> segments;
  std::string revision;  // The commit it was built from, where it says: Go's vcs.revision.
  bool is_go = false;
  UnwindTable table;  // A view of `table_bytes`.
  MappedFile table_bytes;
};

struct WorkerOptions {
  // Keeps tables and name indexes between runs, within a size cap. Empty for none.
  std::string cache_dir;
};

// Reads binaries in a sandboxed, low-priority child process, under limits of time and memory: a
// hostile or corrupt file costs only its own answer, and the child is started again. Calls block.
// Safe to call from several threads; LoadImage never waits for another thread's Symbolize.
class SymbolWorker {
 public:
  // The child is this executable again, whose main() must begin with RunWorkerIfAsked. It ends
  // when this process does.
  static Result<std::unique_ptr<SymbolWorker>> Start(const WorkerOptions& options);
  virtual ~SymbolWorker() = default;

  virtual Result<Image> LoadImage(const BinaryFile& file) = 0;

  // One answer per address, in order. An address that no function covers gets no lines.
  virtual Result<std::vector<NamedAddress>> Symbolize(const BinaryFile& file,
                                                      std::span<const ElfAddress> addresses) = 0;

  // The child's CPU time so far, restarts included, and its resident memory now.
  struct Usage {
    std::int64_t cpu_nanos = 0;
    std::uint64_t resident_bytes = 0;
  };
  virtual Usage usage() const = 0;
};

// Becomes the worker, and never returns, if SymbolWorker::Start started this process.
void RunWorkerIfAsked(int argc, char** argv);

}  // namespace pilotlight
