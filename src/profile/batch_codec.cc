#include "profile/batch_codec.h"

#include "profile/columns.h"
#include "profile/dictionary_codec.h"

namespace pilotlight {
namespace {

struct Kind {
  std::string_view magic;
  std::string_view name;
};
constexpr Kind kBatch{"PLTb", "batch"};
constexpr Kind kNames{"PLTn", "list of names"};
constexpr std::uint64_t kVersion = 1;
constexpr int kLargestScale = 30;

enum SampleColumn { kTime, kSpan, kType, kStack, kLabels, kForm, kSum, kRest, kColumnEnd };
// From kExact on a count stands in kRest, and for kFull a variance too.
enum Form { kOneTick, kUncounted, kExact, kTicks, kFull, kFormEnd };

ByteWriter Begin(Kind kind) {
  ByteWriter out;
  out.Append(kind.magic);
  out.Varint(kVersion);
  return out;
}

Result<ByteReader> Open(Kind kind, std::string_view bytes) {
  ByteReader in(bytes);
  if (in.Take(kind.magic.size()) != kind.magic) {
    return Fail(ErrorCode::kBadData, "not a Pilotlight {}", kind.name);
  }
  if (const std::uint64_t version = in.Varint(); version > kVersion) {
    return Fail(ErrorCode::kBadData,
                "the {} has format {}, but this release reads up to {}; upgrade the receiver",
                kind.name, version, kVersion);
  }
  return in;
}

Result<> Close(Kind kind, const ByteReader& in) {
  if (in.ok() && in.rest().empty()) return {};
  return Fail(ErrorCode::kBadData, "the {} is malformed or cut short", kind.name);
}

void WriteRange(TimeRange range, ByteWriter& out) {
  out.Fixed(ToNanos(range.from));
  out.Fixed(ToNanos(range.to));
}

TimeRange ReadRange(ByteReader& in) {
  return {TimeFromNanos(in.Fixed<std::int64_t>()), TimeFromNanos(in.Fixed<std::int64_t>())};
}

void WriteTypes(std::span<const ProfileType> types, ByteWriter& out) {
  out.Varint(types.size());
  for (const ProfileType& type : types) {
    out.String(type.name);
    out.String(type.unit);
    out.Varint(Index(type.aggregation));
    out.Varint(static_cast<unsigned>(type.scale));
  }
}

// Calls `read` as often as the count that comes first says, or until the input fails.
template <class Read>
void Repeat(ByteReader& in, Read read) {
  for (std::uint64_t count = in.Varint(); count > 0 && in.ok(); --count) read();
}

std::vector<ProfileType> ReadTypes(ByteReader& in) {
  constexpr std::size_t kMaxTypes = 1 << 16;
  std::vector<ProfileType> types;
  Repeat(in, [&] {
    types.push_back({std::string(in.String()), std::string(in.String()), Aggregation(in.Below(2)),
                     static_cast<int>(in.Below(kLargestScale + 1))});
    if (types.size() > kMaxTypes) in.Invalidate();
  });
  return types;
}

Form FormOf(const Value& value) {
  if (value == Value::Ticks(value.sum, 1)) return kOneTick;
  if (value == Value::Uncounted(value.sum)) return kUncounted;
  if (value.variance == 0) return kExact;
  return value == Value::Ticks(value.sum, value.count) ? kTicks : kFull;
}

Value ReadValue(std::uint64_t form, Int128 sum, ByteReader& rest) {
  if (form == kOneTick) return Value::Ticks(sum, 1);
  if (form == kUncounted) return Value::Uncounted(sum);
  const std::uint64_t count = rest.Varint();
  if (form == kExact) return Value::Exact(sum, count);
  return form == kTicks ? Value::Ticks(sum, count) : Value{sum, count, rest.Fixed<double>()};
}

void WriteSamples(const Batch& batch, ByteWriter& out) {
  EncodeDictionary(batch.dictionary, {}, out);
  std::array<ByteWriter, kColumnEnd> columns;
  Sample last;
  for (const Sample& sample : batch.samples) {
    WriteDelta(ToNanos(sample.time), ToNanos(last.time), columns[kTime]);
    WriteDelta(sample.span.count(), last.span.count(), columns[kSpan]);
    columns[kType].Varint(sample.type);
    columns[kStack].Varint(Index(sample.stack));
    columns[kLabels].Varint(Index(sample.labels));
    const Form form = FormOf(sample.value);
    columns[kForm].Varint(Index(form));
    columns[kSum].SignedVarint(sample.value.sum);
    if (form >= kExact) columns[kRest].Varint(sample.value.count);
    if (form == kFull) columns[kRest].Fixed(sample.value.variance);
    last = sample;
  }
  WriteColumns(columns, out);
}

Result<> ReadSamples(ByteReader& in, std::size_t memory_limit, Batch& batch) {
  DecodedDictionary decoded;
  RETURN_IF_ERROR(decoded.Append(in, memory_limit));
  DecodedDictionary::Copier copy(decoded, batch.dictionary);
  auto columns = ReadColumns<kColumnEnd>(in);
  const std::size_t count = columns[kForm].rest().size();
  if (count > memory_limit / sizeof(Sample)) {
    return Fail(ErrorCode::kTooLarge, "{} samples are too many for one message", count);
  }
  batch.samples.reserve(count);
  Sample sample;
  for (std::size_t at = 0; at < count; ++at) {
    sample.time = TimeFromNanos(ReadDelta(ToNanos(sample.time), columns[kTime]));
    sample.span = Duration(ReadDelta(sample.span.count(), columns[kSpan]));
    sample.type = columns[kType].Below(batch.types.size());
    sample.stack = copy.Stack(columns[kStack].Below(decoded.stack_count()));
    sample.labels = copy.Labels(columns[kLabels].Below(decoded.label_set_count()));
    sample.value =
        ReadValue(columns[kForm].Below(kFormEnd), columns[kSum].SignedVarint(), columns[kRest]);
    std::int64_t end = 0;
    if (sample.span < 0ns || sample.value.variance < 0 || sample.time > Time::max() - 1ms ||
        __builtin_add_overflow(ToNanos(sample.time), sample.span.count(), &end)) {
      in.Invalidate();
    }
    batch.samples.push_back(sample);
  }
  if (!AllRead(columns)) in.Invalidate();
  return {};
}

}  // namespace

std::string EncodeBatch(const Batch& batch) { return EncodeBatch(batch, batch.id); }

std::string EncodeBatch(const Batch& batch, Hash128 id) {
  ByteWriter out = Begin(kBatch);
  out.Fixed(id);
  WriteRange(batch.range, out);
  WriteTypes(batch.types, out);
  WriteSamples(batch, out);
  return out.Take();
}

Result<Batch> DecodeBatch(std::string_view bytes, std::size_t memory_limit) {
  ASSIGN_OR_RETURN(ByteReader in, Open(kBatch, bytes));
  Batch batch{.id = in.Fixed<Hash128>(), .range = ReadRange(in), .types = ReadTypes(in)};
  const auto read = ReadSamples(in, memory_limit, batch);
  if (!read) return Fail(read.error().While("cannot read the batch"));
  RETURN_IF_ERROR(Close(kBatch, in));
  return batch;
}

std::string EncodeNames(const Names& names) {
  ByteWriter out = Begin(kNames);
  out.String(names.file_id);
  out.Varint(names.addresses.size());
  std::uint64_t address = 0;
  for (const NamedAddress& named : names.addresses) {
    WriteDelta(named.address, std::exchange(address, named.address), out);
    out.Varint(named.lines.size());
    for (const LineText& line : named.lines) {
      out.String(line.function);
      out.String(line.file);
      out.Varint(line.line);
      out.Varint(line.start_line);
    }
  }
  return out.Take();
}

Result<Names> DecodeNames(std::string_view bytes) {
  ASSIGN_OR_RETURN(ByteReader in, Open(kNames, bytes));
  Names names{.file_id = std::string(in.String())};
  std::uint64_t address = 0;
  Repeat(in, [&] {
    address = ReadDelta(address, in);
    NamedAddress& named = names.addresses.emplace_back(address);
    Repeat(in, [&] {
      named.lines.push_back({std::string(in.String()), std::string(in.String()),
                             in.Varint<std::uint32_t>(), in.Varint<std::uint32_t>()});
    });
  });
  RETURN_IF_ERROR(Close(kNames, in));
  return names;
}

bool IsEncodedNames(std::string_view bytes) { return bytes.starts_with(kNames.magic); }

}  // namespace pilotlight
