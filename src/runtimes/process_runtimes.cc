#include "runtimes/process_runtimes.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr int kEagerAttempts = 100;
constexpr Duration kEagerRetry = 10ms;
constexpr Duration kSlowRetry = 1s;

std::optional<LoadedBinary> LoadedBinaryOf(const Space::Mapping& mapping) {
  if (!mapping.file) return LoadedBinary{};
  const CodeFile& file = *mapping.file;
  if (!file.image) return std::nullopt;
  // A mapping starts on a page, so perhaps before its segment does.
  const std::uint64_t first = mapping.offset.value;
  const std::uint64_t last = mapping.ToFileOffset(mapping.end).value;
  for (const Image::Segment& segment : file.image->segments) {
    if (segment.offset.value >= last || segment.offset.value + segment.size <= first) continue;
    return LoadedBinary{file.path, file.image.get(),
                        mapping.start.value - first + segment.offset.value - segment.address.value};
  }
  return std::nullopt;
}

// V8 maps a part of its own code a second time, far from the data that belongs to it.
const Space::Mapping& LargestOfFile(const Space& space, const Space::Mapping& mapping) {
  const auto size = [](const Space::Mapping& of) { return of.end.value - of.start.value; };
  const Space::Mapping* largest = &mapping;
  for (const Space::Mapping& other : space.mappings()) {
    if (other.file == mapping.file && size(other) > size(*largest)) largest = &other;
  }
  return *largest;
}

}  // namespace

bool IsRuntimeLibrary(const Space::Mapping& mapping) {
  return mapping.file && std::ranges::any_of(RuntimeModules(), [&](const RuntimeModule& module) {
           return !module.library_prefix.empty() &&
                  BaseName(mapping.file->path).starts_with(module.library_prefix);
         });
}

std::uint64_t LoadedBinary::Find(std::string_view symbol) const {
  if (image == nullptr) return 0;
  const auto found = image->runtime_symbols.find(symbol);
  return found == image->runtime_symbols.end() ? 0 : found->second.address.value + bias;
}

void ProcessRuntimes::BeginSample(int tid, std::uint64_t process_key) {
  memory_.BeginSample(tid);
  if (process_key != 0 && process_key != process_key_) SetProcessKey(process_key);
}

void ProcessRuntimes::Close() {
  memory_.Close();
  SetProcessKey(0);
}

void ProcessRuntimes::SetProcessKey(std::uint64_t process_key) {
  if (layouts_ && process_key_ != 0) services_.Publish(process_key_, nullptr);
  process_key_ = process_key;
  if (layouts_ && process_key_ != 0) services_.Publish(process_key_, layouts_.get());
}

void ProcessRuntimes::Offer(const Space& space, const Space::Mapping& mapping) {
  if (mapping.file && IsGeneratedCode(mapping)) return Offer(space, {mapping.start, mapping.end});
  if (mapping.file && !mapping.file->image) return;
  if (!offered_.insert(mapping.file ? mapping.file->table_number : 0).second) return;
  const Space::Mapping& loaded = mapping.file ? LargestOfFile(space, mapping) : mapping;
  for (const RuntimeModule& module : RuntimeModules()) {
    if (!Ask(module, loaded)) starting_.push_back({&module, loaded});
  }
}

void ProcessRuntimes::Retry(const Space& space, Instant now) {
  std::erase_if(starting_, [&](Starting& starting) {
    if (now < starting.due) return false;
    const Space::Mapping* current = space.Find(starting.mapping.start);
    if (current == nullptr || !current->SameCodeAs(starting.mapping)) return true;
    const bool eager = ++starting.attempts < kEagerAttempts;
    starting.due = now + (eager ? kEagerRetry : kSlowRetry);
    if (eager) DrainSoon();
    return Ask(*starting.module, starting.mapping);
  });
}

bool ProcessRuntimes::Ask(const RuntimeModule& module, const Space::Mapping& mapping) {
  const auto place = std::ranges::lower_bound(modules_, &module);
  const std::optional<LoadedBinary> binary = LoadedBinaryOf(mapping);
  if (place != modules_.end() && *place == &module) {
    if (binary) attached_[place - modules_.begin()]->AddBinary(*binary);
    return true;
  }
  if (!binary) return !mapping.file || mapping.file->image != nullptr;
  Result<std::unique_ptr<Runtime>> runtime = module.attach(*binary, *this);
  if (!runtime) {
    if (runtime.error().code == ErrorCode::kUnavailable) return false;
    LogDebug("process {}: {}", pid_, runtime.error().message);
    refusals_.push_back({module.name, runtime.error().message});
  } else if (*runtime) {
    attached_.insert(attached_.begin() + (place - modules_.begin()), std::move(*runtime));
    modules_.insert(place, &module);
  }
  return true;
}

Runtime* ProcessRuntimes::OwnerOf(const Space& space, RuntimeAddress address) const {
  for (const auto& runtime : attached_) {
    if (runtime->Owns(space, address)) return runtime.get();
  }
  return nullptr;
}

std::size_t ProcessRuntimes::CacheBytes() const {
  std::size_t bytes = 0;
  for (const auto& runtime : attached_) bytes += runtime->CacheBytes();
  return bytes;
}

void ProcessRuntimes::DropCaches() {
  for (const auto& runtime : attached_) runtime->DropCaches();
}

RuntimeLayouts& ProcessRuntimes::Layouts() {
  if (!layouts_) layouts_ = std::make_unique<RuntimeLayouts>();
  return *layouts_;
}

void ProcessRuntimes::WatchOwnLocks() {
  Layouts().locks_look_idle = 1;
  if (process_key_ != 0) services_.Publish(process_key_, layouts_.get());
}

void ProcessRuntimes::PublishBytes(ReaderId reader, std::string_view layout) {
  Layouts().readers |= 1U << reader;
  std::memcpy(layouts_->words[reader], layout.data(), layout.size());
  if (process_key_ != 0) services_.Publish(process_key_, layouts_.get());
}

}  // namespace pilotlight
