#include "runtimes/hotspot/threads.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "runtimes/own_tid.h"

namespace pilotlight::hotspot {
namespace {

constexpr std::uint32_t kMaxThreads = 1 << 15;

constexpr Field kName{Classes::kThread, "name"};

}  // namespace

std::uint64_t Threads::Word(std::uint64_t address) const {
  return memory_.Read<std::uint64_t>(address).value_or(0);
}

int Threads::TidOf(std::uint64_t thread) const {
  if (thread == 0) return 0;
  return memory_.Read<int>(Word(thread + layout_.thread.os_thread) + layout_.os_thread.id)
      .value_or(0);
}

Object Threads::ObjectOf(std::uint64_t thread) {
  if (thread == 0) return {};
  return objects_.At(objects_.Resolve(Word(thread + layout_.thread.object)));
}

std::span<const std::uint64_t> Threads::List() {
  const StructCopy list(memory_, Word(layout_.thread_list),
                        std::max(layout_.list.length, layout_.list.threads) + 8);
  const StructCopy pointers(
      memory_, list.At(layout_.list.threads),
      8ULL * std::min(list.At<std::uint32_t>(layout_.list.length), kMaxThreads));
  list_.resize(pointers.size() / 8);
  for (std::size_t index = 0; index < list_.size(); ++index) list_[index] = pointers.At(8 * index);
  return list_;
}

std::vector<StructCopy> Threads::FieldOfEach(std::uint32_t offset, std::size_t size) const {
  std::vector<std::uint64_t> addresses = list_;
  for (std::uint64_t& address : addresses) address += offset;
  return StructCopy::Several(memory_, addresses, size);
}

std::uint64_t Threads::Find(std::uint64_t id) {
  const auto& fields = layout_.os_thread;
  const std::uint64_t size = std::max(fields.id, fields.pthread) + 8;
  if (id == 0) return 0;
  if (const auto known = by_id_.find(id); known != by_id_.end()) {
    const StructCopy os_thread(memory_, Word(known->second + layout_.thread.os_thread), size);
    if (os_thread.At<std::uint32_t>(fields.id) == id || os_thread.At(fields.pthread) == id) {
      return known->second;
    }
  }
  // The JVM's own threads are never in the list. A new one may have an old one's address.
  const Instant now = Monotonic::now();
  if (std::ranges::equal(List(), indexed_) && now - indexed_at_ < 100ms) return 0;
  indexed_ = list_;
  indexed_at_ = now;
  std::vector<std::uint64_t> addresses;
  addresses.reserve(list_.size());
  for (const StructCopy& pointer : FieldOfEach(layout_.thread.os_thread, 8)) {
    addresses.push_back(pointer.At(0));
  }
  by_id_.clear();
  auto thread = list_.begin();
  for (const StructCopy& os_thread : StructCopy::Several(memory_, addresses, size)) {
    by_id_[os_thread.At<std::uint32_t>(fields.id)] = *thread;
    by_id_[os_thread.At(fields.pthread)] = *thread++;
  }
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? 0 : found->second;
}

std::string ThreadNames::Find(int tid, std::string_view kernel_name, Instant now) {
  constexpr std::size_t kKernelLength = 15;
  constexpr std::uint32_t kLongest = 100;
  // A thread seldom gets another name that starts in the same way.
  constexpr Duration kLifetime = 60s;
  constexpr Duration kRetryGap = 2s;
  if (kernel_name.size() < kKernelLength) return {};
  if (known_.size() >= kMaxThreads) known_.clear();
  const auto [entry, added] = known_.try_emplace(tid);
  Known& known = entry->second;
  const bool was_renamed = !known.name.empty() && !known.name.starts_with(kernel_name);
  if (now >= known.due || was_renamed) {
    objects_.classes().ForgetIfUnloaded();
    const Object thread = threads_.ObjectOf(threads_.WithTid(OwnTid(tid)));
    std::string name = objects_.Text(objects_.Get(thread, kName), kLongest);
    const bool is_found = name.starts_with(kernel_name);
    if (is_found || was_renamed) known.name = is_found ? std::move(name) : "";
    known.due = now + (is_found ? kLifetime : kRetryGap);
  }
  std::string name = known.name;
  if (added && std::has_single_bit(known_.size())) {
    std::erase_if(known_, [&](const auto& other) { return now > other.second.due + kLifetime; });
  }
  return name;
}

}  // namespace pilotlight::hotspot
