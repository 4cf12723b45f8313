// Native code is told apart by its binary, and within a program by its source file or its name.

#include <algorithm>

#include "analysis/own/provenance.h"
#include "analysis/routines.h"
#include "base/text.h"

namespace pilotlight {
namespace {

struct Runtime {
  Language language;
  Pattern binaries;
  Pattern functions;  // Where it is linked into another program, or the binary is unknown.
};

const auto& Runtimes() {
  static const std::array runtimes{
      Runtime{Language::kPython,
              FixedPattern(R"((^|/)((lib)?(python|pypy)[\d.]*[dmt]?(\.so.*)?|lib-dynload/.*)$)"),
              FixedPattern(R"(^_?Py[A-Z_]|^pymain_)")},
      Runtime{
          Language::kJava,
          FixedPattern(R"((^|/)(java|lib(jvm|java|jli|jimage|nio|verify)\.(so|dylib))$)"
                       R"(|(jvm|jdk|jre|java)[^/]*/(.*/)?lib/(\w+/)?lib\w+\.so$)"),
          FixedPattern(R"(^(JVM_[A-Z]|JavaCalls::|(thread_native_entry|java_start|JavaMain)\b))")},
      Runtime{Language::kJavaScript, FixedPattern(R"((^|/)(node(js)?\d*|libnode\.so.*|deno|bun)$)"),
              FixedPattern(R"(^(v8::|node::(Start|Environment|Internal|\(anon)|Builtins_))")},
      Runtime{Language::kRuby, FixedPattern(R"((^|/)(ruby[\d.]*|libruby.*)$|/ruby/[\d.]+/.*\.so$)"),
              FixedPattern(R"(^(rb_vm_exec|vm_exec_core|ruby_run_node)$)")},
      Runtime{Language::kPhp,
              FixedPattern(R"((^|/)((lib)?php(-fpm|-cgi)?[\d.]*(\.so)?)$|/php/.*\.so$)"),
              FixedPattern(R"(^(zend_|ZEND_|zif_|execute_ex$))")},
      Runtime{Language::kDotNet,
              FixedPattern(
                  R"((^|/)(dotnet|lib(coreclr|clrjit|clrgc|hostfxr|hostpolicy|System\..*)\.so)$)"),
              FixedPattern(R"(^(WKS|SVR)::)")}};
  return runtimes;
}

bool IsSharedLibrary(std::string_view name) {
  return name.ends_with(".so") || name.contains(".so.") || name.ends_with(".node");
}

std::optional<Provenance> ByBinary(std::string_view path) {
  static const Pattern toolchain = FixedPattern(
      R"(^lib(m|mvec|stdc\+\+|c\+\+(abi)?|gcc_s|gomp|atomic|unwind|resolv|nss_\w+|std-\w+|[atl]san)[-.])");
  static const Pattern installed = FixedPattern(
      R"(^(/usr(/local)?)?/lib(32|64)?/|^/nix/store/|/(site|dist)-packages/|/node_modules/|/gems/)"
      R"(|(conda|mamba)[^/]*/(.*/)?lib/)");
  const std::string_view name = BaseName(path);
  if (IsSystemLibrary(path) || toolchain.MatchesPart(name)) return Provenance{Owner::kRuntime};
  for (const Runtime& runtime : Runtimes()) {
    if (runtime.binaries.MatchesPart(path)) return Provenance{Owner::kRuntime, runtime.language};
  }
  if (IsSharedLibrary(name) && installed.MatchesPart(path)) {
    return Provenance{Owner::kPackage, Language::kNative, PackageKind::kLibrary,
                      name.substr(0, name.find('.'))};
  }
  return std::nullopt;
}

std::optional<Provenance> ByFile(std::string_view file) {
  static const Pattern standard = FixedPattern(
      R"(/include/(.*/)?(c\+\+|bits)/|^/rustc/|^/rust/deps/|^library/(std|core|alloc)/|/rustlib/src/)"
      R"(|/lib/(gcc|clang|llvm[^/]*)/|libstdc\+\+-v3/)");
  static const Pattern c_library =
      FixedPattern(R"(^(\.\.?/)*(sysdeps|nptl|csu|libio|stdio-common)/)");
  if (c_library.MatchesPart(file)) return Provenance{Owner::kRuntime};
  if (standard.MatchesPart(file)) return Provenance{Owner::kStandard};
  // REGISTRY/CRATE-VERSION/
  if (const auto registry = ComponentAfter(file, "/registry/src/"); !registry.empty()) {
    const std::string_view crate = ComponentAfter(file, fmt::format("{}/", registry));
    const std::string_view name = crate.substr(0, crate.rfind('-', crate.find('.')));
    std::string spelled(name);
    std::ranges::replace(spelled, '-', '_');
    return Provenance{Owner::kPackage, Language::kNative,
                      PackageProvenance(Language::kNative, spelled).package_kind, name};
  }
  for (const std::string_view marker :
       {"/usr/include/", "/usr/local/include/", "third_party/", "third-party/", "thirdparty/",
        "3rdparty/", "/vendor/", "/_deps/", "/vcpkg_installed/", "/.conan2/", "/git/checkouts/"}) {
    if (const std::string_view package = ComponentAfter(file, marker); !package.empty())
      return Provenance{Owner::kPackage, Language::kNative, PackageKind::kLibrary, package};
  }
  return std::nullopt;
}

// "std::sort<int>" of "void std::sort<int>(int*, int*)".
std::string_view WithoutReturnType(std::string_view name) {
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < name.size() && (depth > 0 || name[at] != '('); ++at) {
    if (name.substr(at).starts_with("operator")) break;
    depth += static_cast<int>(name[at] == '<') - static_cast<int>(name[at] == '>');
    if (depth == 0 && name[at] == ' ') start = at + 1;
  }
  return name.substr(start);
}

Provenance ByNamespace(std::string_view path, bool may_be_rust) {
  static const Pattern cpp = FixedPattern(R"(^(std|__gnu_cxx|__cxxabiv1|__pstl)::)");
  static const Pattern rust = FixedPattern(R"(^(core|alloc)::[a-z_0-9]+::)");
  // It calls the program's `main`, as a framework does.
  if (path.starts_with("std::rt::lang_start"))
    return {Owner::kStandard, Language::kNative, PackageKind::kFramework};
  if (cpp.MatchesPart(path) || (may_be_rust && rust.MatchesPart(path))) return {Owner::kStandard};
  const std::size_t end = path.find("::");
  if (end == std::string_view::npos) return {};
  const Provenance package = PackageProvenance(Language::kNative, path.substr(0, end));
  return package.package_kind == PackageKind::kUnlisted ? Provenance{} : package;
}

// "<TYPE as TRAIT>::method" is written by whoever wrote the later of the two.
Provenance OfRustImpl(std::string_view name) {
  const auto of_path = [](std::string_view path) {
    for (const std::string_view prefix : {"<", "&", "*", "[", "mut ", "const ", "dyn "}) {
      while (path.starts_with(prefix)) path.remove_prefix(prefix.size());
    }
    // A primitive or a parameter, such as `str` or `T`, has no path.
    const bool has_path = path.find("::") < path.find_first_of(" <>");
    return has_path ? ByNamespace(path, /*may_be_rust=*/true) : Provenance{Owner::kStandard};
  };
  const Provenance type = of_path(name);
  const std::size_t as = name.find(" as ");
  if (as == std::string_view::npos) return type;
  const Provenance trait = of_path(name.substr(as + 4));
  return trait.owner > type.owner ? trait : type;
}

// The C library's functions, where it is linked in or the binary is unknown.
bool IsCLibraryName(const FrameText& frame) {
  static const Pattern reserved = FixedPattern(
      R"(^(__|_(IO|dl|int|Unwind|cgo)_|x_cgo_|crosscall|_start$|_init$)|@plt$|@GLIBC)");
  static const Pattern ordinary = FixedPattern(
      R"((start_thread|clone3?|thread_start|(clock_)?nanosleep|u?sleep|p?poll|p?select|epoll_p?wait2?)"
      R"(|p?(read|write)v?(64)?|(recv|send)(from|to|m?msg)?|accept4?|connect|open(at)?(64)?|close)"
      R"(|f(data)?sync|ioctl|fcntl|flock|wait(4|pid|id)|sched_yield|sig(timed)?wait|pause|fork)"
      R"(|execve|v?(f|s|sn|as)?printf|f(read|write|flush|open|close|gets|puts)|qsort(_r)?|sysmalloc)"
      R"(|malloc_consolidate|msort_with_tmp|clock_gettime|gettimeofday|getaddrinfo|pthread_\w+)(\..*)?)");
  const std::string_view name = frame.function;
  // Fortran's modules and Cython's functions have such names too.
  if (name.contains("_MOD_") || name.starts_with("__pyx_") || name.ends_with("__")) return false;
  return reserved.MatchesPart(name) || (frame.file.empty() && ordinary.MatchesAll(name));
}

}  // namespace

Provenance NativeProvenance(const FrameText& frame) {
  const auto& [name, file, binary, managed] = frame;
  if (const auto found = binary.empty() ? std::nullopt : ByBinary(binary)) return *found;
  for (const Runtime& runtime : Runtimes()) {
    if (runtime.functions.MatchesPart(name)) return {Owner::kRuntime, runtime.language};
  }
  if (IsCommonRoutine(name) || IsCLibraryName(frame)) return {Owner::kRuntime};
  const Provenance by_name =
      name.starts_with('<')
          ? OfRustImpl(name)
          : ByNamespace(WithoutReturnType(name), file.empty() || file.ends_with(".rs"));
  if (by_name.owner == Owner::kStandard) return by_name;
  return (file.empty() ? std::nullopt : ByFile(file)).value_or(by_name);
}

}  // namespace pilotlight
