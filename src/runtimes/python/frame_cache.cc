#include "runtimes/python/frame_cache.h"

#include "base/hash.h"

namespace pilotlight::python {
namespace {

constexpr std::size_t kMaxRecentBytes = 2 << 20;
constexpr std::size_t kBytesPerEntry = 256;

std::size_t EntryBytes(const CodeObject& code) {
  return kBytesPerEntry + code.name.size() + code.file.size();
}

}  // namespace

std::optional<FrameCache::Frame> FrameCache::Find(const RawFrame& raw) {
  if (raw.code == 0) return Frame();
  Code* code = FindCode(raw);
  if (code == nullptr) return std::nullopt;
  const CodeObject& object = code->object;
  if (object.is_shim) return Frame();
  const std::uint32_t line = object.lines.LineAt(raw.offset);
  Frame& frame = code->frames[line];
  if (!frame) {
    frame = std::make_shared<ManagedFrame>(
        kLibrary, std::vector<LineText>{{object.name, object.file, line, object.first_line}});
    code->bytes += EntryBytes(object);
    recent_bytes_ += EntryBytes(object);
  }
  return frame;
}

void FrameCache::Clear() {
  recent_ = Codes();
  older_ = Codes();
  recent_bytes_ = older_bytes_ = 0;
}

FrameCache::Code* FrameCache::FindCode(const RawFrame& raw) {
  if (recent_bytes_ > kMaxRecentBytes) {
    older_ = std::exchange(recent_, {});
    older_bytes_ = std::exchange(recent_bytes_, 0);
  }
  const std::uint64_t key = MixHash(MixHash(0, raw.code), raw.fingerprint);
  if (const auto found = recent_.find(key); found != recent_.end()) return &found->second;

  Code code;
  if (auto old = older_.extract(key)) {
    code = std::move(old.mapped());
    older_bytes_ -= code.bytes;
  } else if (auto object = ReadCodeObject(layout_, host_.memory(), raw)) {
    code.bytes = EntryBytes(*object) + object->lines.bytes();
    code.object = std::move(*object);
    host_.DrainSoon();
  } else {
    return nullptr;
  }
  recent_bytes_ += code.bytes;
  return &recent_.emplace(key, std::move(code)).first->second;
}

}  // namespace pilotlight::python
