#include "symbols/worker.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "symbols/client/binary_symbolizer.h"
#include "symbols/image_header.h"

namespace pilotlight::symbols {
namespace {

constexpr std::size_t kMaxBinaries = 256;
constexpr std::uint64_t kMaxBytesNotOnDisk = 24 << 20;

class SandboxedWorker final : public SymbolWorker {
 public:
  explicit SandboxedWorker(const WorkerOptions& options) : context_(options) {}

  Result<Image> LoadImage(const BinaryFile& file) override {
    ArtifactLoader loader(context_, file, ArtifactLoader::Purpose::kTable);
    ASSIGN_OR_RETURN(Artifact artifact, loader.Get({ArtifactId::Kind::kImage}));
    ByteReader reader(artifact.bytes);
    ASSIGN_OR_RETURN(Image image, ReadImageHeader(reader));
    ASSIGN_OR_RETURN(image.table, UnwindTable::View(reader.rest()));
    artifact.file.Evict();
    image.table_bytes = std::move(artifact.file);
    return image;
  }

  Result<Symbolization> TrySymbolize(const BinaryFile& file,
                                     std::span<const ElfAddress> addresses) override {
    const std::scoped_lock lock(names_mutex_);
    ArtifactLoader loader(context_, file, ArtifactLoader::Purpose::kNames);
    auto named = names_[loader.fingerprint()].Find(loader, addresses);
    ForgetLeastRecentlyUsed();
    return named;
  }

  Usage usage() const override { return {context_.cpu_nanos}; }

 private:
  void ForgetLeastRecentlyUsed() {
    std::uint64_t bytes = 0;
    for (const auto& [fingerprint, names] : names_) bytes += names.BytesNotOnDisk();
    while (names_.size() > kMaxBinaries || (names_.size() > 1 && bytes > kMaxBytesNotOnDisk)) {
      const auto oldest = std::ranges::min_element(
          names_, {}, [](const auto& entry) { return entry.second.last_used(); });
      bytes -= oldest->second.BytesNotOnDisk();
      names_.erase(oldest);
    }
  }

  WorkerContext context_;
  std::mutex names_mutex_;
  std::map<std::uint64_t, BinarySymbolizer> names_;  // By the binary's fingerprint.
};

}  // namespace
}  // namespace pilotlight::symbols

namespace pilotlight {

Result<std::unique_ptr<SymbolWorker>> SymbolWorker::Start(const WorkerOptions& options) {
  return std::make_unique<symbols::SandboxedWorker>(options);
}

std::string DefaultCacheDir() {
  if (const char* chosen = std::getenv("PILOTLIGHT_CACHE_DIR")) return chosen;
  if (geteuid() == 0) return "/var/cache/pilotlight";
  if (const char* xdg = std::getenv("XDG_CACHE_HOME"); xdg != nullptr && *xdg == '/') {
    return fmt::format("{}/pilotlight", xdg);
  }
  const char* home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? fmt::format("{}/.cache/pilotlight", home) : "";
}

}  // namespace pilotlight
