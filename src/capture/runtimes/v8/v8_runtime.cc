#include "capture/runtimes/v8/v8_runtime.h"

#include <algorithm>
#include <vector>

#include "capture/runtimes/v8/late_notes.h"
#include "capture/runtimes/v8/namer.h"

namespace pilotlight::v8 {
namespace {

// Frames are quickly made again from the tables, and those from the process.
constexpr std::size_t kMostFrameBytes = 3 << 20;
constexpr std::size_t kMostTableBytes = 6 << 20;

// Whether the native walk left it by the frame pointer, and so perhaps missed its caller.
bool IsBare(const Space& space, RuntimeAddress address) {
  const Space::Mapping* mapping = space.Find(address);
  if (mapping == nullptr || !mapping->file) return true;
  const CodeFile& file = *mapping->file;
  const auto elf = file.ToElfAddress(mapping->ToFileOffset(address));
  return !elf || file.image->table.RuleAt(*elf).kind == kUnwindNone;
}

class V8Runtime final : public Runtime {
 public:
  V8Runtime(Layout layout, RuntimeHost& host)
      : host_(host), heap_(host.memory(), std::move(layout)) {}

  std::string_view name() const override { return heap_.layout().name; }
  void Weave(const RuntimeSample& sample) override;

  std::size_t CacheBytes() const override { return namer_.MemoryBytes() + TableBytes(); }
  void DropCaches() override {
    namer_.Clear();
    codes_.Clear();
    functions_.Clear();
  }

 private:
  // What is known of one native frame. Only a leaf has the second note.
  struct Slot {
    Note note;
    Note enclosing;
    bool is_noted = false;
  };

  void MatchNotes(const RuntimeSample& sample);
  void FillGaps(const RuntimeSample& sample);
  void PlaceCaller(const RuntimeSample& sample, std::uint32_t depth, const Note& note);
  void PlaceLeaf(const RuntimeSample& sample, std::uint32_t depth, const Slot& slot);
  Named Name(const RuntimeSample& sample, const Note& note);
  std::size_t TableBytes() const { return functions_.MemoryBytes() + codes_.MemoryBytes(); }
  void Trim();

  RuntimeHost& host_;
  Heap heap_;
  Functions functions_{heap_};
  Codes codes_{heap_, functions_};
  Namer namer_{heap_, functions_, codes_};
  LateNotes late_{heap_, functions_, codes_};
  std::vector<Slot> slots_;  // By depth, for the sample at hand.
};

// The reader and the native walk meet the same return addresses in the same order.
void V8Runtime::MatchNotes(const RuntimeSample& sample) {
  const std::vector<RuntimeAddress>& frames = sample.stack.user;
  slots_.assign(frames.size(), {});
  std::span<const std::uint64_t> words;
  if (const auto& notes = sample.managed().notes[kReaderV8]) words = *notes;
  for (auto next = frames.begin(); !words.empty();) {
    Slot slot{.note = Note::Take(words), .is_noted = true};
    if (slot.note.kind == kV8Full) sample.managed().unread = true;
    if (slot.note.kind == kV8Leaf) {
      slot.enclosing = Note::Take(words);
      if (!IsBare(sample.space, {slot.note.address})) slot.note = slot.enclosing;
    }
    const auto found = std::find(next, frames.end(), RuntimeAddress{slot.note.address});
    if (found == frames.end()) continue;
    slots_[found - frames.begin()] = slot;
    next = found + 1;
  }
}

void V8Runtime::FillGaps(const RuntimeSample& sample) {
  std::span<const std::pair<std::size_t, BareFrame>> copied;
  if (sample.stack.rest) copied = sample.stack.rest->bare_frames;
  std::array<Note, 64> recent{};  // Spares recursion the search.
  for (std::size_t depth = 0; depth < slots_.size(); ++depth) {
    while (!copied.empty() && copied.front().first < depth) copied = copied.subspan(1);
    Slot& slot = slots_[depth];
    const std::uint64_t address = sample.stack.user[depth].value;
    if (slot.is_noted) continue;
    const auto is_same_call = [&](const Note& note) {
      return note.address == address && note.kind == kV8Compiled;
    };
    if (AnonymousStart(sample.space, address) != 0) {
      Note& cached = recent.at(address % recent.size());
      if (!is_same_call(cached)) {
        const auto inner = std::span(slots_).first(depth);
        const auto found = std::ranges::find_if(inner, is_same_call, &Slot::note);
        if (found != inner.end()) cached = found->note;
      }
      if (is_same_call(cached)) slot.note = cached;
    }
    if (slot.note.kind != kV8Other || copied.empty() || copied.front().first != depth) continue;
    const BareFrame& frame = copied.front().second;
    if (frame.origin == kFrameInterrupted) {
      std::tie(slot.note, slot.enclosing) = late_.OfLeaf(sample, frame);
    } else {
      slot.note = late_.OfCaller(sample, frame);
    }
  }
}

Named V8Runtime::Name(const RuntimeSample& sample, const Note& note) {
  return namer_.Name(note, AnonymousStart(sample.space, note.address), sample.time);
}

void V8Runtime::PlaceCaller(const RuntimeSample& sample, std::uint32_t depth, const Note& note) {
  Named named = Name(sample, note);
  sample.managed().unread |= named.unread;
  if (!named.frame) return;
  // A builtin can run in a function's frame, such as the one that leaves baseline code.
  const bool is_builtin =
      note.kind == kV8Compiled && AnonymousStart(sample.space, note.address) == 0;
  sample.managed().placements.push_back({depth, std::move(named.frame), is_builtin});
}

void V8Runtime::PlaceLeaf(const RuntimeSample& sample, std::uint32_t depth, const Slot& slot) {
  ManagedParts& managed = sample.managed();
  const Note& enclosing = slot.enclosing;
  if (enclosing.kind == kV8Wasm || enclosing.kind == kV8Regexp) {
    PlaceCaller(sample, depth, {enclosing.kind, slot.note.address});
    return;
  }
  Note note = slot.note;
  Named leaf = Name(sample, note);
  if (!leaf.is_noted_function && enclosing.function.shared != 0 &&
      note.function != enclosing.function) {
    note.function = enclosing.function;
    leaf = Name(sample, note);
  }
  if (leaf.frame) managed.placements.push_back({depth, leaf.frame});
  if (enclosing.kind == kV8Other) return;
  if (leaf.is_noted_function && note.function == enclosing.function) return;

  const bool is_anonymous = AnonymousStart(sample.space, slot.note.address) != 0;
  Named caller = Name(sample, enclosing);
  // Unknown code that a function has called is not JavaScript. Otherwise it may be that function's.
  managed.unread |= caller.unread || (!leaf.frame && is_anonymous && enclosing.address == 0);
  if (caller.frame) managed.placements.push_back({depth, std::move(caller.frame), true});
}

void V8Runtime::Weave(const RuntimeSample& sample) {
  Trim();
  const std::size_t table_bytes = TableBytes();
  MatchNotes(sample);
  FillGaps(sample);
  for (std::uint32_t depth = 0; depth < slots_.size(); ++depth) {
    const Slot& slot = slots_[depth];
    if (slot.note.kind == kV8Leaf) {
      PlaceLeaf(sample, depth, slot);
    } else if (slot.note.kind != kV8Other) {
      PlaceCaller(sample, depth, slot.note);
    }
  }
  if (sample.managed().unread) sample.managed().settled = false;
  if (TableBytes() != table_bytes) host_.Hurry();
}

void V8Runtime::Trim() {
  if (namer_.MemoryBytes() > kMostFrameBytes) namer_.Clear();
  if (TableBytes() > kMostTableBytes) {
    codes_.Clear();
    functions_.Clear();
  }
}

}  // namespace

std::unique_ptr<Runtime> MakeRuntime(Layout layout, RuntimeHost& host) {
  host.Publish(kReaderV8, layout.reader);
  host.Hurry();
  return std::make_unique<V8Runtime>(std::move(layout), host);
}

Result<std::unique_ptr<Runtime>> Attach(const Candidate& candidate, RuntimeHost& host) {
  if (candidate.image == nullptr || !HoldsV8(candidate)) return nullptr;
  ASSIGN_OR_RETURN(Layout layout, ReadLayout(candidate, host.memory()));
  return MakeRuntime(std::move(layout), host);
}

}  // namespace pilotlight::v8
