#include "runtimes/hotspot/code_cache.h"

#include "base/text.h"
#include "runtimes/hotspot/nearest_scope.h"
#include "runtimes/hotspot/scopes.h"
#include "runtimes/runtime.h"

namespace pilotlight::hotspot {
namespace {

constexpr std::size_t kBudget = 6 << 20;
constexpr std::size_t kMaxBytes = 4 * kBudget;  // Whatever one stack asks for.
constexpr std::size_t kSiteBytes = sizeof(Site) + 32;
constexpr std::string_view kStubLibrary = "[java stubs]";

// The names differ between the compilers and between versions.
bool StubEntersMonitor(std::string_view name) {
  return name.contains("monitorenter") || name.contains("complete_monitor_locking");
}

bool CodeletEntersMonitor(std::string_view name) {
  return name == "monitorenter" || name.contains("zerolocals_synchronized");
}

}  // namespace

Site* CodeCache::Find(std::uint64_t pc, bool is_interrupted) {
  if (layout_.HeapOf(pc) == nullptr) return nullptr;
  const std::uint64_t key = pc << 1 | (is_interrupted ? 1 : 0);
  const auto known = sites_.find(key);
  if (known != sites_.end() && !known->second.blob->is_stale) {
    validator_.Use(known->second.blob);
    return &known->second;
  }
  std::shared_ptr<Blob> blob = FindBlob(pc);
  if (!blob) return nullptr;
  blob->bytes += kSiteBytes;
  bytes_ += kSiteBytes;
  return &(sites_[key] = Analyze(std::move(blob), pc, is_interrupted));
}

std::shared_ptr<Blob> CodeCache::FindBlob(std::uint64_t pc) {
  const auto known = blobs_.upper_bound(pc);
  if (known != blobs_.end() && known->second->start <= pc && !known->second->is_stale) {
    validator_.Use(known->second);
    return known->second;
  }
  std::shared_ptr<Blob> blob = bytes_ <= kMaxBytes ? ReadBlob(layout_, memory_, pc) : nullptr;
  if (!blob) return nullptr;
  Instant displaced;
  for (auto old = blobs_.upper_bound(blob->start);
       old != blobs_.end() && old->second->start < blob->end; old = blobs_.erase(old)) {
    old->second->is_stale = true;
    displaced = std::max(displaced, old->second->validated);
    displaced_.push_back(old->second);
  }
  validator_.Admit(*blob, displaced);
  if (blob->kind == Blob::Kind::kInterpreter && codelets_.empty()) {
    codelets_ = Routines::OfInterpreter(layout_, memory_);
  }
  // Stubs are generated in several rounds, each into a blob of its own.
  if (blob->name.starts_with("StubRoutines")) {
    if (Routines stubs = Routines::OfStubs(layout_, memory_); !stubs.empty()) {
      stubs_ = std::move(stubs);
    }
  }
  bytes_ += blob->bytes;
  return blobs_[blob->end] = blob;
}

Site CodeCache::Analyze(std::shared_ptr<Blob> blob, std::uint64_t pc, bool is_interrupted) {
  Site site;
  if (blob->kind == Blob::Kind::kInterpreter) {
    const Routine* codelet = codelets_.Find(pc);
    site.enters_monitor = codelet != nullptr && CodeletEntersMonitor(codelet->name);
    site.enters_method = codelet != nullptr && EntersMethod(*codelet);
    if (site.enters_method && pc < codelet->frame_from) {
      site.shape = pc + 3 == codelet->frame_from ? FrameShape::kPushed : FrameShape::kAbsent;
    }
  } else {
    site.enters_monitor = StubEntersMonitor(blob->name);
    if (is_interrupted) site.shape = ReadShape(*blob, pc);
    const Blob::PcDesc* desc = blob->PcDescFrom(pc);
    site.is_call = desc != nullptr && blob->code + desc->offset == pc;
    if (site.is_call) site.scope = desc->scope;
  }
  site.blob = std::move(blob);
  return site;
}

FrameShape CodeCache::ReadShape(const Blob& blob, std::uint64_t pc) const {
  if (blob.kind == Blob::Kind::kFrameless) return FrameShape::kAbsent;
  if (blob.is_java() && (pc <= blob.verified_entry || pc >= blob.stubs || blob.frame_size == 0)) {
    return FrameShape::kAbsent;
  }
  const StructCopy code(memory_, pc - kBytesBefore, kBytesBefore + kBytesAfter);
  return machine::ShapeAt(code.Slice(0, kBytesBefore), code.Slice(kBytesBefore));
}

std::shared_ptr<const ManagedFrame> CodeCache::Name(Site& site, std::uint64_t pc) {
  if (!validator_.Trusts(*site.blob)) return nullptr;
  if (site.frame) return site.frame;
  Blob& blob = *site.blob;
  if (!blob.is_java()) return site.frame = NameStub(blob, pc);
  if (!site.is_call && site.shape == FrameShape::kBuilt && !blob.pc_descs.empty()) {
    site.scope = NearestScope(blob, memory_, pc);
  }
  site.frame = NameScope(blob, site.scope);
  return site.frame;
}

std::shared_ptr<const ManagedFrame> CodeCache::NameStub(Blob& blob, std::uint64_t pc) {
  const Routine* stub = stubs_.Find(pc);
  const std::uint32_t key = stub != nullptr ? stub->start - blob.start : 0;
  if (const auto known = blob.frames.find(key); known != blob.frames.end()) return known->second;
  return Keep(blob, key, {kStubLibrary, {{RepairUtf8(stub != nullptr ? stub->name : blob.name)}}});
}

std::shared_ptr<const ManagedFrame> CodeCache::NameScope(Blob& blob, std::uint32_t scope) {
  if (const auto known = blob.frames.find(scope); known != blob.frames.end()) return known->second;
  if (bytes_ > kMaxBytes) return nullptr;
  const std::vector<Scope> scopes = ReadScopes(layout_, memory_, blob, scope);
  for (int attempt = 0; attempt < 2 && !scopes.empty(); ++attempt) {
    ManagedFrame frame{kJavaLibrary};
    frame.lines.reserve(scopes.size());
    for (const auto& [address, bytecode_index] : scopes) {
      const std::shared_ptr<Method> method = methods_.Find(address);
      if (!method || !validator_.Trusts(*method)) break;
      frame.lines.push_back(method->Describe(bytecode_index));
    }
    if (!validator_.Validate()) continue;
    return frame.lines.size() == scopes.size() ? Keep(blob, scope, std::move(frame)) : nullptr;
  }
  return nullptr;
}

std::shared_ptr<const ManagedFrame> CodeCache::Keep(Blob& blob, std::uint32_t key,
                                                    ManagedFrame frame) {
  blob.bytes += BytesOf(frame);
  bytes_ += BytesOf(frame);
  return blob.frames[key] = std::make_shared<ManagedFrame>(std::move(frame));
}

void CodeCache::Trim() {
  displaced_.clear();
  if (bytes_ <= kBudget) return;
  hotspot::Trim(blobs_, bytes_, kBudget);
  std::erase_if(sites_, [](const auto& site) { return site.second.blob->is_stale; });
}

void CodeCache::Clear() {
  blobs_.clear();
  sites_ = {};
  bytes_ = 0;
}

}  // namespace pilotlight::hotspot
