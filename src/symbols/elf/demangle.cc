#include "symbols/elf/demangle.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/text.h"

#define HAVE_DECL_BASENAME 1  // Else libiberty declares it at odds with glibc.
#include <libiberty/demangle.h>

namespace pilotlight::symbols {
namespace {

constexpr std::array<std::string_view, 12> kCloneKinds = {
    "cold", "part",   "isra",   "constprop",   "lto_priv", "localalias",
    "llvm", "__uniq", "__part", "specialized", "clone",    "warm"};

void Append(const char* text, std::size_t size, void* name) {
  static_cast<std::string*>(name)->append(text, size);
}

bool IsNumber(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// "parse.isra.0.cold" is a part of "parse". Such suffixes come and go between builds.
std::string_view WithoutCloneSuffix(std::string_view symbol) {
  // From the end, since Go's names have dots too: "main.part" is a function, and so is "x.cold.y".
  for (;;) {
    std::string_view rest = symbol;
    const auto take_last = [&rest] {
      const std::size_t dot = rest.rfind('.');
      if (dot == std::string_view::npos || dot == 0) return std::string_view();
      return std::exchange(rest, rest.substr(0, dot)).substr(dot + 1);
    };
    std::string_view kind = take_last();
    const bool is_numbered = IsNumber(kind);
    if (is_numbered) kind = take_last();
    const bool is_clone = is_numbered ? std::ranges::find(kCloneKinds, kind) != kCloneKinds.end()
                                      : kind == "cold" || kind == "localalias";
    if (!is_clone) return symbol;
    symbol = rest;
  }
}

// "_ZThn16_N1A1fEv" adjusts `this` for "_ZN1A1fEv". libiberty would print that with its parameters.
std::string ThunkName(std::string_view symbol) {
  const bool is_virtual = symbol.starts_with("_ZTv");
  for (int fields = is_virtual ? 3 : 2; fields > 0; --fields) TakeUntil(symbol, '_');
  return (is_virtual ? "virtual thunk to " : "non-virtual thunk to ") +
         FunctionName("_Z" + std::string(symbol));
}

}  // namespace

bool IsMangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

std::string FunctionName(std::string_view symbol) {
  symbol = WithoutCloneSuffix(symbol.substr(0, symbol.find('@')));
  if (constexpr std::string_view kGlibcInternal = "__GI_"; symbol.starts_with(kGlibcInternal)) {
    symbol.remove_prefix(kGlibcInternal.size());
  }
  std::string plain(symbol);
  if (!IsMangled(symbol)) return plain;
  if (symbol.starts_with("_ZTh") || symbol.starts_with("_ZTv")) return ThunkName(symbol);
  // libiberty's own limit refuses C++ names of over 1,024 bytes, which templates often pass.
  constexpr std::size_t kLongestForTheStack = 16384;
  const bool is_safe = symbol.starts_with("_Z") && symbol.size() < kLongestForTheStack;
  const int options = is_safe ? DMGL_NO_RECURSE_LIMIT : DMGL_NO_OPTS;
  // Rust's older mangling is also valid C++, so it is tried first.
  for (const auto demangle : {rust_demangle_callback, cplus_demangle_v3_callback}) {
    std::string name;
    if (demangle(plain.c_str(), options, Append, &name) != 0) return name;
  }
  return plain;
}

}  // namespace pilotlight::symbols
