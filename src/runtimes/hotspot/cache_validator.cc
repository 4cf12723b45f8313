#include "runtimes/hotspot/cache_validator.h"

#include "base/hash.h"

namespace pilotlight::hotspot {
namespace {

// Code that ran this recently may have run in a sample that has not been read yet.
constexpr Duration kRecently = 2s;
// No class is unloaded, and another loaded in its place, in less time than this.
constexpr Duration kFastestReuse = 200us;
// Most of the cost of a read is finding its page, so nearby checksummed ranges are read as one.
constexpr std::uint64_t kLargestRange = 1024;

std::uint32_t Digest(std::string_view bytes) { return static_cast<std::uint32_t>(Hash64(bytes)); }

bool Extends(const ProcessMemory::Range& range, const Checksum& checksum) {
  return checksum.address - range.address < kLargestRange;
}

}  // namespace

Checksum Checksum::Of(const StructCopy& record, std::uint64_t offset, std::uint64_t size) {
  const std::string_view bytes = record.Slice(offset, size);
  return {record.address() + offset, static_cast<std::uint32_t>(bytes.size()), Digest(bytes)};
}

void CacheValidator::BeginSample(Instant time, bool thread_is_still) {
  sample_time_ = time;
  thread_is_still_ = thread_is_still;
  if (polled_ < time) Poll();
}

void CacheValidator::Poll() {
  const bool is_counted = layout_.unloaded_classes != 0;
  polled_ = Monotonic::now();
  const auto count =
      memory_.Read<std::uint64_t>(is_counted ? layout_.unloaded_classes : layout_.codelet_queue);
  is_gone_ = !count;
  if (is_gone_) return;
  const bool is_first = std::exchange(seen_alive_, polled_) == Instant{};
  if (is_counted && std::exchange(unloadings_, *count) != *count && !is_first) {
    unloading_noticed_ = Monotonic::now();
  }
}

void CacheValidator::Admit(CacheEntry& entry, Instant displaced) {
  entry.in_use = sample_time_;
  const Instant now = Monotonic::now();
  if (now - polled_ > kFastestReuse) Poll();
  entry.validated = now;
  entry.trusted_from = unloading_noticed_;
  const bool went_at_unloading = entry.lasts_as_its_class && displaced < unloading_noticed_;
  if (displaced != Instant{} && !went_at_unloading && sample_time_ - displaced < kRecently) {
    entry.trusted_from = displacing_noticed_ = now;
  }
  drain_soon_ |= now - std::max({attached_, unloading_noticed_, displacing_noticed_}) < kRecently;
}

bool CacheValidator::Trusts(const CacheEntry& entry) const {
  if (sample_time_ < entry.trusted_from && !thread_is_still_) return false;
  if (!is_gone_ || entry.validated >= sample_time_) return true;
  // The last samples of a process can never be validated.
  const bool must_have_lasted = entry.lasts_as_its_class && !MayBeUnloaded(entry);
  return sample_time_ - (must_have_lasted ? seen_alive_ : entry.validated) < kRecently &&
         sample_time_ - std::max(unloading_noticed_, displacing_noticed_) > kRecently;
}

void CacheValidator::Queue(std::shared_ptr<CacheEntry> entry) {
  entry->is_queued = true;
  queue_.push_back(std::move(entry));
}

// An unloaded class stays intact until its memory is used again. So only a sample from after the
// unloading shows that it was another class that went.
bool CacheValidator::MayBeUnloaded(const CacheEntry& entry) const {
  return layout_.unloaded_classes == 0 || entry.in_use < unloading_noticed_;
}

std::span<const Checksum> CacheValidator::ChecksumsToVerify(const CacheEntry& entry) const {
  const std::span all(entry.checksums);
  return MayBeUnloaded(entry) ? all : all.first(std::min<std::size_t>(all.size(), 2));
}

bool CacheValidator::Validate() {
  if (queue_.empty()) return true;
  struct Check {
    CacheEntry* entry;
    const Checksum* checksum;
    std::size_t offset;  // In buffer_.
  };
  std::vector<Check> checks;
  ranges_.clear();
  std::size_t start = 0;  // Of the last range, in buffer_.
  for (const auto& entry : queue_) {
    for (const Checksum& checksum : ChecksumsToVerify(*entry)) {
      if (ranges_.empty() || checks.back().entry != entry.get() ||
          !Extends(ranges_.back(), checksum)) {
        start += ranges_.empty() ? 0 : ranges_.back().size;
        ranges_.push_back({checksum.address});
      }
      const std::size_t offset = checksum.address - ranges_.back().address;
      ranges_.back().size = std::max(ranges_.back().size, offset + checksum.size);
      checks.push_back({entry.get(), &checksum, start + offset});
    }
  }
  const Instant now = Monotonic::now();
  if (ReadAll(ranges_)) {
    for (const auto& [entry, checksum, offset] : checks) {
      entry->is_stale |= Digest({buffer_.data() + offset, checksum->size}) != checksum->digest;
    }
  }
  bool all_hold = !is_gone_;
  for (const auto& entry : queue_) {
    entry->is_queued = false;
    all_hold &= !entry->is_stale;
    if (entry->is_stale || is_gone_) continue;
    entry->validated = now;
    entry->in_use = sample_time_;
  }
  queue_.clear();
  return all_hold;
}

// Into buffer_, with zeros for memory that has been given back. False if the process is gone.
bool CacheValidator::ReadAll(std::span<const ProcessMemory::Range> ranges) {
  const auto size_of = [](std::span<const ProcessMemory::Range> some) {
    std::size_t size = 0;
    for (const ProcessMemory::Range& range : some) size += range.size;
    return size;
  };
  buffer_.assign(size_of(ranges), '\0');
  std::span<char> rest = buffer_;
  for (;;) {
    const std::size_t read = memory_.ReadRanges(ranges, rest);
    if (read == ranges.size()) return true;
    if (!memory_.Read<char>(layout_.codelet_queue)) is_gone_ = true;
    if (is_gone_) return false;
    rest = rest.subspan(size_of(ranges.first(read + 1)));
    ranges = ranges.subspan(read + 1);
  }
}

}  // namespace pilotlight::hotspot
