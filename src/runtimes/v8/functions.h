#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "profile/names.h"
#include "runtimes/v8/heap.h"
#include "runtimes/v8/raw_frame.h"
#include "runtimes/v8/script.h"

namespace pilotlight::v8 {

struct Function {
  FunctionId id;
  std::string name;
  std::shared_ptr<const Script> script;  // Null for a builtin, whose native frame says more.
  SourceMap::Place start;                // Its file is a view of the script's.
  std::optional<std::string> positions;  // Of its bytecode, once they were needed.

  LineText LineAt(std::optional<std::uint32_t> character) const;
};

// What has been read of a process's functions. It outlasts them, and the process.
class Functions {
 public:
  Functions(Heap& heap, int pid) : heap_(heap), pid_(pid) {}

  // Null if it was not seen before, and is no longer at its address.
  std::shared_ptr<Function> Find(FunctionId id);
  // The line at an offset into its bytecode.
  LineText LineInBytecode(Function& function, std::int64_t offset);

  // These read the process as it is now.
  std::optional<FunctionId> Identify(std::uint64_t shared);
  std::optional<FunctionId> IdentifyClosure(std::uint64_t closure);
  std::optional<Object> BytecodeOf(FunctionId id);
  void ReadPositions(Function& function);

  std::size_t MemoryBytes() const { return bytes_; }
  void Clear();
  // These take long to read again, so Clear keeps them.
  std::size_t SourceMapBytes() const { return source_map_bytes_; }
  void ClearSourceMaps();

 private:
  std::optional<Object> ReadShared(FunctionId id);
  FunctionId IdOf(const Object& shared) const;
  std::optional<Function> Read(FunctionId id);
  std::shared_ptr<const Script> FindScript(const Object& script);

  using ScriptId = std::pair<std::uint64_t, std::int32_t>;

  Heap& heap_;
  int pid_;
  std::unordered_map<FunctionId, std::shared_ptr<Function>, RawFrameHash> functions_;
  std::map<ScriptId, std::shared_ptr<const Script>> scripts_;
  // By the script's number and file, which stay when it is moved.
  std::map<std::pair<std::int32_t, std::string>, std::shared_ptr<const SourceMap>> source_maps_;
  std::size_t source_map_bytes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight::v8
