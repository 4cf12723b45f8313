#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "profile/selector.h"

// Whose code a frame is, from nothing but the frame. Stores keep all that this reads.
namespace pilotlight {

// From the farthest from the user to the nearest.
enum class Owner : std::uint8_t {
  kKernel,
  kRuntime,   // Also the C library, and what a standard library locks and enters the kernel with.
  kStandard,  // A language's standard library.
  kPackage,   // Installed, vendored or well known.
  kOwn,
};

enum class Language : std::uint8_t {
  kNative,  // C, C++, Rust, and whatever cannot be told.
  kGo,
  kPython,
  kJava,
  kJavaScript,
  kRuby,
  kPhp,
  kDotNet,
};
inline constexpr std::array<std::string_view, 8> kLanguageNames{
    "native", "go", "python", "java", "javascript", "ruby", "php", "dotnet"};

inline constexpr std::array<std::string_view, kLanguageNames.size()> kRuntimeNames{
    "C library",    "Go runtime",   "Python runtime", "JVM",
    "Node runtime", "Ruby runtime", "PHP runtime",    ".NET runtime"};

// An application can be installed as a package too. It is then the one that nobody else uses.
enum class PackageKind : std::uint8_t {
  kLibrary,
  kFramework,  // Calls applications: a server, a router or a task queue.
  kUnlisted,
};

struct Provenance {
  Owner owner = Owner::kOwn;
  // Of the source, or for a runtime's native code, the one that it runs.
  Language language = Language::kNative;
  PackageKind package_kind = PackageKind::kLibrary;
  std::string_view package;  // Points into the frame's text.
};

// What is unknown is empty.
struct FrameText {
  std::string_view function;
  std::string_view file;
  std::string_view binary;  // Its path.
  bool managed = false;     // Interpreted or JIT-compiled.
};

// Moves what other profilers put before a function's name to where it belongs: the library in
// "libjvm.so.Thread::run", the file in "vec.rs:12 - push".
FrameText Unpack(FrameText frame);

// Of a frame in user space.
Provenance ProvenanceOf(const FrameText& frame);

// Its parts. All but the last give nothing for a frame of another language.
std::optional<Provenance> ScriptProvenance(const FrameText& frame);  // Python, Node, Ruby and PHP.
std::optional<Provenance> JavaProvenance(const FrameText& frame);
std::optional<Provenance> DotNetProvenance(const FrameText& frame);
std::optional<Provenance> GoProvenance(const FrameText& frame);
Provenance NativeProvenance(const FrameText& frame);

// The package called `name` in a language's own registry.
Provenance PackageProvenance(Language language, std::string_view name);
// Whether Python's standard library has a module of that name.
bool IsPythonStandardModule(std::string_view name);

// For a pattern in our own source.
inline Pattern FixedPattern(std::string_view text) { return Pattern::Compile(text).value(); }

// The path component after the last `marker`, such as the package after "node_modules/".
inline std::string_view ComponentAfter(std::string_view path, std::string_view marker) {
  const std::size_t at = path.rfind(marker);
  if (at == std::string_view::npos) return {};
  path.remove_prefix(at + marker.size());
  return path.substr(0, path.find('/'));
}

}  // namespace pilotlight
