#include "runtimes/ruby/sequence.h"

#include <array>
#include <bit>

#include "runtimes/ruby/reader.h"

namespace pilotlight::ruby {
namespace {

constexpr std::uint64_t kLineEntryBytes = 12;

// Zero unless `address` is a sequence.
std::uint64_t BodyOf(const Objects& objects, Object address) {
  const bool is_sequence = (objects.Word(address) & kRubyInternalMask) == kRubySequence;
  return is_sequence ? objects.Word(address + 16) : 0;
}

// The index has a bit for each position at which an entry begins. This counts them up to
// `position`. For the first 54 the counts are stored, and then for each 512 and each 64 of those.
std::uint64_t RankAt(const Objects& objects, std::uint64_t index, std::uint64_t position) {
  constexpr std::uint64_t kCounted = 54;
  if (position < kCounted) return objects.Word(index + position / 9 * 8) >> position % 9 * 7 & 0x7f;
  const std::uint64_t block = index + 48 + (position - kCounted) / 512 * 80;
  const std::uint64_t bit = (position - kCounted) % 512;
  const std::uint64_t word = bit / 64;
  const std::uint64_t before = word == 0 ? 0 : objects.Word(block + 8) >> (word - 1) * 9 & 0x1ff;
  return static_cast<std::uint32_t>(objects.Word(block)) + before +
         std::popcount(objects.Word(block + 16 + 8 * word) << (63 - bit % 64));
}

}  // namespace

std::optional<Sequence> Sequence::Read(const Objects& objects, Object address) {
  const auto body = objects.memory().Read<std::array<std::uint64_t, 19>>(BodyOf(objects, address));
  if (!body) return std::nullopt;
  const auto& field = *body;
  const bool is_oldest = objects.version() == 31;  // Its first line is an Integer.
  const std::size_t table = is_oldest ? 15 : 14;
  const Object path = objects.Element(field[8], 0);  // Then comes the real one, if it differs.
  Sequence sequence{.label = objects.Text(field[10]),
                    .method = objects.Text(field[9]),
                    .file = objects.Text(path != 0 ? objects.Element(field[8], 1) : field[8]),
                    .first_line = static_cast<std::uint32_t>(field[11] >> (is_oldest ? 1 : 0)),
                    .start = field[1],
                    .words = field[0] >> 32,
                    .lines = field.at(table),
                    .line_count = static_cast<std::uint32_t>(field.at(table + 2)),
                    .line_index = field.at(table + 3)};
  if (sequence.file.empty()) sequence.file = objects.Text(path);
  if (sequence.label.empty() || StartOf(objects, address) != sequence.start) return std::nullopt;
  return sequence;
}

std::uint64_t Sequence::StartOf(const Objects& objects, Object address) {
  return objects.Word(BodyOf(objects, address) + 8);
}

std::uint32_t Sequence::LineAt(const Objects& objects, std::uint64_t counter) const {
  if (!Contains(counter) || counter == start) return first_line;
  // The counter has already passed the instruction that is running.
  const std::uint64_t rank =
      line_count == 1 ? 1 : RankAt(objects, line_index, (counter - start) / 8 - 1);
  if (rank == 0 || rank > line_count) return first_line;
  const auto line = objects.memory().Read<std::int32_t>(lines + (rank - 1) * kLineEntryBytes);
  return line && *line > 0 ? *line : first_line;
}

}  // namespace pilotlight::ruby
