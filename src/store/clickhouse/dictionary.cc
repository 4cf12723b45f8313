#include "store/clickhouse/dictionary.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/batch_codec.h"
#include "profile/translator.h"

namespace pilotlight::store::clickhouse {
namespace {

// The first byte of an entry, so that no frame has the bytes of a stack.
constexpr char kFrameTag = 'f';
constexpr char kStackTag = 's';

constexpr std::size_t kMaxRemembered = 2'000'000;
constexpr auto kMaxRememberedFor = 5min;

// Runs `select`, which ends in a condition, for the rows that may be those of `entries`.
Result<> SelectEntries(const Schema& schema, std::string_view select,
                       const DictionaryEntries& entries, const ReadContext& context,
                       const std::function<void(ByteReader&)>& read_row) {
  constexpr std::size_t kKeysPerQuery = 400'000;  // Within max_query_size.
  std::vector<std::uint64_t> keys;
  for (const auto& [hash, bytes] : entries) keys.push_back(hash.low);
  std::ranges::sort(keys);
  for (std::span rest(keys); !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), kKeysPerQuery));
    rest = rest.subspan(some.size());
    // An array is one node of the syntax tree, whose size has a limit.
    RETURN_IF_ERROR(schema.connection().Select(
        fmt::format("{} AND low IN (SELECT toUInt64(arrayJoin([{}]))) GROUP BY low, high", select,
                    fmt::join(some, ",")),
        context, read_row));
  }
  return {};
}

// Fills in the bytes of every entry, but for those that are lost.
Result<> Fetch(const Schema& schema, std::uint32_t first_day, const ReadContext& context,
               DictionaryEntries& entries, MemoryReservation& memory) {
  std::size_t held = 2 * entries.size() * sizeof(DictionaryEntries::value_type);
  Result<> charged;
  const Result<> selected =
      SelectEntries(schema,
                    fmt::format("SELECT low, high, any(data) FROM {} WHERE day >= {}",
                                schema.Table("dictionary"), first_day),
                    entries, context, [&](ByteReader& in) {
                      const auto entry = entries.find(in.Fixed<Hash128>());
                      const std::string_view bytes = in.String();
                      if (entry == entries.end() || Hash128::Of(bytes) != entry->first) return;
                      entry->second = bytes;
                      charged = memory.GrowTo(held += bytes.size());
                      if (!charged) in.Invalidate();
                    });
  return charged ? selected : charged;
}

FrameId ReadFrame(std::string_view bytes, Dictionary& dictionary) {
  ByteReader in(bytes.substr(1));
  Frame frame{.kind = FrameKind(in.Below(kFrameKindCount))};
  frame.binary = dictionary.AddBinary(
      Binary{dictionary.AddString(in.String()), dictionary.AddString(in.String())});
  frame.address = in.Varint();
  frame.function_start = in.Varint();
  std::vector<Line> lines;
  while (!in.rest().empty()) {
    lines.push_back({dictionary.AddString(in.String()), dictionary.AddString(in.String()),
                     in.Varint<std::uint32_t>(), in.Varint<std::uint32_t>(), in.Varint() != 0});
  }
  frame.lines = lines;
  return dictionary.AddFrame(frame);
}

// Calls `visit` with the hash of each frame.
template <class Visit>
Cut ReadStack(std::string_view bytes, Visit visit) {
  ByteReader in(bytes.substr(1));
  const auto cut = Cut(in.Below(kCutCount));
  while (!in.rest().empty()) visit(in.Fixed<Hash128>());
  return cut;
}

Result<NameTable> FetchNames(const Schema& schema, const Dictionary& dictionary,
                             const ReadContext& context) {
  std::set<std::string_view> file_ids;
  for (std::uint32_t id = 0; id < dictionary.binary_count(); ++id) {
    file_ids.insert(dictionary[dictionary[BinaryId{id}].file_id]);
  }
  NameTable table;
  if (file_ids.size() == 1) return table;  // Only the empty one.
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format("SELECT data FROM {} WHERE has({}, file_id) ORDER BY added",
                  schema.Table("names"), QuoteArray(file_ids)),
      context, [&](ByteReader& in) {
        const Result<Names> names = DecodeNames(in.String());
        names ? table.Add(*names) : in.Invalidate();
      }));
  return table;
}

}  // namespace

Hash128 ContentHasher::Emit(const ByteWriter& bytes) const {
  const Hash128 hash = Hash128::Of(bytes.bytes());
  found_(hash, bytes.bytes());
  return hash;
}

Hash128 ContentHasher::HashFrame(FrameId id) {
  if (frames_[Index(id)] != Hash128{}) return frames_[Index(id)];
  const Frame frame = dictionary_[id];
  ByteWriter out;
  out.Fixed(kFrameTag);
  out.Varint(Index(frame.kind));
  out.String(dictionary_[dictionary_[frame.binary].file_id]);
  out.String(dictionary_[dictionary_[frame.binary].path]);
  out.Varint(frame.address);
  out.Varint(frame.function_start);
  for (const Line& line : frame.lines) {
    out.String(dictionary_[line.function]);
    out.String(dictionary_[line.file]);
    for (const std::uint32_t number : {line.line, line.start_line, line.inlined ? 1U : 0U}) {
      out.Varint(number);
    }
  }
  return frames_[Index(id)] = Emit(out);
}

Hash128 ContentHasher::operator()(StackId id) {
  if (id == StackId::kEmpty || stacks_[Index(id)] != Hash128{}) return stacks_[Index(id)];
  ByteWriter out;
  out.Fixed(kStackTag);
  out.Varint(Index(dictionary_[id].cut));
  for (const FrameId frame : dictionary_[id].frames) out.Fixed(HashFrame(frame));
  return stacks_[Index(id)] = Emit(out);
}

Result<> DictionaryWriter::Begin(const std::set<std::uint32_t>& days) {
  std::size_t remembered = 0;
  for (auto& [number, day] : days_) {
    remembered += day.stored.size();
    day.pending = {};
  }
  // In time, since other servers' inserts can make up for the rows of a lost part.
  const auto now = std::chrono::steady_clock::now();
  if (remembered > kMaxRemembered || now - forgotten_ > kMaxRememberedFor) {
    days_.clear();
    forgotten_ = now;
  }
  for (const std::uint32_t number : days) {
    std::uint64_t rows = 0;
    RETURN_IF_ERROR(schema_.connection().Select(
        fmt::format("SELECT count() FROM {} WHERE day = {}", schema_.Table("dictionary"), number),
        {}, [&](ByteReader& in) { rows = in.Fixed<std::uint64_t>(); }));
    Day& day = days_[number];
    if (rows < std::exchange(day.rows, rows)) day.stored.clear();
  }
  return {};
}

void DictionaryWriter::Add(std::uint32_t day, Hash128 hash, std::string_view bytes) {
  if (Day& its = days_[day]; !its.stored.contains(hash)) its.pending.try_emplace(hash, bytes);
}

Result<> DictionaryWriter::Flush() {
  const std::string table = schema_.Table("dictionary");
  for (auto& [number, day] : days_) {
    DictionaryEntries pending = std::exchange(day.pending, {});
    RETURN_IF_ERROR(SelectEntries(
        schema_, fmt::format("SELECT low, high FROM {} WHERE day = {}", table, number), pending, {},
        [&day = day](ByteReader& in) { day.stored.insert(in.Fixed<Hash128>()); }));
    erase_if(pending, [&day = day](const auto& entry) { return day.stored.contains(entry.first); });
    ByteWriter rows;
    for (const auto& [hash, bytes] : pending) {
      rows.Fixed(number);
      rows.Fixed(hash);
      rows.String(bytes);
    }
    RETURN_IF_ERROR(schema_.connection().Insert(table, rows.Take()));
    day.rows += pending.size();
    for (const auto& [hash, bytes] : pending) day.stored.insert(hash);
  }
  return {};
}

Result<FetchedStacks> FetchStacks(const Schema& schema, std::span<const Hash128> hashes,
                                  std::uint32_t first_day, const ReadContext& context,
                                  Dictionary& dictionary) {
  DictionaryEntries stacks;
  for (const Hash128 hash : hashes) stacks[hash];
  stacks.erase(Hash128{});
  MemoryReservation stacks_memory(context.memory);
  RETURN_IF_ERROR(Fetch(schema, first_day, context, stacks, stacks_memory));
  DictionaryEntries frames;
  for (const auto& [hash, bytes] : stacks) {
    if (!bytes.empty()) ReadStack(bytes, [&](Hash128 frame) { frames[frame]; });
  }
  MemoryReservation frames_memory(context.memory);
  RETURN_IF_ERROR(Fetch(schema, first_day, context, frames, frames_memory));

  FetchedStacks fetched;
  Dictionary as_written;
  const auto lost = [&] {
    fetched.incomplete = true;
    return as_written.AddNamedFrame("[lost]");
  };
  boost::unordered_flat_map<Hash128, FrameId> frame_ids;
  for (const auto& [hash, bytes] : frames) {
    frame_ids[hash] = bytes.empty() ? lost() : ReadFrame(bytes, as_written);
  }
  ASSIGN_OR_RETURN(const NameTable names, FetchNames(schema, as_written, context));
  Translator translate(as_written, dictionary, &names);
  fetched.ids.reserve(hashes.size());
  for (std::vector<FrameId> path; const Hash128 hash : hashes) {
    path.clear();
    Cut cut = Cut::kWhole;
    if (const auto stack = stacks.find(hash); stack == stacks.end()) {
      // The empty stack.
    } else if (stack->second.empty()) {
      path.push_back(translate(lost()));
    } else {
      cut = ReadStack(stack->second,
                      [&](Hash128 frame) { path.push_back(translate(frame_ids[frame])); });
    }
    fetched.ids.push_back(dictionary.AddStack({path, cut}));
  }
  return fetched;
}

// A frame's bytes begin with its tag, its kind, and its file id after one byte of length.
Result<std::vector<std::string>> FileIdsInUse(const Schema& schema, std::uint32_t first_day,
                                              const std::stop_token& cancel) {
  std::vector<std::string> ids;
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format("SELECT DISTINCT substring(data, 4, reinterpretAsUInt8(substring(data, 3, 1)))"
                  " FROM {} WHERE day >= {} AND substring(data, 1, 1) = '{}'",
                  schema.Table("dictionary"), first_day, kFrameTag),
      {cancel}, [&](ByteReader& in) { ids.emplace_back(in.String()); }));
  return ids;
}

}  // namespace pilotlight::store::clickhouse
