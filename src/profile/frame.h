#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace pilotlight {

// Positions in one Dictionary, dense from zero. Zero is the empty entry of each table.
enum class StringId : std::uint32_t { kEmpty };
enum class BinaryId : std::uint32_t { kNone };
enum class FrameId : std::uint32_t { kNone };
enum class StackId : std::uint32_t { kEmpty };
enum class LabelSetId : std::uint32_t { kEmpty };

template <class Id>
constexpr std::uint32_t Index(Id id) {
  return static_cast<std::uint32_t>(id);
}

// The numbers of both enums are stored; never change one.
enum class FrameKind : std::uint8_t {
  kNamed = 0,    // Imported: only a name is known.
  kNative = 1,   // An address in a binary.
  kKernel = 2,   // Never has an address: it would give away the kernel's layout.
  kManaged = 3,  // Interpreted or JIT-compiled.
};

// Why a stack does not reach its root.
enum class Cut : std::uint8_t {
  kWhole = 0,
  kNoUnwindInfo = 1,
  kUnreadableStack = 2,
  kTooDeep = 3,
  kStackTooLarge = 4,
  kUnknownRuntime = 5,
};
inline constexpr int kFrameKindCount = 4;
inline constexpr int kCutCount = 6;

// "no unwind info", as in the folded text's "[cut: no unwind info]". Empty for a whole stack.
std::string_view CutReason(Cut cut);

// An executable or library.
struct Binary {
  StringId file_id{};  // In hex: the build id, else a hash of the content. Empty if unknown.
  StringId path{};     // As the profiled process saw it.

  bool operator==(const Binary&) const = default;
};

// A place in a function's source. What is unknown is empty or zero.
struct Line {
  StringId function{};  // Demangled.
  StringId file{};
  std::uint32_t line = 0;
  std::uint32_t start_line = 0;  // Of the function; profile-guided optimisation needs it.
  bool inlined = false;          // Into the line before it, or into the caller's frame.

  bool operator==(const Line&) const = default;
};

// One physical stack frame. A native frame is identified by its binary and address; its lines can
// arrive later.
struct Frame {
  FrameKind kind = FrameKind::kNamed;
  BinaryId binary{};
  // As in the binary's symbol table. For a caller it lies inside the call instruction.
  std::uint64_t address = 0;
  // Where the function starts, if known. Code without a name is grouped by it.
  std::uint64_t function_start = 0;
  // The real function first, then each one inlined into it. Empty if it has no name.
  std::span<const Line> lines;
};

struct Stack {
  std::span<const FrameId> frames;  // Root first.
  Cut cut = Cut::kWhole;
};

struct Label {
  StringId name{};
  StringId value{};

  bool operator==(const Label&) const = default;
};

// A label in plain text, apart from any dictionary.
struct LabelText {
  std::string_view name;
  std::string_view value;
};

}  // namespace pilotlight
