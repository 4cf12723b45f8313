#include "symbols/arm64/analysis.h"

#include <algorithm>

#include "base/bytes.h"
#include "symbols/arm64/instruction.h"
#include "symbols/frames/registers.h"

namespace pilotlight::symbols {
namespace {

using Flow = Arm64Instruction::Flow;

// More code than this without tables was built to be walked by frame pointers, as V8's is.
constexpr std::uint64_t kMaxBytes = 1 << 20;
constexpr std::uint64_t kWordBytes = 4;
constexpr std::uint32_t kNop = 0xd503201f;

// Before an instruction runs.
struct FrameShape {
  std::int32_t depth = 0;  // From the stack pointer to the CFA.
  // Where the caller's x29 and x30 are, from the CFA. Zero while they are in their registers.
  std::int32_t fp = 0;
  std::int32_t link = 0;

  bool operator==(const FrameShape&) const = default;
};

enum class Direction { kForward, kBackward };

// The shape on the other side of `instruction`. Nothing if there is no telling, or it is absurd.
std::optional<FrameShape> Cross(const Arm64Instruction& instruction, FrameShape shape,
                                Direction direction) {
  if (instruction.loses_sp || (instruction.flow == Flow::kCall && shape.link == 0)) return {};
  const bool is_forward = direction == Direction::kForward;
  const std::int32_t depth_before = shape.depth - (is_forward ? 0 : instruction.growth);
  shape.depth = depth_before + (is_forward ? instruction.growth : 0);
  const auto move = [&](std::optional<std::int32_t> slot, std::int32_t& place) {
    if (!slot) return;
    // Backwards, a load is what shows that the register was saved.
    if (instruction.is_store == is_forward) {
      if (place == 0) place = *slot - depth_before;
    } else if (place == *slot - depth_before) {
      place = 0;
    }
  };
  move(instruction.fp_slot, shape.fp);
  move(instruction.link_slot, shape.link);
  const auto is_inside = [&](std::int32_t place) { return -shape.depth <= place && place <= 0; };
  if (shape.depth > INT16_MAX || !is_inside(shape.fp) || !is_inside(shape.link)) return {};
  return shape;
}

UnwindRule RuleOf(const FrameShape& shape) {
  UnwindRule rule = LeafRule(Machine::kArm64, shape.depth);
  rule.fp_offset = static_cast<std::int16_t>(shape.fp);
  if (shape.link == 0) return rule;
  rule.flags = rule.other_register = 0;
  rule.return_offset = static_cast<std::int16_t>(shape.link);
  return rule;
}

// One stretch of code, whose instructions go by their positions in it.
class FlowGraph {
 public:
  explicit FlowGraph(std::string_view code) {
    for (ByteReader reader(code); reader.rest().size() >= kWordBytes;) {
      const auto word = reader.Fixed<std::uint32_t>();
      nodes_.push_back({word, Arm64Instruction::Decode(word)});
    }
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      ForEachNext(at, [&](std::size_t next) { edges_.emplace_back(next, at); });
    }
    std::ranges::sort(edges_);
  }

  // The surest evidence comes first: a call may never return, and what follows be another's code.
  void Solve() {
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      if (LeavesFunction(at)) nodes_[at].shape.emplace();
    }
    SpreadBackward(/*over_calls=*/false);
    MarkFunctionStarts();
    SpreadBackward(/*over_calls=*/false);
    SpreadForward();
    SpreadBackward(/*over_calls=*/true);  // To the cases of switches.
    SpreadForward();
  }

  // Function by function, since frames without a name are grouped by those.
  void AddRows(std::uint64_t code_start, TableDraft& table) const {
    std::vector<UnwindTable::Row> rows;
    const auto end_function = [&](std::uint64_t end) {
      const bool tells_nothing = rows.empty() || (rows.size() == 1 && rows[0].rule == UnwindRule{});
      if (!tells_nothing) table.Add({rows[0].start.value, end}, rows);
      rows.clear();
    };
    Flow last = Flow::kNext;
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      const Node& node = nodes_[at];
      const std::uint64_t address = code_start + kWordBytes * at;
      if (node.word != kNop) {
        const bool has_frame = node.shape && node.shape != FrameShape{};
        if (last != Flow::kNext && last != Flow::kBranch && !has_frame) end_function(address);
        last = node.instruction.flow;
      }
      UnwindRule rule = node.shape ? RuleOf(*node.shape) : UnwindRule{};
      if (StartsThread(at)) rule = {.kind = kUnwindRoot};
      if (rows.empty() || rows.back().rule != rule) rows.push_back({{address}, rule});
    }
    end_function(code_start + kWordBytes * nodes_.size());
  }

 private:
  struct Node {
    std::uint32_t word;
    Arm64Instruction instruction;
    std::optional<FrameShape> shape;
    bool is_settled = false;  // With no shape: it has several, or one that cannot be followed.
  };

  template <class Visit>
  void ForEachNext(std::size_t at, Visit visit) const {
    const Arm64Instruction& instruction = nodes_[at].instruction;
    const Flow flow = instruction.flow;
    const bool runs_on = flow == Flow::kNext || flow == Flow::kBranch || flow == Flow::kCall;
    if (runs_on && at + 1 < nodes_.size()) visit(at + 1);
    if (flow == Flow::kCall || !instruction.distance) return;
    if (at + *instruction.distance < nodes_.size()) visit(at + *instruction.distance);
  }

  // By returning, or by a jump to code that has a table.
  bool LeavesFunction(std::size_t at) const {
    const Arm64Instruction& instruction = nodes_[at].instruction;
    return instruction.flow == Flow::kReturn ||
           (instruction.flow == Flow::kJump && instruction.distance &&
            at + *instruction.distance >= nodes_.size());
  }

  // In clone, the new thread calls its function and then the system call exit.
  bool StartsThread(std::size_t at) const {
    constexpr std::uint32_t kMoveExitToX8 = 0xd2800ba8;
    constexpr std::uint32_t kSystemCall = 0xd4000001;
    return nodes_[at].instruction.flow == Flow::kCall && !nodes_[at].instruction.distance &&
           at + 2 < nodes_.size() && nodes_[at + 1].word == kMoveExitToX8 &&
           nodes_[at + 2].word == kSystemCall;
  }

  // What is called starts a frame, and so does a push: compilers have only one.
  void MarkFunctionStarts() {
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      const Arm64Instruction& instruction = nodes_[at].instruction;
      std::size_t start = nodes_.size();
      if (instruction.flow == Flow::kCall && instruction.distance)
        start = at + *instruction.distance;
      if (instruction.is_store && instruction.growth > 0) start = at;
      if (start < nodes_.size() && !nodes_[start].shape) nodes_[start].shape.emplace();
    }
  }

  // Returns their positions.
  std::vector<std::size_t> SettleThoseWithShapes() {
    std::vector<std::size_t> known;
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      if (!nodes_[at].shape) continue;
      nodes_[at].is_settled = true;
      known.push_back(at);
    }
    return known;
  }

  void SpreadBackward(bool over_calls) {
    for (std::vector<std::size_t> waiting = SettleThoseWithShapes(); !waiting.empty();) {
      const std::size_t at = waiting.back();
      waiting.pop_back();
      for (const auto& [to, from] : std::ranges::equal_range(edges_, at, {}, &Edge::first)) {
        Node& node = nodes_[from];
        if (node.is_settled || (node.instruction.flow == Flow::kCall && !over_calls)) continue;
        node.shape = Cross(node.instruction, *nodes_[at].shape, Direction::kBackward);
        node.is_settled = node.shape.has_value();
        if (node.shape) waiting.push_back(from);
      }
    }
  }

  // A node changes twice at most: it gets a shape, and loses it to a path that disagrees.
  void SpreadForward() {
    std::vector<std::size_t> waiting = SettleThoseWithShapes();
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      if (nodes_[at].instruction.loses_sp) waiting.push_back(at);
    }
    while (!waiting.empty()) {
      const std::size_t at = waiting.back();
      const Node& node = nodes_[at];
      waiting.pop_back();
      const std::optional<FrameShape> after =
          node.shape ? Cross(node.instruction, *node.shape, Direction::kForward) : std::nullopt;
      ForEachNext(at, [&](std::size_t position) {
        Node& next = nodes_[position];
        // That may well be the padding before another function.
        if (node.instruction.flow == Flow::kCall && next.word == kNop) return;
        if (next.is_settled || (after && next.shape == after)) return;
        next.shape = next.shape ? std::nullopt : after;
        next.is_settled = !next.shape;
        waiting.push_back(position);
      });
    }
  }

  using Edge = std::pair<std::size_t, std::size_t>;  // To, and from.

  std::vector<Node> nodes_;
  std::vector<Edge> edges_;
};

}  // namespace

void AddArm64RowsByAnalysis(const ElfFile& file, TableDraft& table) {
  const std::vector<AddressRange> gaps = table.Gaps();
  std::uint64_t total = 0;
  for (const AddressRange& gap : gaps) total += gap.size();
  if (total > kMaxBytes) return;
  for (const AddressRange& gap : gaps) {
    if (gap.start % kWordBytes != 0) continue;
    FlowGraph graph(file.BytesIn(gap));
    graph.Solve();
    graph.AddRows(gap.start, table);
  }
}

}  // namespace pilotlight::symbols
