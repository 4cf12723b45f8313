#include "analysis/own/provenance.h"

#include "base/text.h"

namespace pilotlight {
namespace {

// Stubs, regular expressions and other code that a runtime makes for itself.
bool IsGeneratedCode(const FrameText& frame) {
  static const Pattern generated = FixedPattern(
      R"(^(\[[^\]]*\]$|\((program|idle|root|garbage collector)\)|Non JS threads activity|no_Java_frame$)"
      R"(|(Builtin|Stub|BytecodeHandler|Handler|RegExp|\w+IC):($|[^:])|(Generate\w+|stub)<)"
      R"(|(Interpreter|call_stub|[iv]table (stub|chunks)|I2C/C2I adapters.*)$))");
  return frame.binary == "[java stubs]" || frame.binary == "[anonymous code]" ||
         generated.MatchesPart(frame.function);
}

std::string_view FirstComponents(std::string_view name, std::string_view separators, int count) {
  std::size_t end = 0;
  while (count-- > 0 && end != std::string_view::npos)
    end = name.find_first_of(separators, end + 1);
  return name.substr(0, end);
}

}  // namespace

// A frame does not say which jar it is from, so packages are known by their names.
std::optional<Provenance> JavaProvenance(const FrameText& frame) {
  // "java.lang.Thread.run", "java/lang/Thread.run" or "Ljava/lang/Thread;::run".
  static const Pattern method = FixedPattern(R"(^L?([a-z]\w*[./]){2,}[A-Z][\w$]*[.:;/])");
  static const Pattern go_lookalike = FixedPattern(R"(^(\w+/)+[a-z]\w*\.|^[\w.]+\.[a-z]+/)");
  static const Pattern plumbing = FixedPattern(
      R"(^(jdk.internal|sun.(misc|nio|reflect)|java.lang.(invoke|reflect)|java.util.concurrent.locks)"
      R"()[./]|^java.lang.(Object|(Virtual)?Thread);?[.:]+(wait|sleep|park|yield))"
      R"(|ForkJoinPool.(un)?managedBlock)"
      R"(|\$\$(Lambda|\w*CGLIB|Enhancer|FastClass)|\$(Hibernate)?Proxy|\.access\$\d+$)");
  static const Pattern standard =
      FixedPattern(R"(^(javax?|jdk|sun|com.sun|kotlinx?|scala|groovy|clojure)[./])");
  static const Pattern packages = FixedPattern(
      R"(^(jakarta|reactor|okhttp3|okio|retrofit2|feign|akka|play|zio|cats|lombok|oracle|graphql)"
      R"(|freemarker|javassist|brave|zipkin2|datadog|rx|redis.clients|ch.qos|software.amazon)"
      R"(|org.(apache|springframework|eclipse|hibernate|jboss|wildfly|xnio|glassfish|slf4j|json)"
      R"(|postgresql|mariadb|h2|sqlite|mongodb|bson|redisson|jooq|mybatis|jdbi|flywaydb|aspectj)"
      R"(|objectweb|codehaus|yaml|joda|bouncycastle|conscrypt|xerial|rocksdb|jctools|quartz|jsoup)"
      R"(|thymeleaf|antlr|graalvm|jetbrains|junit|openjdk|reactivestreams|HdrHistogram|ehcache)"
      R"(|elasticsearch|opensearch|asynchttpclient|jruby|mozilla|vertx))"
      R"(|io.(netty|grpc|vertx|undertow|micronaut|quarkus|smallrye|helidon|javalin|ktor|dropwizard)"
      R"(|micrometer|prometheus|opentelemetry|lettuce|r2dbc|reactivex|sentry|pyroscope|confluent)"
      R"(|jsonwebtoken|github.resilience4j|vavr))"
      R"(|com.(fasterxml|zaxxer|mysql|mongodb|rabbitmq|datastax|amazonaws|azure|microsoft|squareup)"
      R"(|netflix.(hystrix|ribbon)|lmax|yammer|codahale|typesafe|hazelcast|esotericsoftware|newrelic)"
      R"(|alibaba.(fastjson2?|druid)|github.(benmanes|luben)|linecorp.armeria|mchange|ibm.icu)"
      R"(|google.(common|gson|protobuf|inject|api|cloud|auth))|net.(bytebuddy|sf|jpountz))"
      R"(|it.unimi)[./])");
  std::string_view name = frame.function;
  const bool is_certain = frame.binary == "[java]" || frame.file.ends_with(".java");
  if (!is_certain && (frame.file.ends_with(".go") || !method.MatchesPart(name) ||
                      go_lookalike.MatchesPart(name))) {
    return std::nullopt;
  }
  if (name.starts_with('L') && name.contains('/')) name.remove_prefix(1);
  if (plumbing.MatchesPart(name)) return Provenance{Owner::kRuntime, Language::kJava};
  if (standard.MatchesPart(name)) return Provenance{Owner::kStandard, Language::kJava};
  if (!packages.MatchesPart(name)) return Provenance{Owner::kOwn, Language::kJava};
  return Provenance{
      Owner::kPackage, Language::kJava, PackageKind::kLibrary,
      FirstComponents(name, "./", name.starts_with("org") && name.contains("apache") ? 3 : 2)};
}

std::optional<Provenance> DotNetProvenance(const FrameText& frame) {
  // "Namespace!Class.Method" from an SDK, or "void [Assembly] Class::Method()[Tier]" in a perf map.
  static const Pattern method = FixedPattern(R"(^[A-Z][\w.]*![\w<]|\[[\w.]+\] \S+::.*\()");
  static const Pattern standard = FixedPattern(R"(^(System|Internal|Interop|mscorlib)\b)");
  static const Pattern packages = FixedPattern(
      R"(^(Microsoft|Newtonsoft|Npgsql|MySql\w*|StackExchange|Dapper|Serilog|NLog|Grpc|Google)"
      R"(|Amazon|Azure|Swashbuckle|Polly|AutoMapper|MediatR|MongoDB|RabbitMQ|Confluent|OpenTelemetry)\b)");
  std::string_view name = frame.function;
  static const Pattern plumbing = FixedPattern(
      R"(^(Interop|System\.(Runtime\.(CompilerServices|ExceptionServices|EH)|Threading\.(ExecutionContext|Monitor|Lock|Thread)))\.)");
  if (frame.binary != "[dotnet]" && !method.MatchesPart(name)) return std::nullopt;
  if (plumbing.MatchesPart(name)) return Provenance{Owner::kRuntime, Language::kDotNet};
  if (const std::size_t end = name.rfind("] ", name.find("::")); end != std::string_view::npos)
    name.remove_prefix(name.rfind('[', end) + 1);
  if (standard.MatchesPart(name)) return Provenance{Owner::kStandard, Language::kDotNet};
  if (!packages.MatchesPart(name)) return Provenance{Owner::kOwn, Language::kDotNet};
  return Provenance{Owner::kPackage, Language::kDotNet, PackageKind::kLibrary,
                    FirstComponents(name, ".!]", 2)};
}

std::optional<Provenance> GoProvenance(const FrameText& frame) {
  static const Pattern standard = FixedPattern(
      R"(^(archive|bufio|bytes|cmp|compress|container|context|crypto|database|debug|embed|encoding)"
      R"(|errors|expvar|flag|fmt|go|hash|html|image|index|internal|io|iter|log|maps|math|mime|net|os)"
      R"(|path|plugin|reflect|regexp|runtime|slices|sort|strconv|strings|sync|syscall|testing|text)"
      R"(|time|unicode|unique|vendor|weak)(/[\w./]+)?\.[^/]*($|\[))");
  static const Pattern plumbing = FixedPattern(
      R"(^(runtime|sync|syscall)\.|^((runtime/)?internal/|runtime/cgo|sync/atomic|type[:.]\.?(eq|hash)))"
      R"(|^golang\.org/x/sys/)");
  static const Pattern module = FixedPattern(R"(^(main\.|[\w.-]+\.[a-z]+/))");
  // What C compilers append to the copies that they make of a function.
  static const Pattern clone = FixedPattern(R"(\.(part|isra|constprop|cold|lto_priv|llvm)\b)");
  static const Pattern assembly = FixedPattern(R"((^|/src/)(runtime|internal|crypto|math)/.*\.s$)");
  const auto& [name, file, binary, managed] = frame;
  if (managed) return std::nullopt;
  if (assembly.MatchesPart(file) && !name.contains('.'))
    return Provenance{Owner::kRuntime, Language::kGo};
  const bool is_certain = file.ends_with(".go") || file == "<autogenerated>";
  if (!is_certain && ((!file.empty() && !file.ends_with(".s")) || clone.MatchesPart(name)))
    return std::nullopt;
  // A user's module may be called "database" too.
  const bool outside_goroot = file.starts_with('/') && !file.contains("/src/");
  if (plumbing.MatchesPart(name)) return Provenance{Owner::kRuntime, Language::kGo};
  if (!outside_goroot && standard.MatchesPart(name))
    return Provenance{Owner::kStandard, Language::kGo};
  if (!is_certain && !module.MatchesPart(name)) return std::nullopt;

  // A dependency's source is at MODULE@VERSION/, with -trimpath too, or else vendored.
  if (const std::size_t version = file.find("@v"); version != std::string_view::npos) {
    constexpr std::string_view kCache = "pkg/mod/";
    const std::size_t cache = file.rfind(kCache, version);
    const std::size_t start = cache == std::string_view::npos ? 0 : cache + kCache.size();
    return PackageProvenance(Language::kGo, file.substr(start, version - start));
  }
  const std::string_view path = FirstComponents(name, "/", 3);
  Provenance package =
      PackageProvenance(Language::kGo, path.substr(0, path.find('.', path.rfind('/'))));
  if (file.contains("/vendor/") || file.starts_with("vendor/")) {
    package.package_kind = PackageKind::kLibrary;
    return package;
  }
  if (file.empty() && package.package_kind != PackageKind::kUnlisted) return package;
  return Provenance{Owner::kOwn, Language::kGo};
}

FrameText Unpack(FrameText frame) {
  std::string_view& name = frame.function;
  if (!frame.binary.empty()) return frame;
  for (const std::string_view extension : {".so.", ".dylib."}) {
    const std::size_t at = name.starts_with("lib") ? name.find(extension) : std::string_view::npos;
    const std::size_t end = name.find_first_not_of("0123456789.", at + extension.size());
    if (at == std::string_view::npos || end == std::string_view::npos || name[end] == '+') continue;
    return {name.substr(end), frame.file, name.substr(0, end - 1)};
  }
  static const Pattern located = FixedPattern(R"(^(\S+\.rs)?:\d+ - )");
  if (name.contains(" - ") && located.MatchesPart(name)) name.remove_prefix(name.find(" - ") + 3);
  if (name.starts_with(":(")) name.remove_prefix(1);
  return frame;
}

Provenance ProvenanceOf(const FrameText& frame) {
  if (IsGeneratedCode(frame)) {
    return {Owner::kRuntime, frame.binary.starts_with("[java]") || frame.binary == "[java stubs]"
                                 ? Language::kJava
                             : frame.binary == "[python]"     ? Language::kPython
                             : frame.binary == "[ruby]"       ? Language::kRuby
                             : frame.binary == "[php]"        ? Language::kPhp
                             : frame.binary == "[javascript]" ? Language::kJavaScript
                             : frame.binary == "[dotnet]"     ? Language::kDotNet
                                                              : Language::kNative};
  }
  if (frame.binary == "[dotnet]") return *DotNetProvenance(frame);
  if (const auto script = ScriptProvenance(frame)) return *script;
  // The names of all the others but C++'s and Rust's have a dot.
  if (frame.function.contains('.') || frame.function.contains('/') || frame.file.ends_with(".s")) {
    for (const auto of_language : {JavaProvenance, GoProvenance, DotNetProvenance}) {
      if (const auto found = of_language(frame)) return *found;
    }
  }
  return frame.managed ? Provenance{} : NativeProvenance(frame);
}

}  // namespace pilotlight
