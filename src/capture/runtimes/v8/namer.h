#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "capture/runtimes/managed.h"
#include "capture/runtimes/v8/code.h"
#include "capture/runtimes/v8/functions.h"
#include "capture/runtimes/v8/note.h"

namespace pilotlight::v8 {

struct Named {
  std::shared_ptr<const ManagedFrame> frame;  // Null for what is not a script's function.
  bool is_noted_function = true;              // Only a leaf's may be another.
  bool unread = false;  // It has no frame, or one without its line and what was inlined.
};

// Turns notes into frames. A note that was seen before costs one look-up.
class Namer {
 public:
  Namer(Heap& heap, Functions& functions, Codes& codes)
      : heap_(heap), functions_(functions), codes_(codes) {}

  // `code_start` is that of the anonymous mapping with the note's address, or zero if it is in
  // none.
  Named Name(const Note& note, std::uint64_t code_start, Instant sampled);

  std::size_t MemoryBytes() const { return bytes_; }
  void Clear();

 private:
  Named NameInterpreted(const Note& note);
  Named NameCompiled(const Note& note, std::uint64_t code_start);
  Named NameLeaf(const Note& note, std::uint64_t code_start, Instant sampled);
  Named NameFunction(FunctionId id, bool unread);
  bool IsInOwnFrame(const Code& code, std::uint64_t address) const;
  Code* FindCode(const Note& note, std::uint64_t code_start);

  Heap& heap_;
  Functions& functions_;
  Codes& codes_;
  std::unordered_map<Note, Named, NoteHash> named_;
  std::size_t bytes_ = 0;
};

}  // namespace pilotlight::v8
