#include "runtimes/php/php_runtime.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "runtimes/php/reader.h"
#include "runtimes/script_stack.h"

namespace pilotlight::php {
namespace {

static_assert(sizeof(PhpWalk) <= sizeof(ReaderContext::memory));

constexpr std::string_view kLibrary = "[php]";
constexpr std::size_t kMaxCacheBytes = 4 << 20;

struct Version {
  std::uint32_t api;
  std::string_view name;
  PhpLayout offsets;  // `current_frame` counts from executor_globals.
};
constexpr auto kVersions = std::to_array<Version>({
    {20210902, "PHP 8.1", {488, 68, 72, 144}},
    {20220829, "PHP 8.2", {488, 80, 88, 152}},
    {20230831, "PHP 8.3", {488, 76, 80, 144}},
    {20240924, "PHP 8.4", {488, 96, 104, 168}},
    {20250925, "PHP 8.5", {512, 96, 104, 168}},
});

// Every extension records the version that it was built for, and the first is the core.
std::uint32_t ApiVersion(std::uint64_t module_registry, const ProcessMemory& memory) {
  const auto buckets = memory.Read<std::uint64_t>(module_registry + 16);
  const auto used = memory.Read<std::uint32_t>(module_registry + 24);
  const auto core = buckets && used > 0U ? memory.Read<std::uint64_t>(*buckets) : std::nullopt;
  return core ? memory.Read<std::uint32_t>(*core + 4).value_or(0) : 0;
}

// PHP's own, in which a byte has the sign that this machine gives a char.
std::uint64_t HashOf(std::string_view text) {
  std::uint64_t hash = 5381;
  for (const char byte : text) hash = hash * 33 + static_cast<std::uint64_t>(std::int64_t{byte});
  return hash | 1ULL << 63;
}

std::optional<std::string> ReadName(const ProcessMemory& memory, std::uint64_t word) {
  constexpr std::uint64_t kLongest = 4096;
  if (word == 0) return "";
  const std::uint64_t string = word & ((1ULL << kPhpAddressBits) - 1);
  const std::uint64_t size = memory.Read<std::uint64_t>(string + 16).value_or(0);
  std::optional<std::string> text =
      size - 1 < kLongest ? memory.Bytes(string + 24, size) : std::nullopt;
  if (!text) return std::nullopt;
  const std::uint64_t digest = word >> kPhpAddressBits;
  const std::uint64_t ending = memory.Read<std::uint64_t>(string + 16 + size).value_or(0);
  if (digest != PhpDigest(HashOf(*text)) && digest != PhpDigest(size + ending)) return std::nullopt;
  text->resize(std::min(text->find('\0'), text->size()));  // As in an anonymous class's.
  return IsValidUtf8(*text) ? text : std::nullopt;
}

std::string QualifiedName(std::string_view scope, std::string_view function, const LineText& at) {
  if (function.empty()) return "{main}";
  // Before 8.4 all closures have one name.
  if (function.ends_with("{closure}")) {
    return fmt::format("{{closure:{}:{}}}", BaseName(at.file), at.start_line);
  }
  if (scope.empty() || function.starts_with("{closure:")) return std::string(function);
  return fmt::format("{}::{}", scope, function);
}

class PhpRuntime final : public Runtime {
 public:
  PhpRuntime(std::string_view name, const PhpLayout& layout, EvalLoop loop, RuntimeHost& host)
      : name_(name), layout_(layout), loop_(std::move(loop)), host_(host) {}

  std::string_view name() const override { return name_; }

  std::optional<ReaderId> RunReader(ReaderContext& context, bool thread_is_still) override {
    if (!thread_is_still) return std::nullopt;
    std::memcpy(context.layout, &layout_, sizeof layout_);
    ReadPhpFrames(&context);
    return kReaderPhp;
  }

  void MergeFrames(const RuntimeSample& sample) override {
    static const ScriptFormat format{
        kReaderPhp, kPhpFrameWords,
        std::make_shared<ManagedFrame>(kLibrary, std::vector<LineText>{{"[unread PHP code]"}})};
    // The reader gives the same frames to every thread, but the others are a library's.
    if (sample.tid != 0 && sample.tid != host_.pid()) return;
    if (bytes_ > kMaxCacheBytes) DropCaches();
    MergeScriptFrames(sample, format, loop_, [this](auto words) { return FrameOf(words); });
  }

  std::size_t CacheBytes() const override { return bytes_; }
  void DropCaches() override {
    frames_.clear();
    names_.clear();
    bytes_ = 0;
  }

 private:
  const std::string* NameOf(std::uint64_t word) {
    if (const auto known = names_.find(word); known != names_.end()) return &known->second;
    std::optional<std::string> text = ReadName(host_.memory(), word);
    host_.DrainSoon();
    if (!text) return nullptr;
    bytes_ += 2 * sizeof(decltype(names_)::value_type) + text->size();
    return &names_.emplace(word, *std::move(text)).first->second;
  }

  ScriptFrame FrameOf(std::span<const std::uint64_t> words) {
    const std::array key{words[0] & ~std::uint64_t{kScriptEntry}, words[1], words[2], words[3]};
    if (const auto known = frames_.find(key); known != frames_.end()) return known->second;
    const std::string* function = NameOf(key[0]);
    const std::string* scope = NameOf(key[1]);
    const std::string* file = NameOf(key[2]);
    if (function == nullptr || scope == nullptr || file == nullptr) return nullptr;
    LineText line{"", *file, static_cast<std::uint32_t>(key[3] >> 32),
                  static_cast<std::uint32_t>(key[3])};
    line.function = QualifiedName(*scope, *function, line);
    const auto frame = std::make_shared<const ManagedFrame>(kLibrary, std::vector{std::move(line)});
    bytes_ += BytesOf(*frame) + 2 * sizeof key;
    return frames_[key] = frame;
  }

  std::string_view name_;
  PhpLayout layout_;
  EvalLoop loop_;
  RuntimeHost& host_;
  std::unordered_map<std::uint64_t, std::string> names_;
  std::map<std::array<std::uint64_t, kPhpFrameWords>, ScriptFrame> frames_;
  std::size_t bytes_ = 0;
};

}  // namespace

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host) {
  const std::uint64_t modules = binary.Find("module_registry");
  if (modules == 0 || binary.Find("execute_ex") == 0) return nullptr;
  if (binary.image->machine != kHostMachine) return Fail("this build is for another machine");
  const std::uint64_t globals = binary.Find("executor_globals");
  if (globals == 0) return Fail("this is a thread-safe build");
  const std::uint32_t api = ApiVersion(modules, host.memory());
  if (api == 0) return Fail(ErrorCode::kUnavailable, "PHP is starting");
  const auto* version = std::ranges::find(kVersions, api, &Version::api);
  if (version == kVersions.end()) {
    return Fail("this version is not one of {} to {}", kVersions.front().name,
                kVersions.back().name);
  }
  ASSIGN_OR_RETURN(EvalLoop loop, EvalLoop::Find(binary, "execute_ex", host.memory()));
  PhpLayout layout = version->offsets;
  layout.current_frame += globals;
  host.Publish(kReaderPhp, layout);
  host.DrainSoon();
  return std::make_unique<PhpRuntime>(version->name, layout, std::move(loop), host);
}

}  // namespace pilotlight::php
