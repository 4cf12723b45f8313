#include "symbols/kernel_symbols.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <map>
#include <memory>
#include <span>

#include "base/file.h"
#include "base/text.h"
#include "symbols/address_range.h"
#include "symbols/elf/demangle.h"

namespace pilotlight {
namespace {

constexpr std::uint64_t kPageSize = 4096;

// These mark where code ends, though they are listed as code.
bool IsEndMarker(std::string_view name) { return name == "_etext" || name == "_einittext"; }

// Padding before a function, and arm64's mapping symbols and local labels.
bool IsNoise(std::string_view name) {
  return name.starts_with("__pfx_") || name.starts_with("__cfi_") || name.starts_with('$') ||
         name.starts_with(".L");
}

// Of the names at one address the lowest is shown: a function before the label of a section.
int RankOf(std::string_view name, char type) {
  const bool is_label = name == "_text" || name == "_stext" || name == "_sinittext" ||
                        name.ends_with("_text_start") || name.ends_with("_text_end");
  return (is_label ? 2 : 0) + (type == 'T' ? 0 : 1);
}

// Lines such as "xfs 1990656 1 - Live 0xffffffffc0a00000".
std::map<std::string, symbols::AddressRange, std::less<>> ReadModules(const std::string& path) {
  std::map<std::string, symbols::AddressRange, std::less<>> modules;
  const std::string text = ReadFile(path).value_or("");
  for (const std::string_view line : SplitText(text, '\n')) {
    const std::vector<std::string_view> fields = SplitText(line, ' ');
    if (fields.size() < 6 || !fields[5].starts_with("0x")) continue;
    const std::uint64_t start = ParseNumber<std::uint64_t>(fields[5].substr(2), 16).value_or(0);
    const std::uint64_t size = ParseNumber<std::uint64_t>(fields[1]).value_or(0);
    modules.emplace(fields[0], symbols::AddressRange{start, start + size});
  }
  return modules;
}

}  // namespace

class KernelSymbols::Builder {
 public:
  // "ffffffffc0a01230 t xfs_iget\t[xfs]"
  void AddLine(std::string_view line) {
    const auto address = ParseNumber<std::uint64_t>(TakeUntil(line, ' '), 16);
    const std::string_view type = TakeUntil(line, ' ');
    const std::string_view name = TakeUntil(line, '\t');
    if (address.value_or(0) == 0 || type.size() != 1 || name.empty() || IsNoise(name)) return;
    TakeUntil(line, '[');
    const bool is_code = std::string_view("tTwW").contains(type[0]) && !IsEndMarker(name);
    // Data only tells where code has ended, for which the first of a run is enough.
    if (!is_code && line.empty() && !listed_.empty() && listed_.back().name == 0 &&
        listed_.back().address <= *address) {
      return;
    }
    listed_.push_back({.address = *address,
                       .name = is_code ? AddName(symbols::FunctionName(name)) : 0,
                       .module = AddModule(TakeUntil(line, ']')),
                       .rank = is_code ? RankOf(name, type[0]) : INT32_MAX});
  }

  bool empty() const { return listed_.empty(); }

  KernelSymbols Finish(const std::string& modules_path) && {
    std::ranges::stable_sort(listed_, {},
                             [](const Listed& one) { return std::pair(one.address, one.rank); });
    listed_.erase(std::ranges::unique(listed_, {}, &Listed::address).begin(), listed_.end());
    const auto modules = ReadModules(modules_path);
    for (std::size_t index = 0; index < listed_.size(); ++index) {
      const Listed& function = listed_[index];
      if (function.name == 0) continue;
      const Listed* next = index + 1 < listed_.size() ? &listed_[index + 1] : nullptr;
      const auto module = modules.find(std::string_view(&table_.names_[function.module]));
      const bool is_in_module =
          module != modules.end() && module->second.Contains(function.address);
      // The list has no sizes. A function reaches the next symbol only within one stretch of code;
      // else all that is sure is that it owns its page, since code is allocated in pages.
      const bool reaches_next =
          next != nullptr && next->module == function.module &&
          (function.module == 0 || (is_in_module && module->second.Contains(next->address)));
      const std::uint64_t page_end = (function.address | (kPageSize - 1)) + 1;
      const std::uint64_t limit = next != nullptr ? next->address : UINT64_MAX;
      AddFunction(function, reaches_next ? limit : std::min(limit, page_end));
    }
    table_.names_.shrink_to_fit();
    table_.functions_.shrink_to_fit();
    return std::move(table_);
  }

 private:
  struct Listed {
    std::uint64_t address;
    std::uint32_t name;  // Zero if it is not code.
    std::uint32_t module;
    int rank;
  };

  std::uint32_t AddName(std::string_view name) {
    table_.names_ += '\0';  // Ends the one before, and makes offset zero the empty name.
    table_.names_ += name;
    return table_.names_.size() - name.size();
  }

  std::uint32_t AddModule(std::string_view name) {
    if (name.empty()) return 0;
    const auto known = module_names_.find(name);
    if (known != module_names_.end()) return known->second;
    return module_names_.emplace(name, AddName(name)).first->second;
  }

  void AddFunction(const Listed& function, std::uint64_t end) {
    std::vector<Region>& regions = table_.regions_;
    if (regions.empty() || regions.back().end != function.address ||
        regions.back().module != function.module || end - regions.back().start > UINT32_MAX) {
      regions.push_back({.start = function.address,
                         .module = function.module,
                         .first_function = static_cast<std::uint32_t>(table_.functions_.size())});
    }
    regions.back().end = end;
    ++regions.back().function_count;
    table_.functions_.emplace_back(function.address - regions.back().start, function.name);
  }

  KernelSymbols table_;
  std::vector<Listed> listed_;
  std::map<std::string, std::uint32_t, std::less<>> module_names_;
};

Result<KernelSymbols> KernelSymbols::Load() { return Load("/proc/kallsyms", "/proc/modules"); }

Result<KernelSymbols> KernelSymbols::Load(const std::string& kallsyms_path,
                                          const std::string& modules_path) {
  // Line by line, since the whole text is several times the size of the table.
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(kallsyms_path.c_str(), "re"), fclose);
  if (!file) return FailErrno(errno, "cannot open {}", kallsyms_path);
  Builder builder;
  for (std::array<char, 1024> line; fgets(line.data(), line.size(), file.get()) != nullptr;) {
    builder.AddLine(Trim(line.data()));
  }
  if (builder.empty()) {
    return Fail(
        ErrorCode::kDenied,
        "the kernel hides its addresses in {}; run as root, with kernel.kptr_restrict at most 1",
        kallsyms_path);
  }
  return std::move(builder).Finish(modules_path);
}

std::optional<KernelSymbols::Symbol> KernelSymbols::Find(std::uint64_t address) const {
  const Region* region = symbols::FindContaining(regions_, address);
  if (region == nullptr) return std::nullopt;
  const auto functions =
      std::span(functions_).subspan(region->first_function, region->function_count);
  const auto after =
      std::ranges::upper_bound(functions, address - region->start, {}, &Function::offset);
  return Symbol{&names_[std::prev(after)->name], &names_[region->module]};
}

}  // namespace pilotlight
