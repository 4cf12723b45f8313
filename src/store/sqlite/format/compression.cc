#include "store/sqlite/format/compression.h"

#include <zstd.h>

#include <memory>
#include <new>

namespace pilotlight::store {
namespace {

std::string Compress(std::span<const std::string_view> pieces, int level, int shortest_match) {
  // A block of its own, and so its own code table, pays only for a piece of some length.
  constexpr std::size_t kOwnBlock = 200;
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  std::size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_and_parameters);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, shortest_match);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setPledgedSrcSize(context.get(), size);

  std::string frame(ZSTD_compressBound(size) + pieces.size() * 8, '\0');
  ZSTD_outBuffer out{frame.data(), frame.size(), 0};
  const auto feed = [&](std::string_view bytes, ZSTD_EndDirective then) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    // There is room for all of it, so only memory can run out.
    if (ZSTD_isError(ZSTD_compressStream2(context.get(), &out, &in, then)) != 0) {
      throw std::bad_alloc();
    }
  };
  for (const std::string_view& piece : pieces.first(pieces.size() - 1)) {
    feed(piece, piece.size() >= kOwnBlock ? ZSTD_e_flush : ZSTD_e_continue);
  }
  feed(pieces.back(), ZSTD_e_end);
  frame.resize(out.pos);
  return frame;
}

}  // namespace

std::string CompressText(std::string_view bytes, bool thorough) {
  return Compress({&bytes, 1}, thorough ? 6 : 1, 0);
}

std::string CompressColumns(std::span<const std::string_view> columns) {
  return Compress(columns, 1, 7);
}

bool Decompress(std::string_view frame, std::size_t limit, std::string& bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > limit) return false;
  bytes.resize(size);
  return ZSTD_decompressDCtx(context.get(), bytes.data(), size, frame.data(), frame.size()) == size;
}

}  // namespace pilotlight::store
