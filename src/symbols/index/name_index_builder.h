#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "symbols/address_range.h"
#include "symbols/index/name_index.h"

namespace pilotlight::symbols {

// Collects functions in any order, and writes the bytes of a NameIndex. A function that lies within
// another hides it; of two with the same range, the one added last is kept.
class NameIndexBuilder {
 public:
  NameIndexBuilder();
  ~NameIndexBuilder();

  TextRef AddText(std::string_view text);
  void AddName(AddressRange range, std::string_view name);
  void AddVariable(AddressRange range, std::string_view name);
  // `body` has at least the function's own scope.
  void AddFunction(std::span<const AddressRange> ranges, const FunctionBody& body);

  std::string Finish() &&;

 private:
  struct TextsByHash;

  std::vector<NameIndex::Entry> entries_;
  ByteWriter bodies_;
  std::string strings_;
  std::unique_ptr<TextsByHash> known_texts_;
};

}  // namespace pilotlight::symbols
