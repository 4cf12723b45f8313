#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/monotonic.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/maglev.h"
#include "runtimes/v8/positions.h"

namespace pilotlight::v8 {

// One piece of machine code that V8 has compiled.
struct Code {
  enum class Tier { kOther, kBaseline, kMaglev, kTurbofan };

  // Code at the same address with another header is other code.
  struct Header {
    std::uint64_t start = 0;
    std::uint32_t size = 0;
    std::uint32_t metadata_size = 0;
    Tier tier = Tier::kOther;
    std::uint64_t data = 0;  // See Layout::code, as for the next.
    std::uint64_t table = 0;

    bool operator==(const Header&) const = default;
    bool Contains(std::uint64_t address) const { return address - start < size; }
  };

  struct Inlining {
    SourcePosition call;
    std::shared_ptr<Function> function;
    std::int32_t literal = 0;
  };

  Header header;
  Instant first_seen;
  std::shared_ptr<Function> function;  // Baseline code does not say, until Codes::IsOf finds out.
  std::string table;
  std::string bytecode;  // Of baseline code.
  std::vector<Inlining> inlinings;
  MaglevPoints points;
  bool is_nameless = false;  // It cannot be given up, so it has no data at all.
};

// Finds the code at an address. A closure does not tell: it may have got newer code since the call,
// and code that was entered in the middle of a loop is never its own.
class Codes {
 public:
  Codes(Heap& heap, Functions& functions) : heap_(heap), functions_(functions) {}

  // What is there now, or if nothing can be read any more, what was there last. It starts at
  // `lowest` or above. The pointer is good until the next Find.
  Code* Find(std::uint64_t address, std::uint64_t lowest);
  // Without a look at the process.
  const Code* LastSeen(std::uint64_t address) const;

  bool IsOf(Code& code, FunctionId id);
  // As in ManagedFrame. `code.function` is not null.
  std::vector<LineText> LinesAt(const Code& code, std::uint64_t address);

  std::size_t MemoryBytes() const { return bytes_; }
  void Clear();

 private:
  std::optional<Code::Header> ReadHeader(std::uint64_t start, std::uint64_t code_object);
  std::optional<Code::Header> Search(std::uint64_t address, std::uint64_t lowest);
  bool HasSameFunction(const Code& code);
  bool HasBytecodeOf(const Code& code, FunctionId id);
  bool ReadBaseline(Code& code);
  bool ReadOptimized(Code& code);
  bool ReadMaglev(Code& code);
  std::vector<LineText> MaglevLines(const Code& code, std::uint64_t offset);
  Code* Add(const Code::Header& header);

  Heap& heap_;
  Functions& functions_;
  std::map<std::uint64_t, Code> by_start_;
  std::uint64_t stream_map_ = 0;  // The map of every InstructionStream, once one was seen.
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight::v8
