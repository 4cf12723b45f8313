#include "symbols/client/piece_supplier.h"

namespace pilotlight::symbols {

PieceSupplier::PieceSupplier(Workshop& workshop, const BinaryFile& binary, bool may_download)
    : workshop_(workshop),
      binary_(binary),
      stamp_(StampOf(binary.fd)),
      finder_(binary, workshop.options.added_dirs, may_download),
      worker_(
          binary.fd,
          {workshop.options.cpu_limit, workshop.options.memory_limit, workshop.options.niceness},
          workshop.cpu_nanos) {}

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
