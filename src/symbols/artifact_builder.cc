#include "symbols/artifact_builder.h"

#include "symbols/frames/compile_table.h"
#include "symbols/go/go_names.h"
#include "symbols/image_header.h"
#include "symbols/index/symbol_names.h"
#include "symbols/runtime_symbols.h"

namespace pilotlight::symbols {

namespace {

Image::Detail DetailOf(const ElfFile& file) {
  if (file.FindSection(".debug_info") != nullptr) return Image::Detail::kLines;
  return file.FindSection(".symtab") != nullptr ? Image::Detail::kSymbols : Image::Detail::kExports;
}

}  // namespace

ArtifactBuilder::ArtifactBuilder(std::unique_ptr<ElfFile> file, FileOpener open)
    : binary_(std::move(file), std::move(open)) {}

std::string ArtifactBuilder::Build(ArtifactId artifact) {
  switch (artifact.kind) {
    case ArtifactId::Kind::kImage:
      return BuildImageHeader() + CompileUnwindTable(binary_);
    case ArtifactId::Kind::kSymbols:
      return BuildSymbols(artifact.piece());
    case ArtifactId::Kind::kUnitMap:
      return Units().BuildMap();
    case ArtifactId::Kind::kUnits:
      return Units().BuildIndex(artifact.group);
  }
  return {};
}

std::string ArtifactBuilder::BuildImageHeader() {
  const ElfFile& file = binary_.file();
  Image image{.file_id = binary_.FileId(),
              .machine = file.machine().value_or(kHostMachine),
              .revision = GoRevision(file),
              .is_go = IsGoBinary(file),
              .has_build_id = !file.build_id().empty(),
              .has_code = !file.code().empty() && !file.BytesAt(file.code().back().end - 1).empty(),
              .detail = DetailOf(file),
              .runtime_symbols = FindRuntimeSymbols(binary_)};
  for (const Segment& segment : file.segments()) {
    if (segment.is_code()) {
      image.segments.push_back({{segment.offset}, {segment.address}, segment.bytes.size()});
    }
  }
  ByteWriter writer;
  WriteImageHeader(image, writer);
  return writer.Take();
}

std::string ArtifactBuilder::BuildSymbols(AddressRange piece) {
  NameIndexBuilder index;
  const std::optional<GoTable> go = GoTable::Find(binary_.file());
  AddSymbolNames(binary_, piece, go ? AddGoNames(*go, piece, index) : std::vector<AddressRange>(),
                 index);
  return std::move(index).Finish();
}

UnitGroups& ArtifactBuilder::Units() { return units_ ? *units_ : units_.emplace(binary_); }

}  // namespace pilotlight::symbols
