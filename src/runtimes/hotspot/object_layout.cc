#include "runtimes/hotspot/object_layout.h"

namespace pilotlight::hotspot {
namespace {

ObjectLayout::Compression ReadCompression(Fields& fields, const std::string& prefix) {
  return {fields.Static(prefix + "_base"), fields.Static<std::uint32_t>(prefix + "_shift")};
}

void FindEncodings(Fields& fields, int version, ObjectLayout& layout) {
  if (fields.IsOn("UseCompressedOops")) {
    layout.references = ReadCompression(
        fields, version >= 25 ? "CompressedOops::" : "CompressedOops::_narrow_oop.");
  }
  if (fields.IsOn("UseCompressedClassPointers")) {
    layout.classes =
        ReadCompression(fields, version >= 25 ? "CompressedKlassPointers::"
                                              : "CompressedKlassPointers::_narrow_klass.");
  }
  layout.has_compact_headers = fields.IsOn("UseCompactObjectHeaders");
  layout.has_colored_references =
      fields.IsOn("UseZGC") && (version >= 25 || fields.IsOn("ZGenerational"));
}

void FindClasses(Fields& fields, int version, ObjectLayout& layout) {
  layout.klass = {
      fields["InstanceKlass"],
      fields["Klass::_super"],
      fields["Klass::_java_mirror"],
      fields["Klass::_layout_helper"],
      fields["Klass::_class_loader_data"],
      fields["Klass::_next_link"],
      fields["InstanceKlass::_constants"],
      fields[version >= 21 ? "InstanceKlass::_fieldinfo_stream" : "InstanceKlass::_fields"],
      version >= 21 ? 0 : fields["InstanceKlass::_java_fields_count"]};
  layout.object_class =
      fields.Address("vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]");
  layout.loader_classes = fields["ClassLoaderData::_klasses"];
}

void FindThreads(Fields& fields, int version, ObjectLayout& layout) {
  layout.thread_list = fields.Address("ThreadsSMRSupport::_java_thread_list");
  layout.list = {fields["ThreadsList::_length"], fields["ThreadsList::_threads"]};
  layout.thread = {fields["JavaThread::_threadObj"],
                   fields[fields.Either({"Thread::_osthread", "JavaThread::_osthread"})],
                   fields["JavaThread::_current_pending_monitor"],
                   fields["JavaThread::_stack_base"],
                   fields["JavaThread::_stack_size"],
                   fields["Thread::_allocated_bytes"],
                   fields[version >= 21 ? "JavaThread::_vthread" : "JavaThread::_threadObj"]};
  layout.os_thread = {fields["OSThread::_thread_id"], fields["OSThread::_pthread_id"]};
  layout.monitor = {fields["ObjectMonitor::_object"], fields["ObjectMonitor::_owner"]};
  if (version >= 21) {
    layout.thread.lock_stack = fields["JavaThread::_lock_stack"];
    layout.lock_stack = {fields["LockStack::_top"], fields["LockStack::_base[0]"]};
  }
  if (version >= 25) {
    layout.thread.owner_id = fields["JavaThread::_monitor_owner_id"];
    layout.monitor.stack_locker = fields["ObjectMonitor::_stack_locker"];
  }
}

}  // namespace

std::optional<ObjectLayout> ReadObjectLayout(Fields fields, int version) {
  ObjectLayout layout;
  fields.Address("-XX:UseCompressedOops");  // Without the flags, each would seem to be off.
  FindEncodings(fields, version, layout);
  FindClasses(fields, version, layout);
  FindThreads(fields, version, layout);
  if (!fields.missing().empty()) return std::nullopt;
  return layout;
}

}  // namespace pilotlight::hotspot
