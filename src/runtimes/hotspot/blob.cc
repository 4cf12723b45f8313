#include "runtimes/hotspot/blob.h"

#include <algorithm>

namespace pilotlight::hotspot {
namespace {

constexpr std::uint64_t kLargestFrame = 1 << 20;

// The start of the heap block that has `address` in it, or zero.
std::uint64_t FindBlock(const CodeHeap& heap, const ProcessMemory& memory, std::uint64_t address) {
  constexpr std::uint64_t kWindow = 1024;
  constexpr int kMaxWindows = 64;
  constexpr std::uint8_t kFree = 0xff;
  std::uint64_t segment = (address - heap.start) >> heap.segment_shift;
  for (int window = 0; window < kMaxWindows; ++window) {
    const std::uint64_t first = segment - std::min(segment, kWindow);
    const StructCopy map(memory, heap.segment_map + first, segment - first + 1);
    if (map.size() <= segment - first) return 0;
    while (segment >= first) {
      const auto back = map.At<std::uint8_t>(segment - first);
      if (back == 0) return heap.start + (segment << heap.segment_shift);
      if (back == kFree || back > segment) return 0;
      segment -= back;
    }
  }
  return 0;
}

Blob::Kind KindOf(std::string_view name) {
  if (name == "nmethod") return Blob::Kind::kCompiled;
  if (name == "native nmethod") return Blob::Kind::kNativeWrapper;
  if (name == "Interpreter") return Blob::Kind::kInterpreter;
  if (name.starts_with("upcall_stub")) return Blob::Kind::kUpcall;
  if (name.ends_with(" adapters") || name == "vtable chunks" || name == "InlineCacheBuffer") {
    return Blob::Kind::kFrameless;
  }
  return Blob::Kind::kStub;
}

// A CodeBlob's fields, in a copy that starts at its heap block.
struct Header {
  const StructCopy& record;
  std::uint64_t skipped;

  std::uint64_t address() const { return record.address() + skipped; }
  std::uint64_t Word(Layout::Offset field) const { return record.At(skipped + field); }
  std::int64_t Int(Layout::Offset field) const { return record.At<std::int32_t>(skipped + field); }
  std::uint64_t Short(Layout::Offset field) const {
    return record.At<std::uint16_t>(skipped + field);
  }
  std::uint64_t Relative(Layout::Offset field) const { return address() + Int(field); }
};

struct Extent {
  std::uint64_t start, end;
};

// Both of these return where the PcDescs are.
Extent PlaceInlineParts(const Layout& layout, const Header& header, Blob& blob) {
  const auto& fields = layout.nmethod;
  blob.code = header.Word(layout.blob.code);
  blob.verified_entry = header.Word(fields.verified_entry);
  blob.deopt_handlers = {header.Word(fields.deopt_handler), header.Word(fields.deopt_mh_handler)};
  blob.metadata = header.Relative(fields.metadata);
  blob.scopes = header.Word(fields.scopes_data);
  blob.scopes_size = header.Relative(fields.scopes_pcs) - blob.scopes;
  return {header.Relative(fields.scopes_pcs), header.Relative(fields.dependencies)};
}

Extent PlaceCompactParts(const Layout& layout, const Header& header, Blob& blob) {
  const auto& fields = layout.nmethod;
  blob.code = header.Relative(layout.blob.code);
  blob.verified_entry = blob.code + header.Short(fields.verified_entry);
  blob.deopt_handlers = {header.Relative(fields.deopt_handler),
                         header.Relative(fields.deopt_mh_handler)};
  blob.metadata = header.Word(layout.blob.mutable_data) + header.Int(layout.blob.relocation_size);
  const std::uint64_t immutable = header.Word(fields.immutable_data);
  blob.scopes = immutable + header.Int(fields.scopes_data);
  blob.scopes_size = header.Int(fields.immutable_data_size) - header.Int(fields.scopes_data);
  return {immutable + header.Int(fields.scopes_pcs), blob.scopes};
}

bool ReadJavaParts(const Layout& layout, const ProcessMemory& memory, const Header& header,
                   Blob& blob) {
  blob.method = header.Word(layout.nmethod.method);
  blob.stubs = header.Relative(layout.nmethod.stubs);
  blob.original_pc_slot = static_cast<std::int32_t>(header.Int(layout.nmethod.orig_pc));
  const Extent extent = layout.has_compact_nmethods() ? PlaceCompactParts(layout, header, blob)
                                                      : PlaceInlineParts(layout, header, blob);
  if (blob.code < blob.start || blob.code >= blob.end) return false;
  if (blob.kind == Blob::Kind::kNativeWrapper) return true;

  const StructCopy descs(memory, extent.start, extent.end - extent.start);
  if (descs.size() != extent.end - extent.start) return false;
  blob.pc_descs.reserve(descs.size() / layout.pc_desc.size);
  for (std::size_t at = 0; at < descs.size(); at += layout.pc_desc.size) {
    const Blob::PcDesc desc{descs.At<std::int32_t>(at + layout.pc_desc.pc),
                            descs.At<std::uint32_t>(at + layout.pc_desc.scope)};
    if (desc.scope != 0) blob.pc_descs.push_back(desc);
  }
  return std::ranges::is_sorted(blob.pc_descs, {}, &Blob::PcDesc::offset);
}

}  // namespace

const Blob::PcDesc* Blob::PcDescFrom(std::uint64_t address) const {
  const auto found = std::ranges::lower_bound(pc_descs, static_cast<std::int32_t>(address - code),
                                              {}, &PcDesc::offset);
  return found == pc_descs.end() ? nullptr : &*found;
}

std::shared_ptr<Blob> ReadBlob(const Layout& layout, const ProcessMemory& memory,
                               std::uint64_t address) {
  const CodeHeap* heap = layout.HeapOf(address);
  const std::uint64_t block = heap == nullptr ? 0 : FindBlock(*heap, memory, address);
  if (block == 0) return nullptr;
  const StructCopy record(memory, block, layout.block.size + layout.nmethod.size);
  const Header header{record, layout.block.size};
  auto blob = std::make_shared<Blob>();
  blob->start = block;
  blob->end = header.Relative(layout.blob.size);
  if (record.At<char>(layout.block.used) == 0 || address >= blob->end || blob->end > heap->end) {
    return nullptr;
  }
  blob->name = memory.CString(header.Word(layout.blob.name), 80).value_or("");
  blob->kind = KindOf(blob->name);
  blob->frame_size = 8 * std::max<std::int64_t>(header.Int(layout.blob.frame_size), 0);
  if (blob->name.empty() || blob->frame_size > kLargestFrame) return nullptr;
  if (blob->is_java() && !ReadJavaParts(layout, memory, header, *blob)) return nullptr;

  // A freed block keeps its contents, and only says that it is not used.
  blob->checksums = {Checksum::Of(record, 0, layout.block.used + 1),
                     blob->is_java()
                         ? Checksum::Of(record, header.skipped + layout.nmethod.compile_id, 4)
                         : Checksum::Of(record, header.skipped + layout.blob.name, 8)};
  blob->bytes = 2 * sizeof(Blob) + blob->pc_descs.capacity() * sizeof(Blob::PcDesc);
  return blob;
}

}  // namespace pilotlight::hotspot
