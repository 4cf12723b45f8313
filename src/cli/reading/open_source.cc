#include "cli/reading/open_source.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/credentials.h"
#include "cli/reading/added_symbols.h"
#include "profile/labels.h"
#include "profile/memory_store.h"
#include "store/sqlite/recording.h"
#include "store/sqlite/store.h"
#include "symbols/worker.h"

namespace pilotlight {
namespace {

constexpr std::string_view kStandardInput = "-";

// A file's content: mapped if it can be, and else read.
class Input {
 public:
  static Result<Input> Open(const std::string& path) {
    UniqueFd file;
    if (path != kStandardInput) {
      ASSIGN_OR_RETURN(file, OpenFile(path, O_RDONLY));
    } else if (isatty(STDIN_FILENO) != 0) {
      return Fail(ErrorCode::kUsage, "standard input is a terminal; pipe a profile into it");
    }
    Input input;
    if (auto mapped = MappedFile::Map(file.get()); mapped && !mapped->bytes().empty()) {
      input.mapped_ = *std::move(mapped);
      return input;
    }
    auto bytes = ReadAll(file ? file.get() : STDIN_FILENO, ReadLimits().expanded_bytes);
    if (!bytes) return Fail(bytes.error().While(path));
    input.read_ = *std::move(bytes);
    return input;
  }

  std::string_view bytes() const { return read_.empty() ? mapped_.bytes() : read_; }

 private:
  MappedFile mapped_;
  std::string read_;
};

// "api" for "profiles/api.pb.gz".
std::string ServiceOfPath(std::string_view path) {
  std::string_view name = path == kStandardInput ? "" : BaseName(path);
  const std::string_view stem = TakeUntil(name, '.');
  return stem.empty() ? "unknown_service" : RepairUtf8(stem);
}

Result<std::shared_ptr<Source>> OpenForeignFile(const std::string& path, Time end) {
  ASSIGN_OR_RETURN(Imported imported, ImportFile(path, {.time = end}));
  auto store = std::make_shared<MemoryStore>();
  RETURN_IF_ERROR(store->Adopt(std::move(imported.batch)));
  return store;
}

Error AdviseOnSource(std::string_view location, const Error& error) {
  if (error.system_error == EACCES) return error.Advise("run as its owner or with sudo");
  if (error.system_error != ENOENT) return error.Advise("check the path");
  const std::size_t colon = location.rfind(':');
  if (colon != std::string_view::npos && ParseNumber<std::uint16_t>(location.substr(colon + 1))) {
    return error.Advise(fmt::format("for a server, write http://{}", location));
  }
  return error.Advise("check the path, or make a recording with `pilotlight record`");
}

}  // namespace

Result<std::shared_ptr<Source>> OpenSource(const std::string& location) {
  if (location == kStandardInput) return OpenForeignFile(location, Now());
  struct stat status{};
  if (stat(location.c_str(), &status) != 0 ||
      faccessat(AT_FDCWD, location.c_str(), R_OK, AT_EACCESS) != 0) {
    return Fail(AdviseOnSource(location, FailErrno(errno, "cannot open {}", location).error()));
  }
  if (S_ISDIR(status.st_mode)) return OpenStoreSource(location);
  if (IsRecording(location)) return OpenRecording(location);
  return OpenForeignFile(location, Time(std::chrono::seconds(status.st_mtime)));
}

Result<std::shared_ptr<Sink>> OpenSink(const std::string& location) {
  if (net::Url::LooksLikeUrl(location)) return OpenServer(location);
  struct stat status{};
  const bool is_file = stat(location.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
  return is_file ? OpenRecordingSink(location) : OpenStoreSink(location);
}

Result<Imported> ImportFile(const std::string& path, ReadOptions options) {
  const std::string name = path == kStandardInput ? "standard input" : path;
  ASSIGN_OR_RETURN(const Input input, Input::Open(path));
  options.own_labels[std::string(labels::kSource)] = "import";
  options.default_labels.emplace(labels::kService, ServiceOfPath(path));
  std::unique_ptr<SymbolWorker> worker;
  options.symbol_worker = [&]() -> Result<SymbolWorker*> {
    if (worker) return worker.get();
    ASSIGN_OR_RETURN(worker, SymbolWorker::Start({.cache_dir = DefaultCacheDir(),
                                                  .added_dirs = AddedSymbolDirectories(path),
                                                  .niceness = 0}));
    return worker.get();
  };
  auto imported = ImportProfile(input.bytes(), options);
  if (!imported) return Fail(imported.error().While(fmt::format("cannot read {}", name)));
  for (const std::string& warning : imported->report.Warnings()) {
    LogWarning("{}: {}", name, warning);
  }
  return imported;
}

}  // namespace pilotlight
