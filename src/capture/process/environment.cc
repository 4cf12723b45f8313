#include "capture/process/environment.h"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/text.h"

namespace pilotlight {
namespace {

// The process chooses every count and link that is followed here.
constexpr std::size_t kMaxProgramHeaders = 32;
constexpr std::size_t kMaxDynamicEntries = 128;
constexpr int kMaxLibraries = 128;
constexpr int kMaxChainLength = 16;
constexpr std::size_t kMaxVariables = 1024;
constexpr std::size_t kMaxVariableBytes = 4096;

// Fewer than `count` if the readable memory ends.
template <class T>
std::vector<T> ReadArray(const ProcessMemory& memory, std::uint64_t address, std::size_t count) {
  std::vector<T> items(count);
  const std::span bytes(reinterpret_cast<char*>(items.data()), count * sizeof(T));
  items.resize(memory.ReadSome(address, bytes) / sizeof(T));
  return items;
}

std::uint64_t AuxiliaryValue(std::string_view auxv, std::uint64_t type) {
  for (Elf64_auxv_t entry{}; auxv.size() >= sizeof entry; auxv.remove_prefix(sizeof entry)) {
    std::memcpy(&entry, auxv.data(), sizeof entry);
    if (entry.a_type == type) return entry.a_un.a_val;
  }
  return 0;
}

// An executable or library in memory, as the dynamic linker sees it.
class LoadedObject {
 public:
  LoadedObject(const ProcessMemory& memory, std::uint64_t bias, std::uint64_t dynamic)
      : memory_(memory),
        bias_(bias),
        entries_(ReadArray<Elf64_Dyn>(memory, dynamic, kMaxDynamicEntries)) {}

  // Zero if there is no such entry. glibc adds the bias to them in place, and musl does not.
  std::uint64_t Address(std::int64_t tag) const {
    const auto end = std::ranges::find(entries_, DT_NULL, &Elf64_Dyn::d_tag);
    const auto found = std::ranges::find(entries_.begin(), end, tag, &Elf64_Dyn::d_tag);
    if (found == end) return 0;
    return found->d_un.d_ptr < bias_ && tag != DT_DEBUG ? found->d_un.d_ptr + bias_
                                                        : found->d_un.d_ptr;
  }

  // The address of a symbol that it defines, through its GNU hash table; else zero.
  std::uint64_t Find(std::string_view name) const {
    struct Header {
      std::uint32_t buckets, first_symbol, filter_words, filter_shift;
    };
    const std::uint64_t table = Address(DT_GNU_HASH);
    const auto header = memory_.Read<Header>(table);
    if (!header || header->buckets == 0) return 0;
    std::uint32_t hash = 5381;
    for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
    const std::uint64_t buckets = table + sizeof(Header) + 8UL * header->filter_words;
    const std::uint64_t hashes = buckets + 4UL * header->buckets - 4UL * header->first_symbol;
    std::uint64_t index = Word(buckets + 4UL * (hash % header->buckets));
    for (int step = 0; index != 0 && step < kMaxChainLength; ++step, ++index) {
      const std::uint32_t other = Word(hashes + 4 * index);
      if ((other | 1) == (hash | 1)) {
        const auto symbol = memory_.Read<Elf64_Sym>(Address(DT_SYMTAB) + index * sizeof(Elf64_Sym));
        if (symbol && symbol->st_shndx != SHN_UNDEF &&
            memory_.CString(Address(DT_STRTAB) + symbol->st_name) == name) {
          return bias_ + symbol->st_value;
        }
      }
      if ((other & 1) != 0) break;  // The last of its bucket.
    }
    return 0;
  }

 private:
  std::uint32_t Word(std::uint64_t address) const {
    return memory_.Read<std::uint32_t>(address).value_or(0);
  }

  const ProcessMemory& memory_;
  std::uint64_t bias_;
  std::vector<Elf64_Dyn> entries_;
};

// The start of the dynamic linker's list, which it leaves in the executable for debuggers.
std::uint64_t FirstLink(const ProcessMemory& memory, std::string_view auxv) {
  const std::uint64_t address = AuxiliaryValue(auxv, AT_PHDR);
  const auto headers = ReadArray<Elf64_Phdr>(
      memory, address, std::min(AuxiliaryValue(auxv, AT_PHNUM), kMaxProgramHeaders));
  const auto own = std::ranges::find(headers, PT_PHDR, &Elf64_Phdr::p_type);
  const auto dynamic = std::ranges::find(headers, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (own == headers.end() || dynamic == headers.end()) return 0;
  const std::uint64_t bias = address - own->p_vaddr;
  const std::uint64_t debug = LoadedObject(memory, bias, bias + dynamic->p_vaddr).Address(DT_DEBUG);
  return memory.Read<std::uint64_t>(debug + offsetof(r_debug, r_map)).value_or(0);
}

// The first definition counts: an executable that uses the variable has taken it over from libc.
std::uint64_t FindEnviron(const ProcessMemory& memory, std::string_view auxv) {
  struct Link {
    std::uint64_t bias, name, dynamic, next;
  };
  auto link = memory.Read<Link>(FirstLink(memory, auxv));
  for (int count = 0; link && count < kMaxLibraries; ++count) {
    const LoadedObject object(memory, link->bias, link->dynamic);
    for (const std::string_view name : {"__environ", "environ"}) {
      if (const std::uint64_t address = object.Find(name)) return address;
    }
    link = memory.Read<Link>(link->next);
  }
  return 0;
}

}  // namespace

std::string_view Variable(std::string_view environment, std::string_view name) {
  while (!environment.empty()) {
    std::string_view value = TakeUntil(environment, '\0');
    if (TakeUntil(value, '=') == name) return value;
  }
  return {};
}

bool IsOverwritten(std::string_view environment) {
  while (!environment.empty()) {
    if (!TakeUntil(environment, '\0').contains('=')) return true;
  }
  return false;
}

std::optional<std::string> ReadMovedEnvironment(const ProcessMemory& memory,
                                                std::string_view auxv) {
  const auto array = memory.Read<std::uint64_t>(FindEnviron(memory, auxv));
  if (!array) return std::nullopt;
  std::string environment;
  for (const std::uint64_t address : ReadArray<std::uint64_t>(memory, *array, kMaxVariables)) {
    if (address == 0) break;
    const std::optional<std::string> variable = memory.CString(address, kMaxVariableBytes);
    if (variable && variable->contains('=')) environment.append(*variable).push_back('\0');
  }
  return environment;
}

}  // namespace pilotlight
