#include "runtimes/jit/jit_dump.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::uint32_t kMagic = 0x4a695444;
constexpr std::uint64_t kUsesCycleCounter = 1;
constexpr std::size_t kMaxLineBytes = 256 << 10;
constexpr std::size_t kMaxAwaitedLines = 64;

struct FileHeader {
  std::uint32_t magic, version, size, machine, unused, pid;
  std::uint64_t time, flags;
};

enum RecordType : std::uint32_t { kLoad, kMove, kLines };

struct RecordHeader {
  RecordType type;
  std::uint32_t size;
  std::uint64_t time;
};

struct LoadRecord {  // Then the name, then the code.
  std::uint32_t pid, tid;
  std::uint64_t mapped_at, address, size, number;
};

struct MoveRecord {
  std::uint32_t pid, tid;
  std::uint64_t mapped_at, from, to, size, number;
};

struct LinesRecord {  // Then the rows.
  std::uint64_t address, count;
};

struct LineRow {  // Then the file's name.
  std::uint64_t address;
  std::uint32_t line, column;
};

constexpr std::size_t kLongestFixedPart = sizeof(RecordHeader) + sizeof(MoveRecord);

std::string_view TakeName(ByteReader& reader) {
  const std::string_view name = reader.rest().substr(0, reader.rest().find('\0'));
  reader.Take(name.size() + 1);
  return name.substr(0, LogFormat::kLongestName);
}

// A row holds from its address up to the next row's.
void AddSourceLine(RateLimitedFile& file, std::uint64_t record, std::uint64_t address,
                   LineText& to) {
  const auto header = ByteReader(file.Read(record, sizeof(RecordHeader))).Fixed<RecordHeader>();
  if (header.size > kMaxLineBytes) return;
  const std::string bytes = file.Read(record, header.size);
  ByteReader reader(bytes);
  reader.Take(sizeof header);
  std::string_view source;
  std::uint64_t nearest = 0;
  for (std::uint64_t left = reader.Fixed<LinesRecord>().count; left > 0; --left) {
    const auto row = reader.Fixed<LineRow>();
    const std::string_view name = TakeName(reader);
    if (!reader.ok()) break;
    if (name != "\xff") source = name;  // That stands for the same as before.
    if (row.address > address || row.address < nearest) continue;
    nearest = row.address;
    to.file = source;
    to.line = row.line;
  }
  to.file = RepairUtf8(to.file);
}

// An entry's `record` is its load record, and `detail` how far before that its lines are.
class JitDumpFormat final : public LogFormat {
 public:
  std::uint64_t Index(const Window& window, CodeIndex& index) override {
    if (window.offset == 0) return ReadFileHeader(window.bytes);
    for (std::uint64_t used = 0;;) {
      const std::uint64_t offset = window.offset + used;
      const std::string_view rest = window.bytes.substr(std::min(used, window.bytes.size()));
      ByteReader reader(rest);
      const auto header = reader.Fixed<RecordHeader>();
      // Some compilers write into a file that they have filled with zeros.
      if (header.size < sizeof header || offset + header.size > window.file_size ||
          rest.size() < std::min<std::size_t>(header.size, kLongestFixedPart)) {
        return offset;
      }
      const std::optional<Instant> time = TimeOf(header, window);
      if (time && *time > window.wanted) return offset;
      reader = ByteReader(reader.rest().substr(0, header.size - sizeof header));
      Apply(header.type, reader, {.record = offset, .since = time.value_or(window.written)}, index);
      used += header.size;
    }
  }

  std::optional<LineText> Describe(RateLimitedFile& file, const CodeIndex::Entry& entry,
                                   std::uint64_t offset) const override {
    const std::string bytes = file.Read(entry.record, kLongestFixedPart + kLongestName);
    const auto header = ByteReader(bytes).Fixed<RecordHeader>();
    ByteReader reader(std::string_view(bytes).substr(0, header.size));
    reader.Take(sizeof header);
    const auto load = reader.Fixed<LoadRecord>();
    LineText line{.function = RepairUtf8(TakeName(reader))};
    if (line.function.empty()) return std::nullopt;
    if (HasLines(entry))
      AddSourceLine(file, entry.record - entry.detail, load.address + offset, line);
    return line;
  }

  bool HasLines(const CodeIndex::Entry& entry) const override { return entry.detail != 0; }
  bool CanSkip() const override { return false; }

 private:
  std::uint64_t ReadFileHeader(std::string_view bytes) {
    const auto header = ByteReader(bytes).Fixed<FileHeader>();
    has_our_clock_ = (header.flags & kUsesCycleCounter) == 0;
    return header.magic == kMagic && header.size >= sizeof header ? header.size : 0;
  }

  // The format only recommends the monotonic clock. Others show by being ahead of the file itself.
  std::optional<Instant> TimeOf(const RecordHeader& header, const Window& window) const {
    const std::uint64_t latest = (window.written + 1s).time_since_epoch().count();
    if (!has_our_clock_ || header.time == 0 || header.time > latest) return std::nullopt;
    return InstantFromNanos(header.time);
  }

  void Apply(RecordType type, ByteReader body, CodeIndex::Entry entry, CodeIndex& index) {
    if (type == kLines) {
      if (awaited_lines_.size() == kMaxAwaitedLines) awaited_lines_.clear();
      awaited_lines_[body.Fixed<LinesRecord>().address] = entry.record;
    } else if (type == kLoad) {
      const auto load = body.Fixed<LoadRecord>();
      if (!std::in_range<std::uint32_t>(load.size)) return;
      const auto lines = awaited_lines_.extract(load.address);
      if (lines && std::in_range<std::uint32_t>(entry.record - lines.mapped())) {
        entry.detail = entry.record - lines.mapped();
      }
      entry.start = load.address;
      entry.size = load.size;
      index.Add(entry);
    } else if (type == kMove) {
      Move(body.Fixed<MoveRecord>(), entry.since, index);
    }
  }

  static void Move(const MoveRecord& move, Instant time, CodeIndex& index) {
    if (!std::in_range<std::uint32_t>(move.size)) return;
    const CodeIndex::Entry* found = index.Find(move.from);
    const bool is_known = found != nullptr && found->start == move.from && found->skipped == 0;
    CodeIndex::Entry moved = is_known ? *found : CodeIndex::Entry{};
    moved.start = move.to;
    moved.size = move.size;
    moved.since = time;
    index.Add({.start = move.from, .size = moved.size});
    index.Add(moved);
  }

  bool has_our_clock_ = true;
  // Lines come before their code. Their records' offsets, by the address of that code.
  std::map<std::uint64_t, std::uint64_t> awaited_lines_;
};

}  // namespace

std::unique_ptr<LogFormat> MakeJitDumpFormat() { return std::make_unique<JitDumpFormat>(); }

}  // namespace pilotlight
