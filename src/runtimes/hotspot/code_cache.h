#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>

#include "runtimes/hotspot/blob.h"
#include "runtimes/hotspot/instructions.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/routines.h"

namespace pilotlight::hotspot {

// What is known of one address in generated code, as a return address or as an interrupted one.
struct Site {
  std::shared_ptr<Blob> blob;
  std::shared_ptr<const ManagedFrame> frame;  // Set by CodeCache::Name.
  std::uint32_t scope = 0;
  FrameShape shape = FrameShape::kBuilt;
  bool is_call = false;         // The compiler recorded a call or a poll exactly here.
  bool enters_monitor = false;  // A thread that blocks below it is waiting for a monitor.
  bool enters_method = false;   // The interpreter may not have filled the new frame in yet.
};

// Our view of the JVM's generated code. Answers hold only if the next CacheValidator::Validate
// succeeds.
class CodeCache {
 public:
  CodeCache(const Layout& layout, const ProcessMemory& memory, CacheValidator& validator,
            Methods& methods)
      : layout_(layout), memory_(memory), validator_(validator), methods_(methods) {}

  // Null if no code is there. It and its blob last until the next Trim, though another Find of the
  // same address may give it a new blob.
  Site* Find(std::uint64_t pc, bool is_interrupted);

  // The frame for a site outside the interpreter. Null if its methods cannot be read or trusted.
  // It may call CacheValidator::Validate, so the caller must have done that first.
  std::shared_ptr<const ManagedFrame> Name(Site& site, std::uint64_t pc);

  std::size_t MemoryBytes() const { return bytes_; }
  void Trim();
  void Clear();

 private:
  std::shared_ptr<Blob> FindBlob(std::uint64_t pc);
  Site Analyze(std::shared_ptr<Blob> blob, std::uint64_t pc, bool is_interrupted);
  FrameShape ReadShape(const Blob& blob, std::uint64_t pc) const;
  std::shared_ptr<const ManagedFrame> NameStub(Blob& blob, std::uint64_t pc);
  std::shared_ptr<const ManagedFrame> NameScope(Blob& blob, std::uint32_t scope);
  std::shared_ptr<const ManagedFrame> Keep(Blob& blob, std::uint32_t key, ManagedFrame frame);

  const Layout& layout_;
  const ProcessMemory& memory_;
  CacheValidator& validator_;
  Methods& methods_;

  std::map<std::uint64_t, std::shared_ptr<Blob>> blobs_;  // By end.
  std::vector<std::shared_ptr<Blob>> displaced_;          // A walk may still be looking at them.
  std::unordered_map<std::uint64_t, Site> sites_;
  std::size_t bytes_ = 0;
  Routines codelets_;
  Routines stubs_;
};

}  // namespace pilotlight::hotspot
