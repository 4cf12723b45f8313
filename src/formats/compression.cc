#include "formats/compression.h"

#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "base/bytes.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr std::size_t kMinCapacity = 64 << 10;

std::unexpected<Error> TooLarge(std::size_t limit) {
  return Fail(ErrorCode::kTooLarge, "it expands past the limit of {} on expanded size",
              FormatBytes(static_cast<double>(limit)));
}

// The new bytes are not written, so they cost no memory until they are used.
void Resize(std::string& bytes, std::size_t size) {
  bytes.resize_and_overwrite(size, [size](char*, std::size_t) { return size; });
}

// gzip ends with its last member's size. In a truncated file those bytes are arbitrary.
std::size_t GuessExpandedSize(std::string_view gzip) {
  constexpr std::size_t kUsualBestRatio = 64;
  if (gzip.size() < 4) return 0;
  const std::size_t stated = ByteReader(gzip.substr(gzip.size() - 4)).Fixed<std::uint32_t>();
  return std::min(stated, gzip.size() * kUsualBestRatio);
}

Result<std::string> ExpandGzip(std::string_view bytes, std::size_t limit) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string expanded;
  Resize(expanded, std::min(std::max(GuessExpandedSize(bytes), kMinCapacity), limit));
  std::size_t size = 0;
  // Tape and block devices pad with zeros, which gzip itself ignores too.
  while (bytes.find_first_not_of('\0') != std::string_view::npos) {
    std::size_t read = 0;
    std::size_t written = 0;
    const libdeflate_result result = libdeflate_gzip_decompress_ex(
        inflater.get(), bytes.data(), bytes.size(), expanded.data() + size, expanded.size() - size,
        &read, &written);
    if (result == LIBDEFLATE_SUCCESS) {
      bytes.remove_prefix(read);
      size += written;
      continue;
    }
    // libdeflate reads zeros past the end, so a truncated file can seem to need endless room.
    constexpr std::size_t kBestPossibleRatio = 1032;
    const std::size_t room = expanded.size();
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE ||
        room - size > bytes.size() * kBestPossibleRatio) {
      return Fail(ErrorCode::kBadData,
                  "the gzip data is truncated or corrupt; copy the file again");
    }
    if (room == limit) return TooLarge(limit);
    expanded.resize(size);
    Resize(expanded, std::min(room * 4, limit));
  }
  expanded.resize(size);
  return expanded;
}

Result<std::string> ExpandZstd(std::string_view bytes, std::size_t limit, bool must_end) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  std::string expanded;
  std::string piece(ZSTD_DStreamOutSize(), '\0');
  ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
  for (;;) {
    ZSTD_outBuffer out{piece.data(), piece.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0) {
      return Fail(ErrorCode::kBadData, "the zstd data is corrupt: {}", ZSTD_getErrorName(wanted));
    }
    if (out.pos > limit - expanded.size()) return TooLarge(limit);
    expanded.append(piece, 0, out.pos);
    if (in.pos < in.size || (out.pos == out.size && wanted != 0)) continue;
    if (wanted == 0 || !must_end) return expanded;
    return Fail(ErrorCode::kBadData, "the zstd data is truncated; copy the file again");
  }
}

}  // namespace

bool IsCompressed(std::string_view bytes) {
  return bytes.starts_with(kGzipMagic) || bytes.starts_with(kZstdMagic);
}

Result<std::string> Expand(std::string_view bytes, std::size_t limit) {
  return bytes.starts_with(kZstdMagic) ? ExpandZstd(bytes, limit, /*must_end=*/true)
                                       : ExpandGzip(bytes, limit);
}

Result<std::string> ExpandOpenZstd(std::string_view bytes, std::size_t limit) {
  return ExpandZstd(bytes, limit, /*must_end=*/false);
}

std::string Gzip(std::string_view bytes) {
  constexpr int kLevel = 6;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> deflater(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  std::string gzip;
  Resize(gzip, libdeflate_gzip_compress_bound(deflater.get(), bytes.size()));
  gzip.resize(libdeflate_gzip_compress(deflater.get(), bytes.data(), bytes.size(), gzip.data(),
                                       gzip.size()));
  return gzip;
}

}  // namespace pilotlight
