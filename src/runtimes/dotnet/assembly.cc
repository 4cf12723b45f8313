#include "runtimes/dotnet/assembly.h"

#include "base/proc_fs.h"
#include "base/text.h"
#include "symbols/code_mapping.h"

namespace pilotlight::dotnet {
namespace {

constexpr std::size_t kTypeName = 1, kTypeNamespace = 2, kTypeMethods = 5;
constexpr std::size_t kMethodName = 3, kAssemblyName = 7;
constexpr std::size_t kNested = 0, kEnclosing = 1;
constexpr int kMaxNesting = 8;
constexpr std::uint64_t kLargestMetadata = 32 << 20;

std::string Joined(const std::string& outer, const std::string& inner) {
  return outer.empty() || inner.empty() ? outer + inner : fmt::format("{}.{}", outer, inner);
}

}  // namespace

std::string SourceName(std::string_view name) {
  const std::size_t close = name.rfind('>');
  if (!name.starts_with('<') || close == std::string_view::npos)
    return std::string(name.substr(0, name.find('`')));
  std::string origin = SourceName(name.substr(1, close - 1));
  std::string_view kind = name.substr(close + 1);
  if (kind.starts_with("b__"))
    return fmt::format("{}.lambda{}", origin, kind.substr(kind.rfind('_') + 1));
  if (!kind.starts_with("g__")) return origin;
  kind.remove_prefix(3);
  return fmt::format("{}.{}", origin, TakeUntil(kind, '|'));
}

std::string Assembly::Name() const {
  return metadata_.Text(metadata_.Cell(kAssembly, 1, kAssemblyName));
}

LineText Assembly::Describe(std::uint32_t method, std::optional<std::uint32_t> offset) const {
  if (method - 1 >= metadata_.rows(kMethodDef)) return {};
  std::string name = SourceName(metadata_.Text(metadata_.Cell(kMethodDef, method, kMethodName)));
  if (name.empty()) return {};
  std::uint32_t type = metadata_.LastRowUpTo(kTypeDef, kTypeMethods, method);
  for (int depth = 0; depth < kMaxNesting; ++depth) {
    const std::string own = metadata_.Text(metadata_.Cell(kTypeDef, type, kTypeName));
    // The body of an async method or an iterator is in a class that is named after it.
    if (own.starts_with('<') && name == "MoveNext") name.clear();
    name = Joined(SourceName(own), name);
    const std::uint32_t nesting = metadata_.LastRowUpTo(kNestedClass, kNested, type);
    if (metadata_.Cell(kNestedClass, nesting, kNested) != type) break;
    type = metadata_.Cell(kNestedClass, nesting, kEnclosing);
  }
  name = Joined(metadata_.Text(metadata_.Cell(kTypeDef, type, kTypeNamespace)), name);
  PortablePdb::Place place = pdb_ ? pdb_->PlaceOf(method, offset) : PortablePdb::Place();
  return {RepairUtf8(name), std::move(place.file), place.line, place.first_line};
}

bool Assembly::IsReplaced() const { return metadata_.ReadId() != id_; }

std::shared_ptr<const Assembly> Assemblies::WithMetadataAt(std::uint64_t root) {
  std::shared_ptr<const Assembly>& known = known_[root];
  if (known && !known->IsReplaced()) return known;
  const auto metadata = Metadata::Open(memory_, root);
  if (!metadata) return nullptr;
  std::unique_ptr<PortablePdb> pdb;
  for (const CodeMapping& mapping : ParseMappings(ReadProcFile(pid_, "maps"))) {
    if (mapping.start.value <= root && root < mapping.end.value && mapping.path.ends_with(".dll")) {
      pdb = PortablePdb::Find(pid_, mapping.path);
    }
  }
  known = std::make_shared<Assembly>(*metadata, std::move(pdb));
  bytes_ += known->MemoryBytes();
  return known;
}

std::shared_ptr<const Assembly> Assemblies::Around(std::uint64_t address) {
  const auto known = known_.find(address);
  if (known != known_.end() && (!known->second || !known->second->IsReplaced()))
    return known->second;
  bytes_ += sizeof *known_.begin();
  const std::uint64_t root = SearchBack(memory_, address, kLargestMetadata, Metadata::kSignature);
  return known_[address] = WithMetadataAt(root);
}

void Assemblies::Clear() {
  known_.clear();
  bytes_ = 0;
}

std::uint64_t SearchBack(const ProcessMemory& memory, std::uint64_t end, std::uint64_t reach,
                         std::string_view text) {
  constexpr std::uint64_t kPage = 4096;
  std::string page;
  for (std::uint64_t start = end / kPage * kPage; end - start < reach; start -= kPage) {
    page.resize(std::min(end - start, kPage) + text.size() - 1);
    page.resize(memory.ReadSome(start, page));
    if (page.empty()) break;
    if (const std::size_t found = page.rfind(text); found != std::string::npos)
      return start + found;
  }
  return 0;
}

}  // namespace pilotlight::dotnet
