#include "store/clickhouse/content.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <set>

#include "profile/batch_codec.h"
#include "profile/translator.h"

namespace pilotlight::store::clickhouse {
namespace {

// The first byte of an entry, so that no frame has the bytes of a stack.
constexpr char kFrameTag = 'f';
constexpr char kStackTag = 's';

using Entries = boost::unordered_flat_map<Hash128, std::string>;

// Fills in the bytes of every entry.
Result<> Fetch(const Schema& schema, std::uint32_t first_day, const std::stop_token& cancel,
               Entries& entries) {
  constexpr std::size_t kKeysPerQuery = 20'000;  // Within ClickHouse's limit on a syntax tree.
  std::vector<std::uint64_t> keys;
  for (const auto& [hash, bytes] : entries) keys.push_back(hash.low);
  std::ranges::sort(keys);
  for (std::span rest(keys); !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), kKeysPerQuery));
    rest = rest.subspan(some.size());
    RETURN_IF_ERROR(schema.connection().Select(
        fmt::format("SELECT low, high, any(data) FROM {} WHERE day >= {} AND low IN {}"
                    " GROUP BY low, high",
                    schema.Table("dictionary"), first_day, NumberList(some)),
        cancel, [&](ByteReader& in) {
          const auto entry = entries.find(in.Fixed<Hash128>());
          const std::string_view bytes = in.String();
          if (entry != entries.end()) entry->second = bytes;
        }));
  }
  for (const auto& [hash, bytes] : entries) {
    if (Hash128::Of(bytes) == hash) continue;
    return Fail(ErrorCode::kUnavailable,
                "ClickHouse's table {} lacks a stack that its samples have",
                schema.Table("dictionary"));
  }
  return {};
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
                             const std::stop_token& cancel) {
  std::set<std::string_view> file_ids;
  for (std::uint32_t id = 0; id < dictionary.binary_count(); ++id) {
    file_ids.insert(dictionary[dictionary[BinaryId{id}].file_id]);
  }
  NameTable table;
  if (file_ids.size() == 1) return table;  // Only the empty one.
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format("SELECT data FROM {} WHERE has({}, file_id) ORDER BY added",
                  schema.Table("names"), QuoteArray(file_ids)),
      cancel, [&](ByteReader& in) {
        const Result<Names> names = DecodeNames(in.String());
        names ? table.Add(*names) : in.Invalidate();
      }));
  return table;
}

}  // namespace

Hash128 ContentHasher::Announce(const ByteWriter& bytes) const {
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
  return frames_[Index(id)] = Announce(out);
}

Hash128 ContentHasher::operator()(StackId id) {
  if (id == StackId::kEmpty || stacks_[Index(id)] != Hash128{}) return stacks_[Index(id)];
  ByteWriter out;
  out.Fixed(kStackTag);
  out.Varint(Index(dictionary_[id].cut));
  for (const FrameId frame : dictionary_[id].frames) out.Fixed(HashFrame(frame));
  return stacks_[Index(id)] = Announce(out);
}

Result<std::vector<StackId>> FetchStacks(const Schema& schema, std::span<const Hash128> hashes,
                                         std::uint32_t first_day, const std::stop_token& cancel,
                                         Dictionary& dictionary) {
  Entries stacks;
  for (const Hash128 hash : hashes) stacks[hash];
  stacks.erase(Hash128{});
  RETURN_IF_ERROR(Fetch(schema, first_day, cancel, stacks));
  Entries frames;
  for (const auto& [hash, bytes] : stacks) ReadStack(bytes, [&](Hash128 frame) { frames[frame]; });
  RETURN_IF_ERROR(Fetch(schema, first_day, cancel, frames));

  Dictionary as_written;
  boost::unordered_flat_map<Hash128, FrameId> frame_ids;
  for (const auto& [hash, bytes] : frames) frame_ids[hash] = ReadFrame(bytes, as_written);
  ASSIGN_OR_RETURN(const NameTable names, FetchNames(schema, as_written, cancel));
  Translator translate(as_written, dictionary, &names);
  std::vector<StackId> ids;
  ids.reserve(hashes.size());
  for (std::vector<FrameId> path; const Hash128 hash : hashes) {
    path.clear();
    const auto add = [&](Hash128 frame) { path.push_back(translate(frame_ids[frame])); };
    const Cut cut = hash == Hash128{} ? Cut::kWhole : ReadStack(stacks[hash], add);
    ids.push_back(dictionary.AddStack({path, cut}));
  }
  return ids;
}

}  // namespace pilotlight::store::clickhouse
