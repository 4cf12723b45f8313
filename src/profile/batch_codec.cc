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
constexpr Kind kProfile{"PLTp", "profile"};
constexpr Kind kCatalog{"PLTc", "catalog"};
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
  constexpr std::size_t kMostTypes = 1 << 16;
  std::vector<ProfileType> types;
  Repeat(in, [&] {
    types.push_back({std::string(in.String()), std::string(in.String()), Aggregation(in.Below(2)),
                     static_cast<int>(in.Below(kLargestScale + 1))});
    if (types.size() > kMostTypes) in.Invalidate();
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

// Serves a batch's samples and a profile's rows alike.
template <class Rows, class ToSample>
void WriteSamples(const Dictionary& dictionary, const Rows& rows, ToSample to_sample,
                  ByteWriter& out) {
  EncodeDictionary(dictionary, {}, out);
  std::array<ByteWriter, kColumnEnd> columns;
  Sample last;
  for (const auto& row : rows) {
    const Sample& sample = to_sample(row);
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

template <class Rows, class FromSample>
Result<> ReadSamples(ByteReader& in, std::size_t type_count, std::size_t memory_limit,
                     Dictionary& dictionary, Rows& rows, FromSample from_sample) {
  DecodedDictionary decoded;
  RETURN_IF_ERROR(decoded.Append(in, memory_limit));
  DecodedDictionary::Copier copy(decoded, dictionary);
  auto columns = ReadColumns<kColumnEnd>(in);
  const std::size_t count = columns[kForm].rest().size();
  if (count > memory_limit / sizeof(Sample)) {
    return Fail(ErrorCode::kTooLarge, "{} samples are too many for one message", count);
  }
  rows.reserve(count);
  Sample sample;
  for (std::size_t at = 0; at < count; ++at) {
    sample.time = TimeFromNanos(ReadDelta(ToNanos(sample.time), columns[kTime]));
    sample.span = Duration(ReadDelta(sample.span.count(), columns[kSpan]));
    sample.type = columns[kType].Below(type_count);
    sample.stack = copy.Stack(columns[kStack].Below(decoded.stack_count()));
    sample.labels = copy.Labels(columns[kLabels].Below(decoded.label_set_count()));
    sample.value =
        ReadValue(columns[kForm].Below(kFormEnd), columns[kSum].SignedVarint(), columns[kRest]);
    std::int64_t end = 0;
    if (sample.span < 0ns || sample.value.variance < 0 || sample.time > Time::max() - 1ms ||
        __builtin_add_overflow(ToNanos(sample.time), sample.span.count(), &end)) {
      in.Invalidate();
    }
    rows.push_back(from_sample(sample));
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
  WriteSamples(batch.dictionary, batch.samples, std::identity(), out);
  return out.Take();
}

Result<Batch> DecodeBatch(std::string_view bytes, std::size_t memory_limit) {
  ASSIGN_OR_RETURN(ByteReader in, Open(kBatch, bytes));
  Batch batch{.id = in.Fixed<Hash128>(), .range = ReadRange(in), .types = ReadTypes(in)};
  const auto read = ReadSamples(in, batch.types.size(), memory_limit, batch.dictionary,
                                batch.samples, std::identity());
  if (!read) return Fail(read.error().While("cannot read the batch"));
  RETURN_IF_ERROR(Close(kBatch, in));
  return batch;
}

std::string EncodeProfile(const Profile& profile) {
  ByteWriter out = Begin(kProfile);
  WriteTypes({&profile.type, 1}, out);
  WriteRange(profile.range, out);
  out.Varint(static_cast<std::uint64_t>(profile.step.count()));
  out.Varint(profile.notes.size());
  for (const std::string& note : profile.notes) out.String(note);
  const auto to_sample = [](const Profile::Row& row) {
    return Sample{.time = row.block, .stack = row.stack, .labels = row.labels, .value = row.value};
  };
  WriteSamples(profile.dictionary, profile.rows, to_sample, out);
  return out.Take();
}

Result<Profile> DecodeProfile(std::string_view bytes, std::size_t memory_limit) {
  ASSIGN_OR_RETURN(ByteReader in, Open(kProfile, bytes));
  std::vector<ProfileType> types = ReadTypes(in);
  if (types.size() != 1) in.Invalidate();
  types.resize(1);
  Profile profile{.type = types[0], .range = ReadRange(in), .step = Duration(in.Below(INT64_MAX))};
  Repeat(in, [&] { profile.notes.emplace_back(in.String()); });
  const auto to_row = [](const Sample& sample) {
    return Profile::Row{sample.stack, sample.labels, sample.time, sample.value};
  };
  const auto read = ReadSamples(in, 1, memory_limit, profile.dictionary, profile.rows, to_row);
  if (!read) return Fail(read.error().While("cannot read the profile"));
  RETURN_IF_ERROR(Close(kProfile, in));
  return profile;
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

std::string EncodeCatalog(const Catalog& catalog) {
  ByteWriter out = Begin(kCatalog);
  WriteTypes(catalog.types, out);
  WriteRange(catalog.range, out);
  out.Varint(catalog.labels.size());
  for (const auto& [name, values] : catalog.labels) {
    out.String(name);
    out.Varint(values.size());
    for (const std::string& value : values) out.String(value);
  }
  return out.Take();
}

Result<Catalog> DecodeCatalog(std::string_view bytes) {
  ASSIGN_OR_RETURN(ByteReader in, Open(kCatalog, bytes));
  Catalog catalog{.types = ReadTypes(in), .range = ReadRange(in)};
  Repeat(in, [&] {
    std::set<std::string>& values = catalog.labels[std::string(in.String())];
    Repeat(in, [&] { values.emplace(in.String()); });
  });
  RETURN_IF_ERROR(Close(kCatalog, in));
  return catalog;
}

}  // namespace pilotlight
