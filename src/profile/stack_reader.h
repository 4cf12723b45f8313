#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "profile/dictionary.h"

namespace pilotlight {

// One function on a stack, as people read it.
struct Call {
  enum class Origin : std::uint8_t {
    kSymbol,   // A function's own name.
    kAddress,  // Code without a name: "libfoo.so+0x1a20".
    kStandIn,  // No frame at all: "[cut: REASON]" or "[no stack]".
  };

  std::string_view name;
  std::uint32_t function = 0;  // Numbers the distinct names of one reader, densely from zero.
  Origin origin = Origin::kSymbol;
  FrameKind kind = FrameKind::kNamed;
  bool inlined = false;
  BinaryId binary{};
  StringId file{};
  std::uint32_t line = 0;
};

// What folded text appends to the name: "_[k]", "_[j]", "_[i]" or nothing.
std::string_view FoldedSuffix(const Call& call);
inline constexpr std::array<std::string_view, kFrameKindCount> kFrameKindNames{"named", "native",
                                                                               "kernel", "managed"};

// Reads stacks as lists of functions. A function is identified by its name, so it stays the same
// at other addresses and in other builds. Use from one thread; the dictionary must outlive it.
class StackReader {
 public:
  explicit StackReader(const Dictionary& dictionary);
  ~StackReader();

  // Root first, with inlined functions expanded, and never empty: a cut stack begins with
  // "[cut: REASON]", and the empty one is "[no stack]". The span lasts until the next call, and
  // the names as long as the reader.
  std::span<const Call> Read(StackId stack);
  std::vector<std::string> ReadNames(StackId stack);

  // Of the functions met so far.
  std::size_t function_count() const;
  std::string_view Name(std::uint32_t function) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pilotlight
