// Scripts are told apart by where their files are installed.

#include "analysis/own/provenance.h"
#include "base/text.h"

namespace pilotlight {
namespace {

// Other profilers put the file into the name: "shop/app.py:12 - price", "price (shop/app.py:12)" or
// "LazyCompile:*price /srv/app.js:12".
std::string_view FileInName(std::string_view name) {
  static const Pattern script =
      FixedPattern(R"(\.(py|[cm]?js|ts|rb|php)(:|\)|$)|<frozen |\bnode:\w)");
  if (!script.MatchesPart(name)) return {};
  if (const std::size_t frozen = name.find("<frozen "); frozen != std::string_view::npos)
    return name.substr(frozen);
  for (std::string_view word : SplitText(name, ' ')) {
    if (!script.MatchesPart(word)) continue;
    if (word.starts_with('(')) word.remove_prefix(1);
    const std::size_t dot = word.rfind('.', word.find(':', word.rfind('/') + 1));
    return word.starts_with("node:") || dot == std::string_view::npos
               ? word
               : word.substr(0, word.find_first_of(":)", dot));
  }
  return {};
}

Provenance OfPython(std::string_view function, std::string_view file) {
  static const Pattern standard = FixedPattern(R"(/lib(64)?/(python|pypy)\d[\d.]*t?/|\\Lib\\)");
  // What pip writes to start a package: /usr/local/bin/gunicorn.
  static const Pattern launcher = FixedPattern(R"(/s?bin/[^/.]+$)");
  const auto of = [](Owner owner) { return Provenance{owner, Language::kPython}; };
  for (const std::string_view marker : {"site-packages/", "dist-packages/", ".egg/"}) {
    const std::string_view package = ComponentAfter(file, marker);
    if (!package.empty())
      return PackageProvenance(Language::kPython, package.substr(0, package.find('.')));
  }
  if (file.starts_with("<frozen ")) return of(Owner::kRuntime);
  // The methods of data classes and named tuples are compiled from text.
  if (file.starts_with('<') && (function.contains("__") || file.contains("generated")))
    return of(Owner::kRuntime);
  // So are templates, whose functions all have the same few names.
  static const Pattern markup = FixedPattern(R"(^<template>$|\.(html?|xml|txt|j2|jinja2?|mako)$)");
  if (markup.MatchesPart(file)) return of(Owner::kRuntime);
  if (standard.MatchesPart(file)) return of(Owner::kStandard);
  if (launcher.MatchesPart(file)) {
    const Provenance package = PackageProvenance(Language::kPython, BaseName(file));
    if (package.package_kind != PackageKind::kUnlisted) return package;
  }
  return of(Owner::kOwn);
}

// py-spy and Pyroscope cut the folder that a module was found in: "flask/app.py", "threading.py".
Provenance OfShortPythonPath(std::string_view file) {
  const std::string_view top = file.substr(0, file.find_first_of("/."));
  if (IsPythonStandardModule(top)) return {Owner::kStandard, Language::kPython};
  const Provenance package = PackageProvenance(Language::kPython, top);
  if (package.package_kind != PackageKind::kUnlisted) return package;
  return {Owner::kOwn, Language::kPython};
}

Provenance OfJavaScript(std::string_view file) {
  static const Pattern standard =
      FixedPattern(R"(^(node:|internal/|ext:|bun:|native |(events|net|fs|timers|_\w+)\.js$))");
  if (file.empty()) return {Owner::kRuntime, Language::kJavaScript};
  if (standard.MatchesPart(file)) return {Owner::kStandard, Language::kJavaScript};
  // A module does not say where it came from, and nearly all come from packages.
  if (file.starts_with("wasm://")) return PackageProvenance(Language::kJavaScript, "wasm");
  std::string_view package = ComponentAfter(file, "node_modules/");
  if (package.empty()) return {Owner::kOwn, Language::kJavaScript};
  if (package.starts_with('@')) {
    const auto start = static_cast<std::size_t>(package.data() - file.data());
    package = file.substr(start, file.find('/', start + package.size() + 1) - start);
  }
  return PackageProvenance(Language::kJavaScript, package);
}

Provenance OfRuby(std::string_view file) {
  static const Pattern standard = FixedPattern(
      R"(/lib/ruby/(\d|site_ruby|vendor_ruby)|^<internal:|^(net/\w+|weakref|timeout|monitor|set)"
      R"(|socket|logger|json/\w+|erb|delegate|forwardable|securerandom|uri/\w+)\.rb$)");
  if (const std::string_view gem = ComponentAfter(file, "gems/");
      gem.contains('-') && !gem.ends_with(".rb"))
    return PackageProvenance(Language::kRuby, gem.substr(0, gem.rfind('-', gem.find('.'))));
  return {standard.MatchesPart(file) ? Owner::kStandard : Owner::kOwn, Language::kRuby};
}

Provenance OfPhp(std::string_view file) {
  for (const std::string_view marker : {"vendor/", "/share/php/"}) {
    const std::string_view vendor = ComponentAfter(file, marker);
    if (!vendor.empty()) return {Owner::kPackage, Language::kPhp, PackageKind::kLibrary, vendor};
  }
  return {Owner::kOwn, Language::kPhp};
}

}  // namespace

std::optional<Provenance> ScriptProvenance(const FrameText& frame) {
  static const Pattern javascript = FixedPattern(R"(\.[cm]?[jt]sx?$|^node:|node_modules/)");
  if (frame.binary == "[python]") return OfPython(frame.function, frame.file);
  if (frame.binary == "[javascript]") return OfJavaScript(frame.file);
  if (frame.binary == "[ruby]") {
    return frame.file.empty() ? Provenance{Owner::kRuntime, Language::kRuby} : OfRuby(frame.file);
  }
  if (frame.binary == "[php]") {
    return frame.file.empty() ? Provenance{Owner::kRuntime, Language::kPhp} : OfPhp(frame.file);
  }
  if (frame.function.ends_with("[c function]")) return Provenance{Owner::kRuntime, Language::kRuby};
  if (frame.function.starts_with("<internal>")) return Provenance{Owner::kRuntime, Language::kPhp};
  // An extension's C++ may be in node_modules too.
  if (!frame.managed && frame.binary.starts_with('/')) return std::nullopt;

  const std::string_view file = frame.file.empty() ? FileInName(frame.function) : frame.file;
  if (file.empty()) return std::nullopt;
  if (file.ends_with(".py") || file.starts_with("<frozen ")) {
    const Provenance found = OfPython(frame.function, file);
    return found.owner == Owner::kOwn && !file.starts_with('/') ? OfShortPythonPath(file) : found;
  }
  if (file.ends_with(".rb") || file.starts_with("<internal:")) return OfRuby(file);
  if (file.ends_with(".php")) return OfPhp(file);
  if (javascript.MatchesPart(file)) return OfJavaScript(file);
  return std::nullopt;
}

}  // namespace pilotlight
