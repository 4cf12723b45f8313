#include "symbols/client/piece_supplier.h"

#include "base/log.h"

#include <algorithm>

namespace pilotlight::symbols {
namespace {

Limits LimitsFor(const WorkerOptions& options, PieceSupplier::Purpose purpose) {
  const bool for_table = purpose == PieceSupplier::Purpose::kTable;
  const std::uint64_t least_memory = for_table ? options.least_table_memory : 0;
  return {options.cpu_limit, std::max(options.memory_limit, least_memory), options.niceness};
}

}  // namespace

PieceSupplier::PieceSupplier(Workshop& workshop, const BinaryFile& binary, Purpose purpose)
    : workshop_(workshop),
      binary_(binary),
      stamp_(StampOf(binary.fd)),
      finder_(binary, workshop.options.added_dirs, purpose == Purpose::kNames),
      worker_(binary.fd, LimitsFor(workshop.options, purpose), workshop.memory,
              workshop.cpu_nanos) {}

Result<UniqueFd> PieceSupplier::Build(PieceId id) {
  constexpr int kMaxAttempts = 3;
  RETURN_IF_ERROR(workshop_.retries.Check({stamp_, id}));
  for (int attempt = 1;; ++attempt) {
    Result<UniqueFd> built =
        worker_.Build(id, [&](const FileRequest& request) { return finder_.Answer(request); });
    if (built) return built;
    const Error error = built.error().While(path());
    if (!IsTransient(error)) return Fail(error);
    if (error.system_error != EINTR || attempt == kMaxAttempts) {
      const Duration delay = workshop_.retries.AddFailure({stamp_, id}, error);
      LogWarning("{}; trying again after {}", error.message, FormatDuration(delay));
      return Fail(error);
    }
    LogWarning("{}; trying again", error.message);
  }
}

Result<Piece> PieceSupplier::Get(PieceId id) {
  if (stamp_ == 0) return Fail("{}: not a readable file", path());
  PieceCache& cache = workshop_.cache;
  if (auto cached = cache.Load(stamp_, id); cached && IsCurrent(*cached)) return *std::move(cached);

  ASSIGN_OR_RETURN(const UniqueFd built, Build(id));
  Piece piece{.dependencies = finder_.dependencies()};
  ASSIGN_OR_RETURN(piece.file, MappedFile::Map(built.get()));
  piece.bytes = piece.file.bytes();
  // The copy on disk is the better one to keep: the kernel can drop its pages.
  if (cache.Save(stamp_, id, piece)) return cache.Load(stamp_, id).value_or(std::move(piece));
  return piece;
}

}  // namespace pilotlight::symbols
