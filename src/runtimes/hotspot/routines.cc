#include "runtimes/hotspot/routines.h"

#include <algorithm>

#include "runtimes/hotspot/instructions.h"
#include "runtimes/hotspot/struct_copy.h"

namespace pilotlight::hotspot {
namespace {

constexpr int kMaxRoutines = 1024;
constexpr std::size_t kLongestName = 100;

}  // namespace

Routines Routines::OfInterpreter(const Layout& layout, const ProcessMemory& memory) {
  const PagedMemory paged(memory);
  const auto offset = [&](Layout::Offset field) {
    return paged.Read<std::uint32_t>(layout.codelet_queue + field).value_or(0);
  };
  const StructCopy code(
      memory, paged.Read<std::uint64_t>(layout.codelet_queue + layout.queue.buffer).value_or(0),
      offset(layout.queue.end));
  Routines found;
  std::uint64_t at = offset(layout.queue.begin);
  for (int count = 0; count < kMaxRoutines; ++count) {
    const auto size = code.At<std::uint32_t>(at + layout.codelet.size);
    if (size == 0) break;
    Routine codelet{
        code.address() + at, code.address() + at + size,
        paged.CString(code.At(at + layout.codelet.description), kLongestName).value_or("")};
    const std::size_t enter = code.Slice(at, size).find(machine::kInterpreterEnters);
    // The entries of a few intrinsics, such as Math.sin, build no frame.
    codelet.frame_from = enter == std::string_view::npos
                             ? codelet.end
                             : codelet.start + enter + machine::kInterpreterEnters.size();
    if (EntersMethod(codelet) || codelet.name == "monitorenter") {
      found.routines_.push_back(std::move(codelet));
    }
    at += size;
  }
  return found;
}

Routines Routines::OfStubs(const Layout& layout, const ProcessMemory& memory) {
  // The tables do not describe it, so each is checked against the code cache.
  struct StubCodeDesc {
    std::uint64_t next, group, name, start, end;
  };
  const PagedMemory paged(memory);
  Routines found;
  std::uint64_t next = paged.Read<std::uint64_t>(layout.stub_list).value_or(0);
  for (int count = 0; count < kMaxRoutines && next != 0; ++count) {
    const auto stub = paged.Read<StubCodeDesc>(next);
    if (!stub) break;
    auto name = paged.CString(stub->name, kLongestName);
    if (name && layout.HeapOf(stub->start) != nullptr && layout.HeapOf(stub->end) != nullptr) {
      found.routines_.push_back({stub->start, stub->end, std::move(*name)});
    }
    next = stub->next;
  }
  std::ranges::sort(found.routines_, {}, &Routine::start);
  return found;
}

const Routine* Routines::Find(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(routines_, address, {}, &Routine::start);
  if (after == routines_.begin() || address >= std::prev(after)->end) return nullptr;
  return &*std::prev(after);
}

}  // namespace pilotlight::hotspot
