#include "profile/stack_reader.h"

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

namespace pilotlight {

std::string_view FoldedSuffix(const Call& call) {
  if (call.kind == FrameKind::kKernel) return "_[k]";
  if (call.inlined) return "_[i]";
  return call.kind == FrameKind::kManaged ? "_[j]" : "";
}

struct StackReader::State {
  struct Expansion {
    std::uint32_t first = 0;  // Position in `expanded`.
    std::uint32_t size = 0;   // Zero until the frame has been met.
  };

  Call Named(std::string_view name, Call::Origin origin) {
    auto known = numbers.find(name);
    if (known == numbers.end()) {
      // The dictionary keeps symbols alive; the other names are made up here.
      if (origin != Call::Origin::kSymbol) name = made_names.emplace_back(name);
      known = numbers.emplace(name, names.size()).first;
      names.push_back(name);
    }
    return {.name = known->first, .function = known->second, .origin = origin};
  }

  void Append(const Frame& frame, const Line& line) {
    Call call = line.function == StringId::kEmpty
                    ? Named(UnnamedFrameText(dictionary, frame), Call::Origin::kAddress)
                    : Named(dictionary[line.function], Call::Origin::kSymbol);
    call.kind = frame.kind;
    call.inlined = line.inlined;
    call.binary = frame.binary;
    call.file = line.file;
    call.line = line.line;
    expanded.push_back(call);
  }

  std::span<const Call> Expand(FrameId id) {
    if (Index(id) >= expansions.size()) expansions.resize(dictionary.frame_count());
    Expansion& expansion = expansions[Index(id)];
    if (expansion.size == 0) {
      const Frame frame = dictionary[id];
      expansion.first = expanded.size();
      if (frame.lines.empty()) Append(frame, {});
      for (const Line& line : frame.lines) Append(frame, line);
      expansion.size = expanded.size() - expansion.first;
    }
    return std::span(expanded).subspan(expansion.first, expansion.size);
  }

  const Dictionary& dictionary;
  std::vector<std::string_view> names;
  std::deque<std::string> made_names;
  boost::unordered_flat_map<std::string_view, std::uint32_t, std::hash<std::string_view>> numbers;
  std::vector<Expansion> expansions;  // By frame.
  std::vector<Call> expanded;
  std::vector<Call> calls;
};

StackReader::StackReader(const Dictionary& dictionary)
    : state_(std::make_unique<State>(dictionary)) {}

StackReader::~StackReader() = default;

std::span<const Call> StackReader::Read(StackId stack) {
  std::vector<Call>& calls = state_->calls;
  calls.clear();
  const auto [frames, cut] = state_->dictionary[stack];
  if (cut != Cut::kWhole) {
    const std::string name = "[cut: " + std::string(CutReason(cut)) + "]";
    calls.push_back(state_->Named(name, Call::Origin::kStandIn));
  }
  for (const FrameId frame : frames) {
    for (const Call& call : state_->Expand(frame)) calls.push_back(call);
  }
  if (calls.empty()) calls.push_back(state_->Named("[no stack]", Call::Origin::kStandIn));
  return calls;
}

std::vector<std::string> StackReader::ReadNames(StackId stack) {
  std::vector<std::string> names;
  for (const Call& call : Read(stack)) names.emplace_back(call.name);
  return names;
}

std::size_t StackReader::function_count() const { return state_->names.size(); }

std::string_view StackReader::Name(std::uint32_t function) const { return state_->names[function]; }

}  // namespace pilotlight
