#include "runtimes/ruby/ruby_runtime.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "runtimes/ruby/reader.h"
#include "runtimes/ruby/sequence.h"
#include "runtimes/script_stack.h"

namespace pilotlight::ruby {
namespace {

static_assert(sizeof(RubyWalk) <= sizeof(ReaderContext::memory));

constexpr std::string_view kLibrary = "[ruby]";
constexpr std::size_t kMaxCacheBytes = 8 << 20;
constexpr auto kVersions = std::to_array({31, 32, 33, 34, 40});

class RubyRuntime final : public Runtime {
 public:
  RubyRuntime(int version, std::uint64_t object_class, RuntimeHost& host)
      : name_(fmt::format("Ruby {}.{}", version / 10, version % 10)),
        layout_{.frame_size = version < 33 ? 64U : 56U},
        objects_(host.memory(), version, object_class),
        host_(host) {
    host.Publish(kReaderRuby, layout_);
  }

  std::string_view name() const override { return name_; }

  std::optional<ReaderId> RunReader(ReaderContext& context, bool thread_is_still) override {
    if (!thread_is_still) return std::nullopt;
    std::memcpy(context.layout, &layout_, sizeof layout_);
    ReadRubyFrames(&context);
    return kReaderRuby;
  }

  void MergeFrames(const RuntimeSample& sample) override {
    static const ScriptFormat format{
        kReaderRuby, kRubyFrameWords,
        std::make_shared<ManagedFrame>(kLibrary, std::vector<LineText>{{"[unread Ruby code]"}})};
    const auto& output = sample.managed().reader_output[kReaderRuby];
    if (output && (loop_.empty() || layout_.context_slot == 0)) Learn(*output, sample.space);
    if (bytes_ > kMaxCacheBytes) DropCaches();
    MergeScriptFrames(sample, format, loop_, [this](std::span<const std::uint64_t> words) {
      const Object sequence = words[0] & ~std::uint64_t{kScriptEntry};
      return sequence == 0 ? CMethod(words[1], words[2]) : FrameOf(sequence, words[1], words[2]);
    });
  }

  std::size_t CacheBytes() const override { return bytes_; }
  void DropCaches() override {
    codes_.clear();
    c_methods_.clear();
    bytes_ = 0;
  }

 private:
  using Frames = std::map<std::pair<std::uint64_t, Object>, ScriptFrame>;
  struct Code {
    Sequence sequence;
    Frames frames;  // By counter and owner.
  };

  // The evaluation loop has no symbol in a stripped binary, but each instruction is an address in
  // it. Finding it also proves that the reader has the right context.
  void Learn(std::span<const std::uint64_t> output, const Space& space) {
    for (std::size_t at = 0; at + kRubyFrameWords < output.size(); at += kRubyFrameWords) {
      const std::uint64_t start =
          Sequence::StartOf(objects_, output[at] & ~std::uint64_t{kScriptEntry});
      if (start == 0) continue;
      loop_ = EvalLoop::Around({objects_.Word(start)}, space, host_.memory());
      if (loop_.empty()) continue;
      layout_.context_slot = output.back() >> kScriptStatusBits;
      return host_.Publish(kReaderRuby, layout_);
    }
  }

  ScriptFrame Keep(LineText line) {
    auto frame = std::make_shared<const ManagedFrame>(kLibrary, std::vector{std::move(line)});
    bytes_ += BytesOf(*frame) + 2 * sizeof(Frames::value_type);
    return frame;
  }

  ScriptFrame CMethod(std::uint64_t id, Object owner) {
    ScriptFrame& frame = c_methods_[{id, owner}];
    if (frame) return frame;
    const std::string name = objects_.NameOfId(id);
    return frame = Keep({objects_.PrefixOf(owner) + (name.empty() ? "[C method]" : name)});
  }

  // Null if it is gone.
  Code* FindCode(Object address, std::uint64_t counter) {
    const auto known = codes_.find(address);
    // Compiled code leaves the counter unset until it calls something.
    if (known != codes_.end() &&
        (known->second.sequence.Contains(counter) ||
         known->second.sequence.start == Sequence::StartOf(objects_, address))) {
      return &known->second;
    }
    std::optional<Sequence> read = Sequence::Read(objects_, address);
    if (!read) return nullptr;
    bytes_ += 2 * sizeof(Code) + read->file.size() + 2 * read->label.size();
    return &(codes_[address] = {*std::move(read)});
  }

  ScriptFrame FrameOf(Object address, std::uint64_t counter, Object owner) {
    Code* code = FindCode(address, counter);
    if (code == nullptr) return nullptr;
    const Sequence& sequence = code->sequence;
    ScriptFrame& frame = code->frames[{sequence.Contains(counter) ? counter : 0, owner}];
    if (frame) return frame;
    std::string name = sequence.label;
    if (name.ends_with(sequence.method) && !sequence.method.starts_with('<')) {
      name.insert(name.size() - sequence.method.size(), objects_.PrefixOf(owner));
    }
    return frame = Keep({std::move(name), sequence.file, sequence.LineAt(objects_, counter),
                         sequence.first_line});
  }

  std::string name_;
  RubyLayout layout_;
  Objects objects_;
  RuntimeHost& host_;
  EvalLoop loop_;
  std::unordered_map<Object, Code> codes_;
  Frames c_methods_;  // By ID and owner.
  std::size_t bytes_ = 0;
};

}  // namespace

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host) {
  const std::uint64_t api = binary.Find("ruby_api_version");
  const std::uint64_t object_class = binary.Find("rb_cObject");
  if (api == 0 || object_class == 0) return nullptr;
  if (binary.image->machine != kHostMachine) return Fail("this build is for another machine");
  const auto numbers = host.memory().Read<std::array<std::uint8_t, 8>>(api);
  // That class is among the last to be made.
  if (!numbers || host.memory().Read<Object>(binary.Find("rb_cThread")).value_or(0) == 0) {
    return Fail(ErrorCode::kUnavailable, "Ruby is starting");
  }
  const int version = (*numbers)[0] * 10 + (*numbers)[4];
  if (std::ranges::count(kVersions, version) == 0) {
    return Fail("version {}.{} is not one of 3.1 to 4.0", (*numbers)[0], (*numbers)[4]);
  }
  host.DrainSoon();
  return std::make_unique<RubyRuntime>(version, object_class, host);
}

}  // namespace pilotlight::ruby
