#include "formats/perf/data/sample_fields.h"

#include <bit>

#include "base/bytes.h"

namespace pilotlight::perf {
namespace {

// Newer than the headers that we build with.
constexpr std::uint64_t kFormatLost = 1 << 4;
constexpr std::uint64_t kBranchCounters = 1 << 19;

std::size_t CountOf(std::uint64_t flags) { return std::popcount(flags); }

std::string_view TakeWords(ByteReader& bytes, std::uint64_t count, std::size_t words_each = 1) {
  if (count > bytes.rest().size()) bytes.Invalidate();
  return bytes.Take(count * words_each * 8);
}

std::vector<std::uint64_t> ReadWords(ByteReader& bytes, std::uint64_t count) {
  const std::string_view taken = TakeWords(bytes, count);
  std::vector<std::uint64_t> words(taken.size() / 8);
  taken.copy(reinterpret_cast<char*>(words.data()), taken.size());
  return words;
}

// A sample has such fields at its start, after `before`. Other records end with them and `after`.
std::optional<std::uint64_t> CommonField(const Record& record, const perf_event_attr& attr,
                                         std::uint64_t field, std::uint64_t before,
                                         std::uint64_t after) {
  const bool is_sample = record.type == PERF_RECORD_SAMPLE;
  if ((attr.sample_type & field) == 0 || (!is_sample && attr.sample_id_all == 0))
    return std::nullopt;
  ByteReader bytes(record.body);
  bytes.Take(is_sample ? 8 * CountOf(attr.sample_type & before)
                       : record.body.size() - 8 * CountOf(attr.sample_type & (field | after)));
  return bytes.Fixed<std::uint64_t>();
}

void SkipCounterValues(ByteReader& bytes, std::uint64_t format) {
  const std::uint64_t count = (format & PERF_FORMAT_GROUP) != 0 ? bytes.Fixed<std::uint64_t>() : 1;
  TakeWords(bytes,
            CountOf(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
  TakeWords(bytes, count, 1 + CountOf(format & (PERF_FORMAT_ID | kFormatLost)));
}

void SkipBranches(ByteReader& bytes, std::uint64_t type) {
  const auto count = bytes.Fixed<std::uint64_t>();
  TakeWords(bytes, CountOf(type & PERF_SAMPLE_BRANCH_HW_INDEX));
  TakeWords(bytes, count, 3 + CountOf(type & kBranchCounters));
}

}  // namespace

std::uint64_t EventIdOf(const Record& record, const perf_event_attr& any_attr) {
  if (const auto id = CommonField(record, any_attr, PERF_SAMPLE_IDENTIFIER, 0, 0)) return *id;
  return CommonField(record, any_attr, PERF_SAMPLE_ID,
                     PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
                     PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
      .value_or(0);
}

std::optional<std::uint64_t> TimeOf(const Record& record, const perf_event_attr& attr) {
  return CommonField(
      record, attr, PERF_SAMPLE_TIME, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
      PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
}

std::optional<SampleFields> SampleFields::Parse(std::string_view body,
                                                const perf_event_attr& attr) {
  const auto has = [&](std::uint64_t field) { return (attr.sample_type & field) != 0; };
  ByteReader bytes(body);
  SampleFields sample{.period = attr.freq != 0 ? 1 : attr.sample_period};
  TakeWords(bytes, CountOf(attr.sample_type & PERF_SAMPLE_IDENTIFIER));
  if (has(PERF_SAMPLE_IP)) sample.address = bytes.Fixed<std::uint64_t>();
  if (has(PERF_SAMPLE_TID)) {
    sample.pid = bytes.Fixed<std::int32_t>();
    sample.tid = bytes.Fixed<std::int32_t>();
  }
  TakeWords(bytes,
            CountOf(attr.sample_type & (PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                        PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));
  if (has(PERF_SAMPLE_PERIOD)) sample.period = bytes.Fixed<std::uint64_t>();
  if (has(PERF_SAMPLE_READ)) SkipCounterValues(bytes, attr.read_format);
  if (has(PERF_SAMPLE_CALLCHAIN)) sample.chain = ReadWords(bytes, bytes.Fixed<std::uint64_t>());
  if (has(PERF_SAMPLE_RAW)) bytes.Take(bytes.Fixed<std::uint32_t>());
  if (has(PERF_SAMPLE_BRANCH_STACK)) SkipBranches(bytes, attr.branch_sample_type);
  if (has(PERF_SAMPLE_REGS_USER)) {
    const auto abi = bytes.Fixed<std::uint64_t>();
    if (abi != PERF_SAMPLE_REGS_ABI_NONE)
      sample.registers = ReadWords(bytes, CountOf(attr.sample_regs_user));
    if (abi != PERF_SAMPLE_REGS_ABI_64) sample.registers.clear();
  }
  if (has(PERF_SAMPLE_STACK_USER)) {
    const std::string_view room = bytes.Take(bytes.Fixed<std::uint64_t>());
    if (!room.empty()) sample.stack = room.substr(0, bytes.Fixed<std::uint64_t>());
    sample.stack_is_full = sample.stack.size() == room.size();
  }
  if (!bytes.ok()) return std::nullopt;
  return sample;
}

}  // namespace pilotlight::perf
