#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "profile/names.h"

namespace pilotlight::symbols {

// A name or a path: its offset among an index's strings. Zero is the empty one.
using TextRef = std::uint32_t;

// Where the instructions of one function came from.
struct FunctionBody {
  // The function itself, which comes first, or a call that was inlined into an earlier scope.
  struct Scope {
    TextRef name = 0;
    std::uint32_t start_line = 0;
    std::uint32_t parent = 0;
    TextRef call_file = 0;  // Within the parent.
    std::uint32_t call_line = 0;
  };
  // Holds until the next row starts.
  struct Row {
    std::uint64_t address = 0;
    std::uint32_t scope = 0;
    TextRef file = 0;
    std::uint32_t line = 0;
  };

  std::vector<Scope> scopes;
  std::vector<Row> rows;  // Ascending.
};

// Names, inlined calls and lines by address. A view of bytes that NameIndexBuilder made in the
// sandbox: whatever they hold, no look-up reads outside them. Use from one thread at a time.
class NameIndex {
 public:
  // The bytes are a Header, the entries in ascending order, the bodies, and the strings.
  struct Header {
    std::uint32_t entry_count;
    std::uint32_t body_bytes;
  };
  struct Entry {
    std::uint64_t start;
    std::uint64_t end;
    TextRef name;
    std::uint32_t body;  // An offset; zero if only the name is known; or kShowOffset.
  };
  static constexpr std::uint32_t kShowOffset = UINT32_MAX;

  // `bytes` must be aligned to 8 and outlive the index. Damaged ones give an empty index.
  explicit NameIndex(std::string_view bytes);

  // The real function first, then each one inlined into it. Fastest for ascending addresses.
  std::vector<LineText> Find(std::uint64_t address);

 private:
  // Reads one function's body, and no more of its rows than the addresses so far have needed.
  class BodyCursor {
   public:
    void Start(std::string_view body);
    // The row that holds `address`, or null. Addresses must not descend between starts.
    const FunctionBody::Row* AdvanceTo(std::uint64_t address);
    const FunctionBody::Scope& scope(std::uint32_t index) const { return scopes_[index]; }

   private:
    std::vector<FunctionBody::Scope> scopes_;
    ByteReader unread_{""};
    std::size_t rows_left_ = 0;
    std::optional<FunctionBody::Row> row_;
  };

  std::string Text(TextRef text) const;

  std::span<const Entry> entries_;
  std::string_view bodies_;
  std::string_view strings_;
  const Entry* entry_ = nullptr;  // That of the last address, which `body_` has reached.
  std::uint64_t last_address_ = 0;
  BodyCursor body_;
};

}  // namespace pilotlight::symbols
