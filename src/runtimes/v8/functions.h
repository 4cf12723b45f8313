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
  std::uint32_t start_line = 0;
  std::optional<std::string> positions;  // Of its bytecode, once they were needed.

  LineText LineAt(std::optional<std::uint32_t> character) const;
};

// What has been read of a process's functions. It outlasts them, and the process.
class Functions {
 public:
  explicit Functions(Heap& heap) : heap_(heap) {}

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

 private:
  std::optional<Object> ReadShared(FunctionId id);
  FunctionId IdOf(const Object& shared) const;
  std::optional<Function> Read(FunctionId id);
  std::shared_ptr<const Script> FindScript(const Object& script);

  Heap& heap_;
  std::unordered_map<FunctionId, std::shared_ptr<Function>, RawFrameHash> functions_;
  std::map<std::pair<std::uint64_t, std::int32_t>, std::shared_ptr<const Script>> scripts_;
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight::v8
