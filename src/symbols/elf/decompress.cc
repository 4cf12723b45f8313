#include "symbols/elf/decompress.h"

#include <elf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <array>
#include <bit>
#include <memory>
#include <span>

#include "base/bytes.h"

namespace pilotlight::symbols {
namespace {

constexpr std::uint32_t kCompressZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks.
// A damaged header must not claim more than any real section expands by.
constexpr std::uint64_t kGreatestRatio = 2000;

bool Inflate(std::string_view packed, std::span<char> plain) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater &&
         libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), plain.data(),
                                    plain.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

bool Unzstd(std::string_view packed, std::span<char> plain) {
  return ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size()) == plain.size();
}

std::string Decompress(std::uint32_t method, std::string_view packed, std::uint64_t size) {
  std::string plain;
  if (size / kGreatestRatio > packed.size()) return plain;
  plain.resize_and_overwrite(size, [&](char* buffer, std::size_t /*capacity*/) {
    const bool whole = (method == ELFCOMPRESS_ZLIB && Inflate(packed, {buffer, size})) ||
                       (method == kCompressZstd && Unzstd(packed, {buffer, size}));
    return whole ? size : 0;
  });
  return plain;
}

template <class Header>
std::string DecompressAfter(std::string_view stored) {
  ByteReader reader(stored);
  const auto header = reader.Fixed<Header>();
  return Decompress(header.ch_type, reader.rest(), header.ch_size);
}

}  // namespace

std::string DecompressSection(std::string_view stored, bool is_64_bit) {
  return is_64_bit ? DecompressAfter<Elf64_Chdr>(stored) : DecompressAfter<Elf32_Chdr>(stored);
}

std::string DecompressOldSection(std::string_view stored) {
  ByteReader reader(stored);
  if (reader.Take(4) != "ZLIB") return {};
  const std::uint64_t size = std::byteswap(reader.Fixed<std::uint64_t>());
  return Decompress(ELFCOMPRESS_ZLIB, reader.rest(), size);
}

std::string DecompressXz(std::string_view stored) {
  lzma_stream stream = LZMA_STREAM_INIT;
  lzma_ret status = lzma_stream_decoder(&stream, UINT64_MAX, 0);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(stored.data());
  stream.avail_in = stored.size();
  std::string plain;
  std::array<char, 1 << 16> buffer;
  while (status == LZMA_OK && plain.size() / kGreatestRatio <= stored.size()) {
    stream.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
    stream.avail_out = buffer.size();
    status = lzma_code(&stream, LZMA_FINISH);
    plain.append(buffer.data(), buffer.size() - stream.avail_out);
  }
  lzma_end(&stream);
  return status == LZMA_STREAM_END ? plain : std::string();
}

}  // namespace pilotlight::symbols
