#pragma once

// The model's messages as bytes, for pipes, sockets and spool files. Each begins with its kind and
// a version. They are exact, and not compressed, which is left to the transport.
//
// Decoding is safe on any bytes. Malformed ones, or a newer version, are kBadData. A message whose
// stacks or samples would take more than about `memory_limit` bytes is kTooLarge.

#include <cstddef>
#include <string>
#include <string_view>

#include "profile/names.h"
#include "profile/source.h"

namespace pilotlight {

inline constexpr std::size_t kDecodeMemoryLimit = std::size_t{1} << 30;

// Writes the batch's whole dictionary. Ids may differ after decoding; the samples' order does not.
std::string EncodeBatch(const Batch& batch);
// The same, under another id.
std::string EncodeBatch(const Batch& batch, Hash128 id);
Result<Batch> DecodeBatch(std::string_view bytes, std::size_t memory_limit = kDecodeMemoryLimit);

std::string EncodeNames(const Names& names);
Result<Names> DecodeNames(std::string_view bytes);

// For a channel that carries both batches and names.
bool IsEncodedNames(std::string_view bytes);

}  // namespace pilotlight
