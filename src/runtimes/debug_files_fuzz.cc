// The readers of what comes with a program's code: source maps, WebAssembly, assemblies and PDBs.

#include "base/testing/fuzz.h"
#include "base/text.h"
#include "runtimes/dotnet/compiled.h"
#include "runtimes/dotnet/precompiled.h"
#include "runtimes/testing/flat_memory.h"
#include "runtimes/v8/source_map.h"
#include "runtimes/v8/wasm.h"

namespace pilotlight::fuzz {
namespace {

using namespace std::string_literals;

void ReadSourceMap(std::string_view bytes) {
  const auto map =
      v8::SourceMap::Parse(std::string(bytes), "function a(){}b=c=>1;\nclass d{}", "/srv");
  for (std::uint32_t position = 0; map && position < 32; ++position) {
    const auto place = map->PlaceOf(position);
    Require(!place || place->line != 0);
    map->OriginalName("a", position);
  }
}

void ReadWasm(std::string_view bytes) {
  for (const auto& [index, name] : v8::ReadWasmNames(FlatMemory(bytes), 0, bytes.size())) {
    Require(IsValidUtf8(name));
  }
}

void ReadMetadata(std::string_view bytes) {
  const FlatMemory memory(bytes);
  const auto metadata = dotnet::Metadata::Open(memory, 0);
  if (!metadata) return;
  const dotnet::Assembly assembly(*metadata, dotnet::PortablePdb::Parse(std::string(bytes)));
  for (std::uint32_t method = 0; method < 4; ++method) {
    const LineText line = assembly.Describe(method, 5);
    Require(IsValidUtf8(line.function) && IsValidUtf8(line.file));
  }
}

void ReadDotNetCode(std::string_view bytes) {
  constexpr std::uint64_t kStart = 1ULL << 32, kPage = 4096;
  std::string pages(bytes);
  pages.resize(2 * kPage);
  const FlatMemory memory(pages, kStart);
  dotnet::Assemblies assemblies(0, memory);
  if (const auto image = dotnet::PrecompiledImage::Find(memory, kStart + kPage, assemblies)) {
    image->FunctionAt(kStart + 64);
  }
  if (const auto method = dotnet::CompiledMethod::Around(memory, kStart + 64)) {
    method->Describe({.packs_bounds = bytes.size() % 2 == 0}, assemblies, kStart + 64);
  }
  dotnet::RuleAt(memory, kStart, {32, 128, 0}, kStart + 64, bytes.size() % 3 == 0);
}

}  // namespace

std::vector<Target> FuzzTargets() {
  // One stream serves as the tables and as both heaps. It has one row of a method and of its lines.
  const std::string metadata =
      "BSJB\1\0\1\0\0\0\0\0\0\0\0\0\0\0\3\0\x48\0\0\0\0\0\0\0#~\0\0\x48\0\0\0\0\0\0\0#Blob\0\0\0"s +
      "\x48\0\0\0\0\0\0\0#Strings\0\0\0\0\0\0\0\0a\0\5\0\0\1\0\0\x40\0\0\0\0\0\2\0\0\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0"s +
      std::string(32, '\0');
  return {
      {"source_map",
       ReadSourceMap,
       {R"({"sections":[{"offset":{"line":0,"column":0},"map":{"sources":["a://b/c"],"names":["n"],"mappings":"AAEA,SAAAA;A"}}]})"}},
      {"wasm", ReadWasm, {"\0asm\1\0\0\0\7\5\1\1e\0\0\0\x0b\4name\1\4\1\0\1f"s}},
      {"dotnet_metadata", ReadMetadata, {metadata}},
      {"dotnet_code", ReadDotNetCode, {"\x01\x07\x03\x00\x07\x22\x03\xf0\x01\x50"s}},
  };
}

}  // namespace pilotlight::fuzz
