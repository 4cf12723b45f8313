#include "symbols/client/piece_supplier.h"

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
      worker_(binary.fd, LimitsFor(workshop.options, purpose), workshop.cpu_nanos) {}

Result<Piece> PieceSupplier::Get(PieceId id) {
  if (stamp_ == 0) return Fail(ErrorCode::kBadData, "{}: not a readable file", path());
  PieceCache& cache = workshop_.cache;
  if (auto cached = cache.Load(stamp_, id); cached && IsCurrent(*cached)) return *std::move(cached);

  const Result<UniqueFd> built =
      worker_.Build(id, [&](const FileRequest& request) { return finder_.Answer(request); });
  if (!built) return Fail(built.error().While(path()));
  Piece piece{.dependencies = finder_.dependencies()};
  ASSIGN_OR_RETURN(piece.file, MappedFile::Map(built->get()));
  piece.bytes = piece.file.bytes();
  // The copy on disk is the better one to keep: the kernel can drop its pages.
  if (cache.Save(stamp_, id, piece)) return cache.Load(stamp_, id).value_or(std::move(piece));
  return piece;
}

}  // namespace pilotlight::symbols
