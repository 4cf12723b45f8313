#include "capture/process/code_files.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/log.h"

namespace pilotlight {
namespace {

constexpr std::string_view kVdso = "[vdso]";
constexpr Duration kCloseAfter = 60s;
constexpr Duration kUnloadAfter = 5min;
constexpr Duration kRetryAfter = 1s;

auto SizeAndMtime(const OpenBinary& binary) {
  struct stat status{};
  fstat(binary.fd.get(), &status);
  return std::tuple<std::int64_t, std::int64_t, std::int64_t>(status.st_size, status.st_mtim.tv_sec,
                                                              status.st_mtim.tv_nsec);
}

// False if `binary` no longer has the content that `file` was known by.
bool Adopt(CodeFile& file, std::shared_ptr<const OpenBinary> binary) {
  const auto stamp = SizeAndMtime(*binary);
  if (file.size_and_mtime && file.size_and_mtime != stamp && file.path != kVdso) return false;
  file.size_and_mtime = stamp;
  if (!file.binary) file.next_attempt = {};
  file.binary = std::move(binary);
  return true;
}

std::shared_ptr<const OpenBinary> Open(const CodeMapping& mapping, std::span<const int> tasks) {
  return mapping.path == kVdso ? OpenVdso() : OpenMapped(mapping, tasks);
}

bool HasFile(const CodeMapping& mapping) {
  // A 32-bit process has another vdso than ours.
  if (mapping.path == kVdso) return mapping.start.value > UINT32_MAX;
  return mapping.inode.number != 0 && mapping.path.starts_with('/') &&
         !mapping.path.starts_with("/dev/zero") && !mapping.path.starts_with("/anon_hugepage");
}

}  // namespace

CodeFiles::CodeFiles(SymbolWorker& worker, std::uint64_t table_budget)
    : worker_(worker), table_budget_(table_budget) {}

std::shared_ptr<CodeFile> CodeFiles::Find(const CodeMapping& mapping, std::span<const int> tasks,
                                          bool open_now) {
  if (!HasFile(mapping)) return nullptr;
  std::shared_ptr<CodeFile>& file =
      files_[{mapping.inode.device, mapping.inode.number, mapping.path}];
  std::shared_ptr<const OpenBinary> binary = file ? file->binary : nullptr;
  // A known file may since have been overwritten, or have given its inode number to a new one.
  if (!binary && (open_now || (file && file->size_and_mtime))) binary = Open(mapping, tasks);
  const bool reborn = file && file->inode.generation != 0 && mapping.inode.generation != 0 &&
                      file->inode.generation != mapping.inode.generation;
  if (!file || reborn || (binary && !Adopt(*file, binary))) {
    if (file) replaced_.push_back(std::move(file));
    file = std::make_shared<CodeFile>(mapping.path, mapping.inode, ++last_table_number_);
    if (binary) Adopt(*file, binary);
  }
  file->inode.generation = std::max(file->inode.generation, mapping.inode.generation);
  file->last_used = Monotonic::now();
  return file;
}

void CodeFiles::Prepare(const Space::Mapping& mapping, std::span<const int> tasks, Instant now) {
  CodeFile& file = *mapping.file;
  file.last_used = now;
  if (file.state == CodeFile::State::kUnusable) return;
  if (!file.binary && now >= file.next_attempt) {
    auto binary = Open({mapping.start, mapping.end, mapping.offset, file.inode, file.path}, tasks);
    if (!binary || !Adopt(file, std::move(binary))) {
      LogDebug("cannot open {}", file.path);
      file.next_attempt = now + kRetryAfter;
    }
  }
  if (file.binary && file.state == CodeFile::State::kUnread && now >= file.next_attempt) {
    Load(mapping.file);
  }
}

void CodeFiles::Load(const std::shared_ptr<CodeFile>& file) {
  file->state = CodeFile::State::kLoading;
  auto loaded = std::make_shared<Result<Image>>();
  loader_.Run(
      [this, loaded, binary = file->binary] { *loaded = worker_.LoadImage(binary->file()); },
      [file, loaded] {
        if (!*loaded && IsTransient(loaded->error())) {
          file->state = CodeFile::State::kUnread;
          file->next_attempt = Monotonic::now() + kRetryAfter;
          return;
        }
        if (!*loaded && loaded->error().code == ErrorCode::kTooLarge) {
          LogWarning("{}; stacks through it will be cut", loaded->error().message);
        }
        if (!*loaded || (*loaded)->machine != kHostMachine) {
          LogDebug("{}: {}", file->path, *loaded ? "foreign code" : loaded->error().message);
          file->state = CodeFile::State::kUnusable;
          return;
        }
        file->image = std::make_unique<const Image>(std::move(**loaded));
        file->state = CodeFile::State::kReady;
      });
}

void CodeFiles::Sweep(Instant now) {
  std::erase_if(replaced_, [](const auto& file) { return file.use_count() == 1; });
  std::vector<CodeFile*> by_use;
  by_use.reserve(replaced_.size() + files_.size());
  for (const auto& file : replaced_) by_use.push_back(file.get());
  for (auto entry = files_.begin(); entry != files_.end();) {
    CodeFile& file = *entry->second;
    const bool mapped = entry->second.use_count() > 1;
    if (!mapped) file.binary.reset();
    if (!mapped && (!file.image || now - file.last_used > kUnloadAfter)) {
      entry = files_.erase(entry);
    } else {
      by_use.push_back(&file);
      ++entry;
    }
  }

  std::ranges::sort(by_use, std::greater(), &CodeFile::last_used);
  std::uint64_t table_bytes = 0;
  for (CodeFile* file : by_use) {
    const Duration idle = now - file->last_used;
    if (idle > kCloseAfter) file->binary.reset();
    if (!file->image) continue;
    file->image->table_bytes.Evict();
    table_bytes += file->image->table_bytes.bytes().size();
    // Unloading what is needed again at once would cost more than it saves.
    if (idle > kUnloadAfter || (table_bytes > table_budget_ && idle > 10s)) {
      file->image.reset();
      file->state = CodeFile::State::kUnread;
    }
  }
}

}  // namespace pilotlight
