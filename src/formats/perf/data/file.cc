#include "formats/perf/data/file.h"

#include <algorithm>
#include <bitset>

#include "base/bytes.h"
#include "base/text.h"
#include "formats/compression.h"
#include "formats/perf/data/sample_fields.h"

namespace pilotlight::perf {
namespace {

constexpr std::uint64_t kPipeHeaderBytes = 16;

// The records that perf itself adds, and the sections that follow the data.
enum UserRecord : std::uint32_t {
  kAttrRecord = 64,
  kTracingDataRecord = 66,
  kBuildIdRecord = 67,
  kAuxTraceRecord = 71,
  kFeatureRecord = 80,
  kCompressedRecord = 81,
  kAlignedCompressedRecord = 83,
};
enum Feature : std::uint64_t {
  kBuildIds = 2,
  kHostName = 3,
  kArchitecture = 6,
  kEventNames = 12,
  kDirectory = 24,
  kClockData = 29,
};

std::unexpected<Error> Truncated() {
  return Fail(ErrorCode::kBadData,
              "the perf data is truncated or corrupt; let `perf record` finish, and copy it again");
}

std::string_view CountedString(ByteReader& bytes) {
  return ZeroEnded(bytes.Take(bytes.Fixed<std::uint32_t>()));
}

class FileReader {
 public:
  FileReader(std::string_view bytes, Importer& importer) : bytes_(bytes), importer_(importer) {}

  Result<File> Read() && {
    ByteReader header(bytes_);
    if (header.Take(8) != "PERFILE2") {
      return Fail(ErrorCode::kBadData,
                  "it is not little-endian perf.data; convert it with `perf script`");
    }
    if (header.Fixed<std::uint64_t>() == kPipeHeaderBytes) {
      RETURN_IF_ERROR(ReadRecords(header.rest()));
    } else {
      RETURN_IF_ERROR(ReadSections(header));
    }
    if (!compressed_.empty()) {
      ASSIGN_OR_RETURN(std::string expanded,
                       ExpandOpenZstd(compressed_, importer_.options().limits.expanded_bytes));
      file_.expanded = std::make_unique<std::string>(std::move(expanded));
      RETURN_IF_ERROR(ReadRecords(*file_.expanded));
    }
    if (file_.events.empty()) return Truncated();
    OrderRecords();
    return std::move(file_);
  }

 private:
  // Reads an offset and a size, and gives those bytes of the file.
  std::string_view Section(ByteReader& from) const {
    const auto offset = from.Fixed<std::uint64_t>();
    const auto size = from.Fixed<std::uint64_t>();
    if (offset <= bytes_.size() && size <= bytes_.size() - offset)
      return bytes_.substr(offset, size);
    from.Invalidate();
    return {};
  }

  Result<> ReadSections(ByteReader header) {
    constexpr std::size_t kSectionBytes = 16;
    const auto attr_size = header.Fixed<std::uint64_t>();
    ByteReader attrs(Section(header));
    const std::string_view data = Section(header);
    header.Take(kSectionBytes);
    const std::bitset<64> features(header.Fixed<std::uint64_t>());
    if (features[kDirectory]) {
      return Fail(ErrorCode::kBadData,
                  "it is part of a directory from `perf record --threads`; "
                  "convert it with `perf script`");
    }
    // perf fills in the data's size only when it ends.
    if (!header.ok() || data.empty() || attr_size <= kSectionBytes) return Truncated();
    while (!attrs.rest().empty()) {
      const std::string_view attr = attrs.Take(attr_size - kSectionBytes);
      RETURN_IF_ERROR(AddEvent(attr, Section(attrs)));
    }
    ByteReader table({data.end(), bytes_.end()});
    for (std::size_t feature = 0; feature < features.size(); ++feature) {
      if (features[feature]) ReadFeature(feature, Section(table));
    }
    if (!attrs.ok() || !table.ok()) return Truncated();
    return ReadRecords(data);
  }

  Result<> AddEvent(std::string_view attr, std::string_view id_bytes) {
    RETURN_IF_ERROR(importer_.Charge(sizeof(Event) + 8 * id_bytes.size()));
    Event& event = file_.events.emplace_back();
    attr.copy(reinterpret_cast<char*>(&event.attr), sizeof event.attr);
    event.name = fmt::format("event{}", file_.events.size());
    for (ByteReader ids(id_bytes); !ids.rest().empty();) {
      event_of_id_[ids.Fixed<std::uint64_t>()] = file_.events.size() - 1;
    }
    return {};
  }

  void ReadFeature(std::uint64_t feature, std::string_view section) {
    ByteReader bytes(section);
    if (feature == kHostName) file_.host = CountedString(bytes);
    if (feature == kArchitecture) file_.machine = CountedString(bytes);
    if (feature == kEventNames) ReadEventNames(bytes);
    if (feature == kClockData) {
      bytes.Take(8);  // A version, and the clock's id.
      const Int128 wall = bytes.Fixed<std::uint64_t>();
      file_.clock_to_unix_nanos = wall - bytes.Fixed<std::uint64_t>();
    }
    while (feature == kBuildIds && !bytes.rest().empty()) {
      const auto header = bytes.Fixed<perf_event_header>();
      ReadBuildId(header.misc, bytes.Take(header.size - sizeof header));
    }
  }

  void ReadEventNames(ByteReader bytes) {
    const std::size_t count = bytes.Fixed<std::uint32_t>();
    const auto attr_size = bytes.Fixed<std::uint32_t>();
    for (std::size_t i = 0; i < std::min(count, file_.events.size()); ++i) {
      bytes.Take(attr_size);
      const std::size_t ids = bytes.Fixed<std::uint32_t>();
      if (const std::string_view name = CountedString(bytes); !name.empty())
        file_.events[i].name = name;
      bytes.Take(8 * ids);
    }
  }

  void ReadBuildId(std::uint16_t misc, std::string_view body) {
    constexpr std::uint16_t kStatesSize = 1 << 15;
    constexpr std::size_t kLongestId = 20;
    ByteReader bytes(body);
    bytes.Take(4);  // The process.
    const std::string_view id = bytes.Take(kLongestId);
    const std::size_t size = bytes.Fixed<std::uint32_t>() & 0xff;
    file_.build_ids[std::string(ZeroEnded(bytes.rest()))] =
        ToHex(id.substr(0, (misc & kStatesSize) != 0 ? size : kLongestId));
  }

  Result<> ReadRecords(std::string_view data) {
    ByteReader bytes(data);
    while (!bytes.rest().empty()) {
      const auto header = bytes.Fixed<perf_event_header>();
      const std::string_view whole = bytes.Take(header.size - sizeof header);
      ByteReader body(whole);
      switch (header.type) {
        case kAttrRecord: {
          const std::size_t size = ByteReader(whole).Fixed<std::uint64_t>() >> 32;
          const std::string_view attr = body.Take(size);
          RETURN_IF_ERROR(AddEvent(attr, body.rest()));
          break;
        }
        case kFeatureRecord: {
          const auto feature = body.Fixed<std::uint64_t>();
          ReadFeature(feature, body.rest());
          break;
        }
        case kBuildIdRecord:
          ReadBuildId(header.misc, whole);
          break;
        // These two are followed by more than their size says.
        case kTracingDataRecord:
          bytes.Take(body.Fixed<std::uint32_t>());
          break;
        case kAuxTraceRecord:
          bytes.Take(body.Fixed<std::uint64_t>());
          break;
        // Together they are one stream, in which a record may straddle two.
        case kCompressedRecord:
          compressed_ += whole;
          break;
        case kAlignedCompressedRecord:
          compressed_ += body.Take(body.Fixed<std::uint64_t>());
          break;
        default:
          if (header.type >= kAttrRecord) break;
          RETURN_IF_ERROR(importer_.Charge(2 * sizeof(Record)));
          file_.records.push_back({header.type, header.misc, whole});
      }
    }
    if (!bytes.ok()) return Truncated();
    return {};
  }

  // Each CPU has its own buffer, so the file is not in order.
  void OrderRecords() {
    std::uint64_t last_time = 0;
    for (Record& record : file_.records) {
      const auto found = event_of_id_.find(EventIdOf(record, file_.events[0].attr));
      record.event = found == event_of_id_.end() ? 0 : found->second;
      record.time = last_time = TimeOf(record, file_.events[record.event].attr).value_or(last_time);
    }
    std::ranges::stable_sort(file_.records, {}, &Record::time);
  }

  std::string_view bytes_;
  Importer& importer_;
  File file_;
  std::map<std::uint64_t, std::uint32_t> event_of_id_;
  std::string compressed_;
};

}  // namespace

Result<File> File::Read(std::string_view bytes, Importer& importer) {
  return FileReader(bytes, importer).Read();
}

}  // namespace pilotlight::perf
