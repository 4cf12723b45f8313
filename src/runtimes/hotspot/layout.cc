#include "runtimes/hotspot/layout.h"

#include <algorithm>
#include <array>

#include "runtimes/hotspot/blob.h"
#include "runtimes/hotspot/fields.h"
#include "runtimes/hotspot/struct_copy.h"

namespace pilotlight::hotspot {
namespace {

// The tables give offsets, but not the encodings and frames that this module also relies on.
constexpr std::array kKnownVersions{17, 21, 25};

void FindCode(Fields& fields, Layout& layout) {
  layout.block = {fields["HeapBlock"], fields["HeapBlock::Header::_used"]};
  layout.pc_desc = {fields["PcDesc"], fields["PcDesc::_pc_offset"],
                    fields["PcDesc::_scope_decode_offset"]};
  layout.queue = {fields["StubQueue::_stub_buffer"], fields["StubQueue::_queue_begin"],
                  fields["StubQueue::_queue_end"]};
  layout.codelet = {fields["InterpreterCodelet::_size"],
                    fields["InterpreterCodelet::_description"]};
  auto& blob = layout.blob;
  blob = {fields["CodeBlob::_name"], fields["CodeBlob::_size"], fields["CodeBlob::_frame_size"]};
  auto& nmethod = layout.nmethod;
  nmethod.size = fields["nmethod"];
  nmethod.compile_id = fields["nmethod::_compile_id"];
  nmethod.stubs = fields["nmethod::_stub_offset"];
  nmethod.orig_pc = fields["nmethod::_orig_pc_offset"];
  nmethod.scopes_pcs = fields["nmethod::_scopes_pcs_offset"];
  if (layout.has_compact_nmethods()) {
    blob.code = fields["CodeBlob::_code_offset"];
    blob.mutable_data = fields["CodeBlob::_mutable_data"];
    blob.relocation_size = fields["CodeBlob::_relocation_size"];
    nmethod.method = fields["nmethod::_method"];
    nmethod.verified_entry = fields["nmethod::_verified_entry_offset"];
    nmethod.deopt_handler = fields["nmethod::_deopt_handler_offset"];
    nmethod.deopt_mh_handler = fields["nmethod::_deopt_mh_handler_offset"];
    nmethod.scopes_data = fields["nmethod::_scopes_data_offset"];
    nmethod.immutable_data = fields["nmethod::_immutable_data"];
    nmethod.immutable_data_size = fields["nmethod::_immutable_data_size"];
  } else {
    blob.code = fields["CodeBlob::_code_begin"];
    nmethod.method = fields["CompiledMethod::_method"];
    nmethod.verified_entry = fields["nmethod::_verified_entry_point"];
    nmethod.deopt_handler = fields["CompiledMethod::_deopt_handler_begin"];
    nmethod.deopt_mh_handler = fields["CompiledMethod::_deopt_mh_handler_begin"];
    nmethod.scopes_data = fields["CompiledMethod::_scopes_data_begin"];
    nmethod.metadata = fields["nmethod::_metadata_offset"];
    nmethod.dependencies = fields["nmethod::_dependencies_offset"];
  }
}

void FindMetadata(Fields& fields, Layout& layout) {
  layout.method = {fields["Method::_constMethod"]};
  layout.const_method = {
      fields["ConstMethod"],
      fields["ConstMethod::_constants"],
      fields["ConstMethod::_constMethod_size"],
      fields[layout.version >= 21 ? "ConstMethod::_flags._flags" : "ConstMethod::_flags"],
      fields["ConstMethod::_code_size"],
      fields["ConstMethod::_name_index"]};
  layout.pool = {fields["ConstantPool"], fields["ConstantPool::_pool_holder"],
                 fields["ConstantPool::_source_file_name_index"]};
  layout.klass = {fields["Klass::_name"]};
  layout.symbol = {fields["Symbol::_length"], fields["Symbol::_body"]};
}

// Empty if they make no sense.
std::vector<CodeHeap> ReadHeaps(Fields& fields) {
  constexpr std::uint32_t kMaxHeaps = 8;
  constexpr std::uint64_t kLargestHeap = 2ULL << 30;
  const std::uint64_t array = fields.Static("CodeCache::_heaps");
  const auto count = fields.Of<std::uint32_t>(array, "GrowableArrayBase::_len");
  const StructCopy pointers(fields.memory(), fields.Of(array, "GrowableArray<int>::_data"),
                            8 * std::min(count, kMaxHeaps));
  std::vector<CodeHeap> heaps;
  for (std::size_t offset = 0; offset < pointers.size(); offset += 8) {
    const std::uint64_t heap = pointers.At(offset);
    const std::uint64_t space = heap + fields["CodeHeap::_memory"];
    const CodeHeap& added = heaps.emplace_back(
        fields.Of(space, "VirtualSpace::_low"), fields.Of(space, "VirtualSpace::_high_boundary"),
        fields.Of(heap + fields["CodeHeap::_segmap"], "VirtualSpace::_low"),
        fields.Of<std::uint32_t>(heap, "CodeHeap::_log2_segment_size"));
    if (added.end - added.start > kLargestHeap || added.segment_shift > 16) return {};
  }
  return heaps;
}

}  // namespace

Result<Layout> ReadLayout(const VmTables& tables, const ProcessMemory& memory) {
  Fields fields(tables, memory);
  Layout layout;
  layout.call_stub_return = fields.Static("StubRoutines::_call_stub_return_address");
  layout.codelet_queue = fields.Static("AbstractInterpreter::_code");
  layout.version = fields.Static<std::int32_t>("Abstract_VM_Version::_vm_major_version");
  if (layout.call_stub_return == 0 || layout.codelet_queue == 0 || layout.version == 0) {
    return Fail(ErrorCode::kUnavailable, "the JVM is starting");
  }
  // Java 8's JVM has a number of its own, which happens to be 25. It has only one code heap.
  if (layout.version == 25 && tables.contains("CodeCache::_heap")) layout.version = 8;
  if (std::ranges::count(kKnownVersions, layout.version) == 0) {
    return Fail("version {} is not known; 17, 21 and 25 are", layout.version);
  }
  FindCode(fields, layout);
  FindMetadata(fields, layout);
  layout.heaps = ReadHeaps(fields);
  if (!fields.missing().empty()) {
    return Fail("this build of version {} does not describe {}", layout.version, fields.missing());
  }
  if (layout.heaps.empty() || layout.pc_desc.size < sizeof(Blob::PcDesc)) {
    return Fail("the code cache of this build of version {} is not understood", layout.version);
  }
  layout.unloaded_classes = fields.Counter("java.cls.unloadedClasses");
  return layout;
}

}  // namespace pilotlight::hotspot
