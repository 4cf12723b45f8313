#include "store/sqlite/format/chunk.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <tuple>

#include "base/hash.h"
#include "profile/columns.h"
#include "profile/intern_table.h"
#include "store/admission.h"
#include "store/sqlite/format/compression.h"

namespace pilotlight::store {
namespace {

enum Column {
  kHeader,
  // By amount.
  kForm,
  kSum,
  kCount,
  kVariance,
  kSpan,
  // By run.
  kTime,
  kLabels,
  kLength,
  kFirstStack,
  // By row.
  kStackGap,
  kAmount,
  kColumnEnd
};
using Writers = std::array<ByteWriter, kColumnEnd>;
using Readers = std::array<ByteReader, kColumnEnd>;

// An amount's form is how its variance is kept, plus flags.
enum Form { kTicks, kUncounted, kExact, kSquares, kRounded };
enum FormFlag { kCountIsSum = 8, kCarries = 16, kFormEnd = 32 };
constexpr int kDroppedBits = 24;  // Of a rounded variance.
constexpr std::size_t kMaxChunkBytes = std::size_t{256} << 20;

Uint128 CommonFactor(Uint128 a, Uint128 b) {
  while (a != 0) b = std::exchange(a, b % a);
  return b;
}

// Clock ticks and their sums are multiples of one unit, and their variances of its square.
struct Units {
  Uint128 sum = 0;
  std::uint64_t span = 0;

  double Square() const { return static_cast<double>(sum) * static_cast<double>(sum); }
};

Units FindUnits(const std::vector<const Amount*>& amounts) {
  Units units;
  for (const Amount* amount : amounts) {
    const Int128 sum = amount->value.sum;
    units.sum = CommonFactor(units.sum, sum < 0 ? -sum : sum);
    units.span = CommonFactor(units.span, amount->span.count());
  }
  return {std::max<Uint128>(units.sum, 1), std::max<std::uint64_t>(units.span, 1)};
}

Form WriteVariance(const Value& value, Units units, ByteWriter& out) {
  const auto near = [&](double other) { return std::abs(other - value.variance) <= other * 1e-9; };
  if (!value.has_counts()) return kUncounted;
  if (value.variance == 0) return kExact;
  if (near(Value::Ticks(value.sum, value.count).variance)) return kTicks;
  const double squares = std::round(value.variance / units.Square());
  if (squares >= 0 && squares < 1e10 && near(squares * units.Square())) {
    out.Varint(static_cast<std::uint64_t>(squares));
    return kSquares;
  }
  const auto bits = std::bit_cast<std::uint64_t>(value.variance) + (1U << (kDroppedBits - 1));
  out.Fixed(static_cast<std::uint8_t>(bits >> kDroppedBits));
  out.Fixed(static_cast<std::uint32_t>(bits >> 32));
  return kRounded;
}

double ReadVariance(std::uint64_t form, const Value& value, Units units, ByteReader& in) {
  if (form == kTicks) return Value::Ticks(value.sum, value.count).variance;
  if (form == kUncounted) return Value::Uncounted(0).variance;
  if (form == kExact) return 0;
  if (form == kSquares) return static_cast<double>(in.Varint()) * units.Square();
  if (form != kRounded) in.Invalidate();
  const std::uint64_t low = in.Fixed<std::uint8_t>();
  return std::bit_cast<double>(low << kDroppedBits | std::uint64_t{in.Fixed<std::uint32_t>()}
                                                         << 32);
}

void WriteAmounts(const std::vector<const Amount*>& amounts, Writers& columns) {
  const Units units = FindUnits(amounts);
  columns[kHeader].Varint(units.sum);
  columns[kHeader].Varint(units.span);
  for (const Amount* amount : amounts) {
    const Int128 sum = amount->value.sum / static_cast<Int128>(units.sum);
    const bool count_is_sum = sum == amount->value.count;
    const int flags = (count_is_sum ? kCountIsSum : 0) | (amount->carried != 0 ? kCarries : 0);
    columns[kForm].Varint(WriteVariance(amount->value, units, columns[kVariance]) | flags);
    columns[kSum].SignedVarint(sum);
    if (!count_is_sum) columns[kCount].Varint(amount->value.count);
    if (amount->carried != 0) columns[kCount].Varint(amount->carried);
    columns[kSpan].Varint(amount->span.count() / units.span);
  }
}

void ReadAmounts(Readers& columns, std::vector<Amount>& amounts) {
  const Units units{columns[kHeader].Varint<Uint128>(), columns[kHeader].Varint()};
  const std::uint64_t longest = ToNanos(kStorableTime.to) / std::max(units.span, 1UL);
  amounts.resize(std::min(columns[kForm].rest().size(), kMaxChunkRows));
  for (Amount& amount : amounts) {
    const std::uint64_t form = columns[kForm].Below(kFormEnd);
    const Int128 sum = columns[kSum].SignedVarint();
    amount.value.sum = static_cast<Int128>(static_cast<Uint128>(sum) * units.sum);
    amount.value.count = (form & kCountIsSum) != 0 ? sum : columns[kCount].Varint();
    amount.carried = (form & kCarries) != 0 ? columns[kCount].Varint() : 0;
    amount.value.variance = ReadVariance(form % 8, amount.value, units, columns[kVariance]);
    amount.span = Duration(columns[kSpan].Below(longest + 1) * units.span);
  }
}

// Reads the next eight bytes as eight numbers, if that is what they are.
bool ReadEightSmall(const unsigned char* bytes, std::uint32_t* numbers) {
  std::array<unsigned char, 8> eight{};
  std::memcpy(eight.data(), bytes, eight.size());
  if ((std::bit_cast<std::uint64_t>(eight) & 0x8080808080808080) != 0) return false;
  std::ranges::transform(eight, numbers, [](unsigned char byte) { return byte; });
  return true;
}

// The two columns by row are most of a query's work. Their numbers are nearly all of one byte, or
// in rollups a mix of one and two that no branch could predict.
void ReadNumbers(ByteReader& in, std::uint32_t* first, const std::uint32_t* end) {
  const auto* const start = reinterpret_cast<const unsigned char*>(in.rest().data());
  const std::size_t size = in.rest().size();
  std::size_t at = 0;
  while (end - first >= 8 && size - at >= 16) {
    if (ReadEightSmall(start + at, first)) {
      at += 8;
      first += 8;
      continue;
    }
    const std::uint32_t* const stop = first + 8;
    for (; first != stop && (start[at] & start[at + 1] & 0x80) == 0; ++first) {
      const std::uint32_t has_second = start[at] >> 7;
      *first = (start[at] & 0x7f) | (start[at + 1] & -has_second) << 7;
      at += 1 + has_second;
    }
    if (first == stop) continue;
    ByteReader longer(in.rest().substr(at));
    *first++ = longer.Varint<std::uint32_t>();
    if (!longer.ok()) return in.Invalidate();
    at = size - longer.rest().size();
  }
  in.Take(at);
  for (; first != end; ++first) *first = in.Varint<std::uint32_t>();
}

bool ReadRuns(Readers& columns, Chunk& chunk) {
  constexpr std::int64_t kLastMilli = kStorableTime.to.time_since_epoch() / 1ms;
  const auto rows = static_cast<std::uint32_t>(chunk.stacks.size());
  auto millis = static_cast<std::int64_t>(ReadDelta(0, columns[kHeader]));
  std::uint64_t largest = 0;
  chunk.runs.clear();
  for (std::uint32_t row = 0; row < rows; row = chunk.runs.back().end) {
    if (millis < -kLastMilli || millis > kLastMilli) return false;
    millis += static_cast<std::int64_t>(columns[kTime].Below(kLastMilli - millis + 1));
    const auto labels = static_cast<std::uint32_t>(columns[kLabels].Below(chunk.label_sets.size()));
    const auto end = static_cast<std::uint32_t>(row + 1 + columns[kLength].Below(rows - row));
    chunk.runs.push_back({Time(millis * 1ms), labels, row, end});
    std::uint32_t* stacks = chunk.stacks.data();
    std::uint64_t stack = stacks[row] = columns[kFirstStack].Varint<std::uint32_t>();
    ReadNumbers(columns[kStackGap], stacks + row + 1, stacks + end);
    for (std::uint32_t at = row + 1; at < end; ++at) stacks[at] = stack += stacks[at];
    largest = std::max(largest, stack);
  }
  chunk.largest_stack = largest;
  return largest <= UINT32_MAX;
}

}  // namespace

bool Chunk::DecodeLabels(std::string_view bytes) {
  label_sets.assign(bytes.empty() ? 1 : 0, {});
  if (bytes.empty()) return true;
  std::string plain;
  if (!Decompress(bytes, kMaxChunkBytes, plain)) return false;
  ByteReader in(plain);
  while (!in.rest().empty() && label_sets.size() <= kMaxChunkRows) {
    label_sets.emplace_back(in.String());
  }
  return in.ok() && in.rest().empty();
}

bool Chunk::DecodeRows(std::string_view bytes) {
  thread_local std::string plain;
  if (!Decompress(bytes, kMaxChunkRows * 128, plain)) return false;
  ByteReader in(plain);
  Readers columns = ReadColumns<kColumnEnd>(in);
  const std::size_t rows = columns[kHeader].Below(kMaxChunkRows + 1);
  stacks.resize(rows);
  amount_ids.resize(rows);
  if (!ReadRuns(columns, *this)) return false;
  ReadAmounts(columns, amounts);
  ReadNumbers(columns[kAmount], amount_ids.data(), amount_ids.data() + rows);
  // Zero stands for the first amount that has not been used yet.
  std::uint32_t used = 0;
  std::uint32_t largest = 0;
  for (std::uint32_t& id : amount_ids) {
    const auto is_new = static_cast<std::uint32_t>(id == 0);  // No branch could predict it.
    used += is_new;
    id += (used & -is_new) - 1;
    largest = std::max(largest, id);
  }
  return in.ok() && AllRead(columns) && largest < amounts.size();
}

struct ChunkBuilder::State {
  struct Row {
    std::int64_t millis;
    std::uint32_t labels, stack, amount;
  };

  std::string EncodeLabels() const {
    if (label_sets.size() == 1 && label_sets[0].empty()) return {};
    ByteWriter out;
    for (std::uint32_t id = 0; id < label_sets.size(); ++id) out.String(label_sets[id]);
    return CompressText(out.bytes());
  }

  void WriteRuns(Writers& columns) const {
    std::int64_t millis = rows.front().millis;
    WriteDelta(millis, 0, columns[kHeader]);
    for (auto row = rows.begin(); row != rows.end();) {
      const auto first = row++;
      columns[kTime].Varint(first->millis - std::exchange(millis, first->millis));
      columns[kLabels].Varint(first->labels);
      columns[kFirstStack].Varint(first->stack);
      for (; row != rows.end() && row->millis == millis && row->labels == first->labels; ++row) {
        columns[kStackGap].Varint(row->stack - (row - 1)->stack);
      }
      columns[kLength].Varint(row - first - 1);
    }
  }

  std::vector<Row> rows;
  InternTable<std::string> label_sets;
  InternTable<Amount> amounts;
};

ChunkBuilder::ChunkBuilder() : state_(std::make_unique<State>()) {}
ChunkBuilder::~ChunkBuilder() = default;

std::size_t ChunkBuilder::size() const { return state_->rows.size(); }

void ChunkBuilder::Add(Time time, std::string_view labels, std::uint32_t stack,
                       const Amount& amount) {
  State& state = *state_;
  const std::uint32_t labels_id =
      !state.rows.empty() && state.label_sets[state.rows.back().labels] == labels
          ? state.rows.back().labels
          : state.label_sets.Intern(
                Hash64(labels), [&](const std::string& known) { return known == labels; },
                [&] { return std::string(labels); });
  const double variance = amount.value.has_counts() ? amount.value.variance : 0;
  const std::uint64_t hash =
      MixHash(MixHash(MixHash(amount.value.sum, amount.value.count << 32), amount.span.count()),
              std::bit_cast<std::uint64_t>(variance) + amount.carried);
  const std::uint32_t amount_id = state.amounts.Intern(
      hash, [&](const Amount& known) { return known == amount; }, [&] { return amount; });
  state.rows.push_back({time.time_since_epoch() / 1ms, labels_id, stack, amount_id});
}

EncodedChunk ChunkBuilder::Take() {
  State& state = *state_;
  const auto key = [](const State::Row& row) {
    return std::pair(row.millis, std::uint64_t{row.labels} << 32 | row.stack);
  };
  if (!std::ranges::is_sorted(state.rows, {}, key)) std::ranges::sort(state.rows, {}, key);
  Writers columns;
  columns[kHeader].Varint(state.rows.size());
  state.WriteRuns(columns);
  std::vector<const Amount*> amounts;
  std::vector<std::uint32_t> codes(state.amounts.size());
  for (const State::Row& row : state.rows) {
    columns[kAmount].Varint(codes[row.amount]);
    if (codes[row.amount] != 0) continue;
    amounts.push_back(&state.amounts[row.amount]);
    codes[row.amount] = amounts.size();
  }
  WriteAmounts(amounts, columns);

  std::array<std::string_view, kColumnEnd> pieces;
  for (int at = 0; at < kColumnEnd; ++at) {
    columns[at].String(std::exchange(columns[at], {}).bytes());
    pieces[at] = columns[at].bytes();
  }
  EncodedChunk encoded{state.EncodeLabels(), CompressColumns(pieces)};
  state.rows.clear();
  state.label_sets = {};
  state.amounts = {};
  return encoded;
}

}  // namespace pilotlight::store
