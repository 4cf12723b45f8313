#include "cli/reading/disassembly.h"

#include <capstone/capstone.h>
#include <dlfcn.h>

#include <algorithm>

#include "base/text.h"
#include "profile/notes.h"
#include "symbols/added_files.h"

namespace pilotlight {
namespace {

using Instructions = std::vector<Annotation::Instruction>;

constexpr std::size_t kMaxCopies = 8;
constexpr std::uint64_t kMaxBytes = 1 << 20;
constexpr std::uint64_t kBytesAfterLast = 48;

// Capstone is loaded only here: linked, its tables would cost every resident process megabytes.
class Decoder {
 public:
  static Result<std::unique_ptr<Decoder>> Open(Machine machine) {
    const std::string name = fmt::format("libcapstone.so.{}", CS_API_MAJOR);
    void* library = dlopen(name.c_str(), RTLD_NOW);
    if (library == nullptr) return Fail("{} is missing; install libcapstone", name);
    auto decoder = std::make_unique<Decoder>(library);
    const bool arm = machine == Machine::kArm64;
    if (decoder->Find<decltype(cs_open)>("cs_open")(arm ? CS_ARCH_ARM64 : CS_ARCH_X86,
                                                    arm ? CS_MODE_ARM : CS_MODE_64,
                                                    &decoder->handle_) != CS_ERR_OK) {
      return Fail("{} does not know this architecture", name);
    }
    return decoder;
  }

  explicit Decoder(void* library) : library_(library) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { Find<decltype(cs_close)>("cs_close")(&handle_); }

  // The text of the instruction at the start of `bytes`, and its size, which is zero if it is none.
  std::pair<std::string, std::size_t> Decode(std::string_view bytes, std::uint64_t address) const {
    cs_insn* decoded = nullptr;
    const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
    if (Find<decltype(cs_disasm)>("cs_disasm")(handle_, data, bytes.size(), address, 1, &decoded) ==
        0)
      return {};
    std::pair<std::string, std::size_t> result{
        Trim(fmt::format("{} {}", decoded->mnemonic, decoded->op_str)), decoded->size};
    Find<decltype(cs_free)>("cs_free")(decoded, 1);
    return result;
  }

 private:
  template <class Function>
  Function* Find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_, name));
  }

  void* library_;
  csh handle_ = 0;
};

Result<std::string> ReadCode(const FoundBinary& binary, std::uint64_t start, std::uint64_t end) {
  for (const Image::Segment& segment : binary.image.segments) {
    const std::uint64_t into = start - segment.address.value;
    if (into >= segment.size) continue;
    std::string bytes(std::min({end - start, segment.size - into, kMaxBytes}), '\0');
    const ssize_t size =
        pread(binary.fd.get(), bytes.data(), bytes.size(), segment.offset.value + into);
    if (size < 0) return FailErrno(errno, "cannot read {}", binary.path);
    bytes.resize(size);
    return bytes;
  }
  return Fail("{} has no code at {:#x}", binary.path, start);
}

// A caller's address lies inside its call instruction, so costs go to the one that holds them.
Instructions Interleave(const Decoder& decoder, std::string_view bytes, std::uint64_t start,
                        const Instructions& sampled) {
  Instructions all;
  auto next = sampled.begin();
  for (std::size_t at = 0; at < bytes.size();) {
    auto [text, size] = decoder.Decode(bytes.substr(at), start + at);
    Annotation::Instruction instruction{.address = start + at,
                                        .text = size == 0 ? "(unknown)" : text};
    if (size == 0) {
      // Where a sample stopped, an instruction begins, so decoding can resume there.
      const auto resume =
          std::find_if(next, sampled.end(), [&](const Annotation::Instruction& each) {
            return each.address > instruction.address && each.cost.self.sum != 0;
          });
      size =
          (resume == sampled.end() ? start + bytes.size() : resume->address) - instruction.address;
    }
    for (at += size; next != sampled.end() && next->address < start + at; ++next) {
      instruction.line = next->line;
      instruction.cost.self += next->cost.self;
      instruction.cost.total += next->cost.total;
    }
    all.push_back(std::move(instruction));
    if (next == sampled.end() && text.starts_with("ret")) break;
  }
  all.insert(all.end(), next, sampled.end());
  return all;
}

Result<> Disassemble(SymbolWorker& worker, Annotation::Code& code,
                     std::span<const std::string> added_dirs) {
  ASSIGN_OR_RETURN(const FoundBinary binary,
                   FindBinary(worker, code.build_id, code.path, added_dirs));
  ASSIGN_OR_RETURN(const auto decoder, Decoder::Open(binary.image.machine));
  const std::uint64_t first = code.instructions.front().address;
  const std::uint64_t last = code.instructions.back().address;
  const bool start_known = code.start != 0 && code.start <= first && last - code.start < kMaxBytes;
  if (!start_known && code.instructions.front().cost.self.sum == 0) {
    return Fail("the profile does not say where {} starts", code.symbol);
  }
  const std::uint64_t start = start_known ? code.start : first;
  ASSIGN_OR_RETURN(const std::string bytes, ReadCode(binary, start, last + kBytesAfterLast));
  code.instructions = Interleave(*decoder, bytes, start, code.instructions);
  return {};
}

}  // namespace

void AddDisassembly(Annotation& annotation, std::span<const std::string> added_dirs) {
  if (annotation.code.empty()) return;
  const auto worker = SymbolWorker::Start({.cache_dir = DefaultCacheDir(), .niceness = 0});
  for (std::size_t at = 0; at < std::min(annotation.code.size(), kMaxCopies); ++at) {
    const Result<> done =
        worker ? Disassemble(**worker, annotation.code[at], added_dirs) : Fail(worker.error());
    if (done) continue;
    AddNote(annotation.notes, done.error().While("no disassembly").message);
  }
}

}  // namespace pilotlight
