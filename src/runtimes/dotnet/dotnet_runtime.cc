#include "runtimes/dotnet/dotnet_runtime.h"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "base/text.h"
#include "runtimes/dotnet/compiled.h"
#include "runtimes/dotnet/precompiled.h"
#include "symbols/walk_cut.h"

namespace pilotlight::dotnet {
namespace {

constexpr auto kLayouts = std::to_array<Layout>({
    {.version = 8, .module_name = 264, .dynamic_name = 24, .patchpoint_locals = 8},
    {.version = 9, .module_name = 264, .dynamic_name = 32, .patchpoint_locals = 8},
    {.version = 10,
     .module_name = 192,
     .dynamic_name = 32,
     .patchpoint_locals = 16,
     .packs_bounds = true},
});

constexpr std::size_t kMaxSiteBytes = 6 << 20;
constexpr std::size_t kMaxTableBytes = 24 << 20;
constexpr Duration kRecheckAfter =
    1s;  // Only the unloading of an assembly frees an ordinary method.

class DotNetRuntime final : public Runtime {
 public:
  DotNetRuntime(const Layout& layout, RuntimeHost& host)
      : layout_(layout),
        name_(fmt::format(".NET {}", layout.version)),
        host_(host),
        assemblies_(host.pid(), host.memory()) {}

  std::string_view name() const override { return name_; }

  // All code that is not an ELF file's. A single-file program has its assemblies after its ELF
  // part.
  bool Owns(const Space& space, RuntimeAddress address) const override {
    const Space::Mapping* mapping = space.Find(address);
    if (mapping == nullptr) return false;
    if (IsGeneratedCode(*mapping)) return true;
    const CodeFile& file = *mapping->file;
    if (file.image) return !file.ToElfAddress(mapping->ToFileOffset(address));
    return file.path.ends_with(".dll") || file.path.contains("doublemapper");
  }

  std::optional<Cut> Walk(const RuntimeSample& sample) override {
    if (site_bytes_ > kMaxSiteBytes) DropSites();
    if (TableBytes() > kMaxTableBytes) DropCaches();
    UserStack& stack = sample.stack;
    ManagedStack& managed = sample.managed();
    const Instant now = Monotonic::now();
    bool is_unknown = false;
    const auto lookup = [&](RuntimeAddress address) -> RuleAnswer {
      if (is_unknown || !Owns(sample.space, address)) return {RuleAnswer::Kind::kNotYet};
      const Site& site = SiteAt(*sample.space.Find(address), address.value,
                                stack.rest->state.origin == kFrameInterrupted, now);
      is_unknown = site.rule.kind == kUnwindNone;
      if (is_unknown) return {RuleAnswer::Kind::kNotYet};
      managed.placements.push_back({static_cast<std::uint32_t>(stack.user.size()), site.frame});
      managed.unread |= site.is_unread;
      return {RuleAnswer::Kind::kCode, site.rule};
    };
    const WalkEnd end = WalkStack(stack.rest->state, stack.rest->copy, lookup, stack.user);
    if (!is_unknown) return end == WalkEnd::kPaused ? std::nullopt : std::optional(CutOf(end));
    stack.user.push_back({FrameAddress(&stack.rest->state)});
    managed.unread = true;
    return Cut::kUnknownRuntime;
  }

  std::size_t CacheBytes() const override { return site_bytes_ + TableBytes(); }
  void DropCaches() override {
    DropSites();
    images_.clear();
    image_bytes_ = 0;
    assemblies_.Clear();
  }

 private:
  struct Method {
    CompiledMethod code;
    Instant checked;
    bool is_replaced = false;
  };
  // What holds at one address.
  struct Site {
    UnwindRule rule{};
    std::shared_ptr<const ManagedFrame> frame;  // Null in a stub.
    std::shared_ptr<Method> method;             // Null if it was precompiled.
    Instant expires = Instant::max();
    bool is_unread = false;
  };

  static bool IsCurrent(Method& method, Instant now) {
    if (!method.is_replaced &&
        now - method.checked > (method.code.is_dynamic() ? 0s : kRecheckAfter)) {
      method.checked = now;
      method.is_replaced = method.code.IsReplaced();
    }
    return !method.is_replaced;
  }

  std::shared_ptr<Method> MethodAt(std::uint64_t address, Instant now) {
    if (const auto next = methods_.upper_bound(address); next != methods_.begin()) {
      const std::shared_ptr<Method>& known = std::prev(next)->second;
      if (known->code.FunctionAt(address) != nullptr && IsCurrent(*known, now)) return known;
    }
    auto code = CompiledMethod::Around(host_.memory(), address);
    if (!code) return nullptr;
    host_.DrainSoon();
    site_bytes_ += 2 * sizeof(Method);
    const std::uint64_t start = code->start();
    return methods_[start] = std::make_shared<Method>(*std::move(code), now);
  }

  const PrecompiledImage* ImageOf(const Space::Mapping& mapping) {
    if (!mapping.file || mapping.file->path.contains("memfd:")) return nullptr;
    const auto [entry, added] =
        images_.try_emplace({mapping.start.value, mapping.file->table_number});
    if (added)
      entry->second = PrecompiledImage::Find(host_.memory(), mapping.start.value, assemblies_);
    if (added && entry->second) image_bytes_ += entry->second->MemoryBytes();
    return entry->second ? &*entry->second : nullptr;
  }

  Site ReadSite(const Space::Mapping& mapping, std::uint64_t address, bool is_interrupted,
                Instant now) {
    const ProcessMemory& memory = host_.memory();
    Site site;
    LineText line;
    if (const PrecompiledImage* image = ImageOf(mapping)) {
      if (auto found = image->FunctionAt(address)) {
        site.rule = RuleAt(memory, image->base(), found->first, address, is_interrupted);
        line = std::move(found->second);
      }
    } else if (site.method = MethodAt(address, now); site.method) {
      const CompiledMethod& code = site.method->code;
      site.rule = RuleAt(memory, code.base(), *code.FunctionAt(address), address, is_interrupted);
      line = code.Describe(layout_, assemblies_, address);
      site.is_unread = line.function.empty() && !code.is_dynamic();
      if (site.is_unread) line.function = "[unread .NET code]";
    }
    if (!site.method && line.function.empty()) {
      // A stub only jumps on, and so is never a caller. With the process gone it could be anything.
      if (is_interrupted && memory.Read<char>(address)) site.rule = RuleOfLeaf();
      site.expires = now + kRecheckAfter;
    }
    if (!line.function.empty())
      site.frame = std::make_shared<ManagedFrame>("[dotnet]", std::vector{std::move(line)});
    return site;
  }

  const Site& SiteAt(const Space::Mapping& mapping, std::uint64_t address, bool is_interrupted,
                     Instant now) {
    const auto [entry, added] = sites_.try_emplace(2 * address + (is_interrupted ? 1 : 0));
    Site& site = entry->second;
    if (added || now > site.expires || (site.method && !IsCurrent(*site.method, now))) {
      site = ReadSite(mapping, address, is_interrupted, now);
      site_bytes_ += sizeof site + (site.frame ? BytesOf(*site.frame) : 0);
    }
    return site;
  }

  std::size_t TableBytes() const { return image_bytes_ + assemblies_.MemoryBytes(); }
  void DropSites() {
    sites_ = {};
    methods_.clear();
    site_bytes_ = 0;
  }

  Layout layout_;
  std::string name_;
  RuntimeHost& host_;
  Assemblies assemblies_;
  // By where their code is mapped, and from which file.
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::optional<PrecompiledImage>> images_;
  std::map<std::uint64_t, std::shared_ptr<Method>> methods_;  // By start.
  boost::unordered_flat_map<std::uint64_t, Site> sites_;
  std::size_t image_bytes_ = 0;
  std::size_t site_bytes_ = 0;
};

}  // namespace

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host) {
  constexpr std::string_view kVersionMark = "@(#)Version ";
  const std::uint64_t variable = binary.Find("g_dacTable");
  if (variable == 0) return nullptr;
  if (kHostMachine != Machine::kX86) return Fail(".NET is read only on x86-64");
  // Nothing exports the version, but it is in the data before that variable.
  const std::uint64_t mark = SearchBack(host.memory(), variable, 1 << 20, kVersionMark);
  if (mark == 0) return Fail(ErrorCode::kUnavailable, "its data is not mapped yet");
  const std::string text = host.memory().Bytes(mark + kVersionMark.size(), 8).value_or("");
  std::string_view rest = text;
  const int version = ParseNumber<int>(TakeUntil(rest, '.')).value_or(0);
  const auto* layout = std::ranges::find(kLayouts, version, &Layout::version);
  if (layout == kLayouts.end()) return Fail(".NET {} is unknown; 8, 9 and 10 are read", version);
  host.DrainSoon();
  return std::make_unique<DotNetRuntime>(*layout, host);
}

}  // namespace pilotlight::dotnet
