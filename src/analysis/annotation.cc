#include "analysis/annotation.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "analysis/statistics/intervals.h"
#include "base/text.h"
#include "profile/stack_reader.h"

namespace pilotlight {
namespace {

// Whether `name` is `typed` but for a namespace before it, or parameters or a suffix after it.
bool IsShortFor(std::string_view typed, std::string_view name) {
  const std::size_t at = name.find(typed);
  if (at == name.npos) return false;
  const std::string_view after = name.substr(at + typed.size());
  return (at == 0 || std::string_view(":. /").contains(name[at - 1])) &&
         (after.empty() || std::string_view("(<@ ").contains(after.front()));
}

Result<std::string> ChooseFunction(const Profile& profile, std::string_view typed) {
  StackReader reader(profile.dictionary);
  std::map<std::string_view, Int128> matches;
  for (const Profile::Row& row : profile.rows) {
    for (const Call& call : reader.Read(row.stack)) {
      if (call.name == typed) return std::string(typed);
      if (call.name.contains(typed)) matches[call.name] += row.value.sum;
    }
  }
  const auto is_short = [typed](const auto& match) { return IsShortFor(typed, match.first); };
  if (std::ranges::any_of(matches, is_short)) std::erase_if(matches, std::not_fn(is_short));
  if (matches.size() == 1) return std::string(matches.begin()->first);
  if (matches.empty()) {
    return Fail(ErrorCode::kNotFound,
                "no sample is in a function named '{}'; 'top -n 0' lists the names", typed);
  }
  std::vector<std::string> names;
  names.reserve(matches.size());
  for (const auto& [name, sum] : matches) names.emplace_back(name);
  std::ranges::stable_sort(names, {},
                           [&matches](const std::string& name) { return -matches[name]; });
  names.resize(std::min<std::size_t>(names.size(), 4));
  return Fail(ErrorCode::kUsage, "'{}' fits {} functions; give more of the name, such as: {}",
              typed, matches.size(), JoinText(names, " or "));
}

class Annotator {
 public:
  Annotator(const Profile& profile, std::string function)
      : dictionary_(profile.dictionary),
        result_{.type = profile.type,
                .function = std::move(function),
                .all = profile.Total(),
                .notes = profile.notes} {}

  void Add(const Profile::Row& row) {
    const std::span<const FrameId> frames = dictionary_[row.stack].frames;
    // Where the function's own code is running: in the last frame, or inlined into its callers.
    std::size_t last_real = frames.size();
    while (last_real > 1 && IsInlined(frames[last_real - 1])) --last_real;
    counted_.clear();
    for (std::size_t at = frames.size(); at-- > 0;) {
      const Frame frame = dictionary_[frames[at]];
      if (frame.lines.empty() && UnnamedFrameText(dictionary_, frame) == result_.function) {
        AddFrame(frame, {}, at + 1 == frames.size(), row.value);
      }
      for (std::size_t depth = frame.lines.size(); depth-- > 0;) {
        if (dictionary_[frame.lines[depth].function] != result_.function) continue;
        const bool is_self = at + 1 >= last_real && counted_.empty();
        AddFrame(frame, frame.lines[depth], is_self, row.value);
        const std::span<const Line> innermost = dictionary_[frames.back()].lines;
        if (is_self && !innermost.empty() && &innermost.back() != &frame.lines[depth]) {
          AddInlined(frame.lines[depth], innermost.back(), row.value);
        }
      }
    }
  }

  Annotation Finish() && {
    for (auto& [key, line] : lines_) {
      std::ranges::stable_sort(line.inlined, {},
                               [](const auto& inlined) { return -inlined.self.sum; });
      result_.lines.push_back(std::move(line));
    }
    for (auto& [key, copy] : code_) {
      for (auto& [address, instruction] : copy.instructions)
        copy.code.instructions.push_back(instruction);
      result_.code.push_back(std::move(copy.code));
    }
    std::ranges::stable_sort(result_.code, {}, [](const auto& code) { return -code.total.sum; });
    if (result_.lines.empty()) {
      result_.notes.emplace_back(
          "the profile has no source lines for this function; build with -g, or "
          "give its debug file to 'pilotlight symbols add'");
    }
    // Memory is sampled where it is allocated, not by an interrupt.
    const ProfileType& type = result_.type;
    const bool can_skid = type.aggregation == Aggregation::kSum && !type.name.starts_with("alloc");
    if (can_skid && !result_.code.empty() && result_.cost.self.sum != 0) {
      result_.notes.emplace_back(
          "samples skid: a slow instruction's cost usually shows on one just "
          "after it, and so at times on the next line");
    }
    return std::move(result_);
  }

 private:
  struct Copy {
    Annotation::Code code;
    std::map<std::uint64_t, Annotation::Instruction> instructions;
  };

  bool IsInlined(FrameId id) const {
    const Frame frame = dictionary_[id];
    return !frame.lines.empty() && frame.lines.front().inlined;
  }

  void AddOnce(Value& total, const Value& value) {
    if (counted_.insert(&total).second) total += value;
  }

  void Charge(Annotation::Cost& cost, bool is_self, const Value& value) {
    if (is_self) cost.self += value;
    AddOnce(cost.total, value);
  }

  Annotation::SourceLine& LineAt(const Line& line) {
    const std::string_view file = dictionary_[line.file];
    const auto [at, added] = lines_.try_emplace({file, line.line});
    if (added) at->second = {std::string(file), line.line};
    return at->second;
  }

  void AddFrame(const Frame& frame, const Line& line, bool is_self, const Value& value) {
    Charge(result_.cost, is_self, value);
    if (line.line != 0) Charge(LineAt(line).cost, is_self, value);
    if (frame.kind != FrameKind::kNative || frame.address == 0) return;
    const StringId symbol = frame.lines.empty() ? StringId::kEmpty : frame.lines.front().function;
    const auto [copy, added] = code_.try_emplace({frame.binary, frame.function_start, symbol});
    Annotation::Code& code = copy->second.code;
    if (added) {
      const Binary binary = dictionary_[frame.binary];
      code = {std::string(dictionary_[binary.path]), std::string(dictionary_[binary.file_id]),
              frame.lines.empty() ? result_.function : std::string(dictionary_[symbol]),
              frame.function_start};
    }
    AddOnce(code.total, value);
    const Annotation::Instruction fresh{frame.address, line.line};
    Charge(copy->second.instructions.try_emplace(frame.address, fresh).first->second.cost, is_self,
           value);
  }

  void AddInlined(const Line& call, const Line& innermost, const Value& value) {
    if (call.line == 0) return;
    std::vector<Annotation::Inlined>& all = LineAt(call).inlined;
    const std::string_view function = dictionary_[innermost.function];
    auto known = std::ranges::find_if(all, [&](const Annotation::Inlined& each) {
      return each.line == innermost.line && each.function == function;
    });
    if (known == all.end()) {
      known = all.insert(
          known, {std::string(function), std::string(dictionary_[innermost.file]), innermost.line});
    }
    known->self += value;
  }

  const Dictionary& dictionary_;
  Annotation result_;
  std::map<std::pair<std::string_view, std::uint32_t>, Annotation::SourceLine> lines_;
  std::map<std::tuple<BinaryId, std::uint64_t, StringId>, Copy> code_;
  std::set<const Value*> counted_;  // The totals that the current stack has added to.
};

}  // namespace

Result<Annotation> Annotate(const Profile& profile, std::string_view function) {
  ASSIGN_OR_RETURN(std::string name, ChooseFunction(profile, function));
  Annotator annotator(profile, std::move(name));
  for (const Profile::Row& row : profile.rows) annotator.Add(row);
  return std::move(annotator).Finish();
}

Estimate ShareOf(const Annotation& annotation, const Value& part) {
  return EstimateShare(part, annotation.cost.total);
}

}  // namespace pilotlight
