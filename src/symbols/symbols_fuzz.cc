#include "base/testing/fuzz.h"
#include "symbols/artifact_builder.h"
#include "symbols/image_header.h"
#include "symbols/index/name_index.h"
#include "unwind/walker.h"

namespace pilotlight::fuzz {
namespace {

using symbols::ArtifactId;

constexpr std::uint64_t kProbedAddresses = 0x2000;

// The artifact's own bytes stand for the registers and the stack, so they are as hostile as its
// rules.
void WalkBy(const UnwindTable& table, std::string_view bytes) {
  constexpr std::size_t kStackBytes = 2048;
  StackCopy stack;
  stack.Append({0}, bytes.substr(0, kStackBytes));
  for (const FrameOrigin origin : {kFrameInterrupted, kFrameCalled}) {
    UnwindState state{};
    const std::size_t size = std::min(bytes.size(), sizeof state);
    bytes.copy(reinterpret_cast<char*>(&state), size, bytes.size() - size);
    state.pc = 128;
    state.origin = origin;
    state.sp %= kStackBytes;
    const auto rule_at = [&](RuntimeAddress at) {
      return RuleAnswer{RuleAnswer::Kind::kCode, table.RuleAt({at.value % kProbedAddresses})};
    };
    std::vector<RuntimeAddress> frames;
    WalkStack(state, stack, rule_at, frames);
    Require(!frames.empty() && frames.size() <= kMaxUserFrames);
  }
}

// Capture reads these outside the sandbox, so they must bear whatever a subverted worker sends.
void ReadArtifact(std::string_view bytes) {
  const std::vector<char> aligned(bytes.begin(), bytes.end());
  bytes = {aligned.data(), aligned.size()};
  symbols::NameIndex names(bytes);
  ByteReader reader(bytes);
  const auto table = UnwindTable::View(symbols::ReadImageHeader(reader) ? reader.rest() : bytes);
  for (std::uint64_t address = 0; address < kProbedAddresses; address += 61) {
    std::ignore = names.Find(address);
    if (!table) continue;
    std::ignore = table->RuleAt({address});
    std::ignore = table->FunctionStart({address});
  }
  if (table) WalkBy(*table, bytes);
}

// Without its DWARF, which libdw parses.
void ReadElf(std::string_view bytes) {
  auto file = symbols::ElfFile::FromBytes(std::string(bytes));
  if (!file) return;
  symbols::ArtifactBuilder builder(std::move(*file), [](const auto&) { return UniqueFd(); });
  ReadArtifact(builder.Build({ArtifactId::Kind::kImage}));
  ReadArtifact(builder.Build({ArtifactId::Kind::kSymbols}));
}

std::vector<std::string> ArtifactSeeds() {
  TableBuilder table;
  const UnwindTable::Row row{{64}, {.cfa_offset = 8, .kind = kUnwindOffset}};
  table.AddFunction({64}, {256}, {&row, 1});
  ByteWriter image;
  symbols::WriteImageHeader({.file_id = "ab", .segments = {{}}, .runtime_symbols = {{"a", {}}}},
                            image);
  ByteWriter names;
  names.Fixed(symbols::NameIndex::Header{.entry_count = 1, .body_bytes = 16});
  names.Fixed(symbols::NameIndex::Entry{.start = 64, .end = 256, .name = 1, .body = 1});
  names.Append(std::string(16, '\1') + '\0' + "name" + '\0');
  return {image.Take() + std::move(table).Finish(), names.Take()};
}

}  // namespace

std::vector<Target> FuzzTargets() {
  return {
      {"elf", ReadElf},  // tools/fuzz.py builds its seeds.
      {"artifact", ReadArtifact, ArtifactSeeds()},
  };
}

}  // namespace pilotlight::fuzz
