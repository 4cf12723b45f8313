#include "remote/payload.h"

#include <cstdlib>
#include <span>

#include "formats/compression.h"
#include "profile/batch_codec.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

// No real limit on bodies is lower, and a proxy that refuses everything must not shred the spool.
constexpr std::size_t kMinBytesToSplit = 1024;

using Halves = std::optional<std::array<std::string, 2>>;

std::string KeyOf(Hash128 id) { return fmt::format("{:016x}{:016x}", id.high, id.low); }

// The part has no id, so the server goes by its key.
std::string EncodePart(const Batch& whole, std::span<const Sample> samples) {
  Batch part{.range = whole.range, .types = whole.types};
  Translator translate(whole.dictionary, part.dictionary);
  for (Sample sample : samples) {
    sample.stack = translate(sample.stack);
    sample.labels = translate(sample.labels);
    part.samples.push_back(sample);
  }
  return EncodeBatch(part);
}

Halves HalveBatch(std::string_view message) {
  const Result<Batch> batch = DecodeBatch(message);
  if (!batch || batch->samples.size() < 2) return std::nullopt;
  const std::span samples(batch->samples);
  const std::size_t middle = samples.size() / 2;
  return std::array{EncodePart(*batch, samples.first(middle)),
                    EncodePart(*batch, samples.subspan(middle))};
}

Halves HalveNames(std::string_view message) {
  const Result<Names> names = DecodeNames(message);
  if (!names || names->addresses.size() < 2) return std::nullopt;
  const auto& all = names->addresses;
  const auto middle = all.begin() + std::ssize(all) / 2;
  return std::array{EncodeNames({names->file_id, {all.begin(), middle}}),
                    EncodeNames({names->file_id, {middle, all.end()}})};
}

}  // namespace

Payload Payload::Of(std::string_view message) {
  Hash128 id;
  arc4random_buf(&id, sizeof id);
  return {KeyOf(id), Gzip(message), IsEncodedNames(message)};
}

Result<Batch> Payload::ToBatch() const {
  ASSIGN_OR_RETURN(const std::string message, Expand(bytes, kDecodeMemoryLimit));
  return DecodeBatch(message);
}

std::optional<std::array<Payload, 2>> Payload::Split() const {
  if (bytes.size() < kMinBytesToSplit) return std::nullopt;
  const std::string message = Expand(bytes, kDecodeMemoryLimit).value_or("");
  const Halves halves = holds_names ? HalveNames(message) : HalveBatch(message);
  if (!halves) return std::nullopt;
  return std::array{Payload{KeyOf(Hash128::Of(key + "/0")), Gzip(halves->front()), holds_names},
                    Payload{KeyOf(Hash128::Of(key + "/1")), Gzip(halves->back()), holds_names}};
}

}  // namespace pilotlight
