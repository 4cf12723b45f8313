#include "symbols/go/go_types.h"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "symbols/elf/reading.h"
#include "symbols/go/module_data.h"

namespace pilotlight::symbols {
namespace {

struct WantedStruct {
  std::string_view package;  // Its path, since a fork has the same name and other fields.
  std::string_view name;
  std::string_view fields;  // Each between spaces.
};

constexpr auto kWanted = std::to_array<WantedStruct>({
    {"runtime", "runtime.g",
     " sched syscallsp syscallpc atomicstatus goid waitsince waitreason trackingSeq startpc "
     "labels "},
    {"net", "net.netFD", " family sotype isConnected raddr "},
    {"net/http", "http.persistConn", " conn "},
    {"net/http", "http.http2ClientConn", " tconn "},
    {"golang.org/x/net/http2", "http2.ClientConn", " tconn "},
});

// In the runtime's structType.
constexpr std::size_t kKindByte = 23;
constexpr std::size_t kNameOffset = 40;
constexpr std::size_t kPackageAndFields = 48;
constexpr std::uint8_t kKindMask = 31;
constexpr std::uint8_t kStruct = 25;
constexpr std::size_t kWordsPerField = 3;  // Its name, type and offset.
constexpr std::size_t kMaxFields = 256;
constexpr int kMaxNamesakes = 64;
constexpr unsigned kLastWithEmbeddedBit = 18;  // Below the offset.

// A byte of flags, and then the text with its length.
std::string_view NameAt(std::string_view bytes) { return ByteReader(BytesFrom(bytes, 1)).String(); }

void AddFields(const ElfFile& file, std::uint64_t type, const WantedStruct& wanted,
               unsigned release, std::map<std::string, std::uint64_t>& offsets) {
  std::array<std::uint64_t, 3> head{};
  ReadGoWords(file, type + kPackageAndFields, head);
  const auto [package, first_field, count] = head;
  if (NameAt(file.BytesAt(package)) != wanted.package || count > kMaxFields) return;
  std::vector<std::uint64_t> words(count * kWordsPerField);
  ReadGoWords(file, first_field, words);
  for (std::size_t at = 0; at < words.size(); at += kWordsPerField) {
    const std::string_view field = NameAt(file.BytesAt(words[at]));
    if (field.size() > wanted.fields.size() ||
        !wanted.fields.contains(fmt::format(" {} ", field))) {
      continue;
    }
    offsets.emplace(fmt::format("{}.{}", wanted.name, field),
                    words[at + 2] >> (release <= kLastWithEmbeddedBit ? 1 : 0));
  }
}

}  // namespace

std::map<std::string, std::uint64_t> FindGoFields(const ElfFile& file, AddressRange types,
                                                  unsigned release) {
  std::map<std::string, std::uint64_t> offsets;
  const std::string_view bytes = file.BytesIn(types);
  int namesakes = 0;
  // No list has them all, so every place is tried where a descriptor could start.
  for (std::size_t at = 0; at + kPackageAndFields < bytes.size(); at += sizeof(std::uint64_t)) {
    if ((bytes[at + kKindByte] & kKindMask) != kStruct) continue;
    std::string_view name =
        NameAt(BytesFrom(bytes, ValueAt<std::uint32_t>(bytes, at + kNameOffset)));
    if (name.starts_with('*')) name.remove_prefix(1);  // It shares the name of its pointer type.
    const auto* wanted = std::ranges::find(kWanted, name, &WantedStruct::name);
    if (wanted == kWanted.end()) continue;
    if (++namesakes > kMaxNamesakes) break;
    AddFields(file, types.start + at, *wanted, release, offsets);
  }
  return offsets;
}

}  // namespace pilotlight::symbols
