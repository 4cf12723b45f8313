#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/importer.h"
#include "formats/otlp/schema.h"
#include "formats/protobuf/locations.h"

namespace pilotlight::otlp {

struct Attribute {
  std::string_view key;
  std::string value;  // Empty for lists, which cannot be labels.
};

// A request's dictionary. Entries are resolved when first used; what is missing is reported as
// repaired, and reads as unknown.
class Tables {
 public:
  explicit Tables(Importer& importer) : importer_(importer) {}

  // Takes the entries of a ProfilesDictionary message.
  Result<> Add(std::string_view dictionary);
  std::size_t size(int table) const { return entries_[table].size(); }

  std::string_view String(std::uint64_t index) { return Entry(table::kStrings, index); }
  StackId Stack(std::uint64_t index);
  Attribute AttributeAt(std::uint64_t index);
  Attribute ReadResourceAttribute(std::string_view record);
  // The span and the trace, in hex.
  std::array<Attribute, 2> Link(std::uint64_t index);

 private:
  std::string_view Entry(int table, std::uint64_t index);
  std::string ReadValue(std::string_view record);
  std::string FindAttribute(std::string_view record, int field_number, std::string_view key);
  FrameId ReadLocation(std::string_view record);
  ForeignMapping ReadMapping(std::string_view record);
  Line ReadFunction(std::string_view record);

  // What `read` makes of an entry, remembered in `known`.
  template <class Parsed>
  Parsed Resolve(int table, std::uint64_t index, std::vector<std::optional<Parsed>>& known,
                 Parsed (Tables::*read)(std::string_view));
  StackId ReadStack(std::string_view record);

  Importer& importer_;
  std::array<std::vector<std::string_view>, table::kStacks + 1> entries_;
  std::vector<std::optional<StackId>> stacks_;
  std::vector<std::optional<FrameId>> frames_;
  std::vector<std::optional<ForeignMapping>> mappings_;
  std::vector<std::optional<Line>> functions_;
};

}  // namespace pilotlight::otlp
