#include "runtimes/jit/code_log.h"

#include <sys/stat.h>

#include <algorithm>

namespace pilotlight {
namespace {

constexpr std::uint64_t kMaxBacklog = RateLimitedFile::kMaxBurstBytes / 2;
constexpr std::size_t kWindowBytes = 32 << 10;
constexpr int kMaxWindowsPerCall = 64;
constexpr std::size_t kTailBytes = 64;
constexpr std::size_t kMaxFrameBytes = 1 << 20;
constexpr std::size_t kBytesPerFrame = 256;
constexpr Duration kFileClockTick = 10ms;  // A file's time lags the clock by up to this.

}  // namespace

CodeLog::CodeLog(UniqueFd file, MakeFormat make_format)
    : file_(std::move(file)), make_format_(make_format), format_(make_format()) {}

bool CodeLog::CatchUp(Instant time, Instant now) {
  if (time >= looked_) LookAtFile(now);
  for (int windows = 0; offset_ < size_; ++windows) {
    if (file_.is_used_up() || windows == kMaxWindowsPerCall) return false;
    const std::uint64_t before = offset_;
    ReadWindow(time);
    if (offset_ == before) break;
  }
  return true;
}

void CodeLog::LookAtFile(Instant now) {
  file_.Refill(now - looked_);
  looked_ = now;
  window_.clear();
  struct stat status{};
  if (fstat(file_.descriptor(), &status) != 0) return;
  const Time modified =
      Time(std::chrono::seconds(std::clamp<std::int64_t>(status.st_mtim.tv_sec, 0, UINT32_MAX)) +
           Duration(status.st_mtim.tv_nsec));
  if (std::cmp_equal(status.st_size, size_) && modified == modified_) return;
  if (ReadTail() != tail_) StartAt(0);
  size_ = status.st_size;
  modified_ = modified;
  tail_ = ReadTail();
  written_ = std::min(now, now - (Now() - modified) + kFileClockTick);
  // Later entries replace earlier ones, so the end of a huge file is right by itself.
  if (format_->CanSkip() && size_ > offset_ + kMaxBacklog) StartAt(size_ - kMaxBacklog);
}

std::string CodeLog::ReadTail() {
  const std::size_t size = std::min(size_, kTailBytes);
  return file_.Read(size_ - size, size);
}

void CodeLog::StartAt(std::uint64_t offset) {
  format_ = make_format_();
  index_ = {};
  frames_.clear();
  frame_bytes_ = 0;
  offset_ = offset;
}

void CodeLog::ReadWindow(Instant wanted) {
  const std::uint64_t needed = std::min(offset_ + LogFormat::kMinWindowBytes, size_);
  if (window_.empty() || window_offset_ + window_.size() < needed) {
    window_offset_ = offset_;
    window_ = file_.Read(offset_, std::min(kWindowBytes, size_ - offset_));
  }
  const std::string_view rest = std::string_view(window_).substr(offset_ - window_offset_);
  offset_ = format_->Index({rest, offset_, size_, written_, wanted}, index_);
}

std::shared_ptr<const ManagedFrame> CodeLog::FrameAt(RuntimeAddress address, Instant time) {
  CodeIndex::Entry* entry = index_.Find(address.value);
  if (entry == nullptr || time < entry->since) return nullptr;
  entry->was_hit = true;
  if (frame_bytes_ > kMaxFrameBytes) {
    frames_.clear();
    frame_bytes_ = 0;
  }
  const std::uint64_t offset =
      format_->HasLines(*entry) ? address.value - entry->start + entry->skipped : 0;
  const std::tuple key(entry->record, entry->detail, offset);
  if (const auto known = frames_.find(key); known != frames_.end()) return known->second;
  if (file_.is_used_up()) return nullptr;
  std::shared_ptr<const ManagedFrame>& frame = frames_[key];
  frame_bytes_ += kBytesPerFrame;
  // The record is read only now, so it must still be the one that was indexed.
  std::optional<LineText> line = format_->Describe(file_, *entry, offset);
  if (!line || ReadTail() != tail_) return nullptr;
  frame_bytes_ += line->function.size() + line->file.size();
  return frame = std::make_shared<ManagedFrame>("[jit]", std::vector{std::move(*line)});
}

}  // namespace pilotlight
