#include "symbols/go/go_variables.h"

#include <vector>

#include "symbols/go/go_instructions.h"
#include "symbols/go/go_symbols.h"

namespace pilotlight::symbols {
namespace {

using enum GoReference::Kind;

class RuntimeCode {
 public:
  RuntimeCode(const ElfFile& file, const GoTable& table) : file_(file) {
    for (std::size_t index = 0; index < table.size(); ++index) {
      const GoFunction function = table.FunctionAt(index);
      if (function.name.starts_with("runtime.")) ranges_.emplace(function.name, function.range);
    }
  }

  // Empty if it is absent, or was inlined everywhere.
  AddressRange RangeOf(std::string_view function) const {
    const auto found = ranges_.find(function);
    return found == ranges_.end() ? AddressRange() : found->second;
  }

  std::vector<GoReference> References(std::string_view function) const {
    const AddressRange range = RangeOf(function);
    return FindReferences(*file_.machine(), file_.BytesIn(range), range.start);
  }

  std::vector<std::uint64_t> Addresses(std::string_view function, GoReference::Kind kind) const {
    std::vector<std::uint64_t> addresses;
    for (const GoReference& reference : References(function)) {
      if (reference.kind == kind) addresses.push_back(reference.address);
    }
    return addresses;
  }

 private:
  const ElfFile& file_;
  std::map<std::string_view, AddressRange> ranges_;
};

// Each of these gives zero if it finds nothing.

// forEachG loads a slice's pointer and its length, and nothing else.
std::uint64_t FindGoroutines(const RuntimeCode& code) {
  std::vector<std::uint64_t> loads = code.Addresses("runtime.forEachG", kLoad);
  std::ranges::sort(loads);
  return loads.size() == 2 && loads[1] == loads[0] + 8 ? loads[0] : 0;
}

std::uint64_t FindHeapBuckets(const RuntimeCode& code) {
  const std::vector<std::uint64_t> loads = code.Addresses("runtime.mProf_FlushLocked", kLoad);
  return loads.size() == 1 ? loads[0] : 0;
}

// It is the last thing that profilealloc loads, where nextSample is inlined there.
std::uint64_t FindHeapRate(const RuntimeCode& code) {
  const bool is_inlined = code.RangeOf("runtime.nextSample").empty();
  const std::vector<std::uint64_t> loads =
      code.Addresses(is_inlined ? "runtime.profilealloc" : "runtime.nextSample", kLoad);
  return loads.empty() ? 0 : loads.back();
}

// gcMark calls gcController.resetLive(bytes), which begins with `c.heapMarked = bytes`.
std::uint64_t FindLiveHeap(const RuntimeCode& code) {
  constexpr std::string_view kSetter = "runtime.(*gcControllerState).resetLive";
  const std::vector<std::uint64_t> fields = code.Addresses(kSetter, kStoreField);
  const std::vector<GoReference> references = code.References("runtime.gcMark");
  const auto call = std::ranges::find(references, GoReference{kCall, code.RangeOf(kSetter).start});
  if (fields.empty() || call == references.end() || call == references.begin()) return 0;
  return std::prev(call)->kind == kTake ? std::prev(call)->address + fields.front() : 0;
}

}  // namespace

std::map<std::string_view, std::uint64_t> FindGoVariables(const ElfFile& file,
                                                          const GoTable& table) {
  const RuntimeCode code(file, table);
  std::map<std::string_view, std::uint64_t> found{{go_symbols::kGoroutines, FindGoroutines(code)},
                                                  {go_symbols::kHeapBuckets, FindHeapBuckets(code)},
                                                  {go_symbols::kHeapRate, FindHeapRate(code)},
                                                  {go_symbols::kLiveHeap, FindLiveHeap(code)}};
  std::erase_if(found, [](const auto& entry) { return entry.second == 0; });
  return found;
}

}  // namespace pilotlight::symbols
