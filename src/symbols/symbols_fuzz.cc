#include "base/testing/fuzz.h"
#include "symbols/identity.h"
#include "symbols/index/name_index.h"
#include "symbols/piece_builder.h"
#include "unwind/walker.h"

namespace pilotlight::fuzz {
namespace {

using symbols::PieceId;

constexpr std::uint64_t kProbedAddresses = 0x2000;

// The piece's own bytes stand for the registers and the stack, so they are as hostile as its rules.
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
    Require(!frames.empty() && frames.size() <= kMostUserFrames);
  }
}

// Capture reads these outside the sandbox, so they must bear whatever a subverted worker sends.
void ReadPiece(std::string_view bytes) {
  const std::vector<char> aligned(bytes.begin(), bytes.end());
  bytes = {aligned.data(), aligned.size()};
  symbols::NameIndex names(bytes);
  ByteReader reader(bytes);
  const auto table = UnwindTable::View(symbols::ReadIdentity(reader) ? reader.rest() : bytes);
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
  symbols::PieceBuilder builder(std::move(*file), [](const auto&) { return UniqueFd(); });
  ReadPiece(builder.Build({PieceId::Kind::kImage}));
  ReadPiece(builder.Build({PieceId::Kind::kSymbols}));
}

std::vector<std::string> PieceSeeds() {
  TableBuilder table;
  const UnwindTable::Row row{{64}, {.cfa_offset = 8, .kind = kUnwindOffset}};
  table.AddFunction({64}, {256}, {&row, 1});
  ByteWriter image;
  symbols::WriteIdentity({.file_id = "ab", .segments = {{}}, .landmarks = {{"a", {}}}}, image);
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
      {"piece", ReadPiece, PieceSeeds()},
  };
}

}  // namespace pilotlight::fuzz
