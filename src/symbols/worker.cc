#include "symbols/worker.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "symbols/client/binary_names.h"
#include "symbols/identity.h"

namespace pilotlight::symbols {
namespace {

constexpr std::size_t kMostBinaries = 256;
constexpr std::uint64_t kMostBytesNotOnDisk = 24 << 20;

class SandboxedWorker final : public SymbolWorker {
 public:
  explicit SandboxedWorker(const WorkerOptions& options) : workshop_(options) {}

  Result<Image> LoadImage(const BinaryFile& file) override {
    PieceSupplier supplier(workshop_, file, PieceSupplier::Purpose::kTable);
    ASSIGN_OR_RETURN(Piece piece, supplier.Get({PieceId::Kind::kImage}));
    ByteReader reader(piece.bytes);
    ASSIGN_OR_RETURN(Image image, ReadIdentity(reader));
    ASSIGN_OR_RETURN(image.table, UnwindTable::View(reader.rest()));
    piece.Unload();
    image.table_bytes = std::move(piece.file);
    return image;
  }

  Result<Symbolization> TrySymbolize(const BinaryFile& file,
                                     std::span<const ElfAddress> addresses) override {
    const std::scoped_lock lock(names_mutex_);
    PieceSupplier supplier(workshop_, file, PieceSupplier::Purpose::kNames);
    auto named = names_[supplier.stamp()].Find(supplier, addresses);
    ForgetLeastRecentlyUsed();
    return named;
  }

  Usage usage() const override { return {workshop_.cpu_nanos}; }

 private:
  void ForgetLeastRecentlyUsed() {
    std::uint64_t bytes = 0;
    for (const auto& [stamp, names] : names_) bytes += names.BytesNotOnDisk();
    while (names_.size() > kMostBinaries || (names_.size() > 1 && bytes > kMostBytesNotOnDisk)) {
      const auto oldest = std::ranges::min_element(
          names_, {}, [](const auto& entry) { return entry.second.last_used(); });
      bytes -= oldest->second.BytesNotOnDisk();
      names_.erase(oldest);
    }
  }

  Workshop workshop_;
  std::mutex names_mutex_;
  std::map<std::uint64_t, BinaryNames> names_;  // By the binary's stamp.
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
