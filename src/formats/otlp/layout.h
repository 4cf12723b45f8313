#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/importer.h"
#include "formats/otlp/schema.h"

namespace pilotlight::otlp {

// The numbers of the fields of a Sample that moved. The default is 1.10's.
struct SampleLayout {
  std::uint64_t attributes = sample::kAttributes;
  std::uint64_t link = sample::kLink;
  std::uint64_t values = sample::kValues;
};

// Tells the layout of 1.8 and 1.9 from the later one, by what could not be so in the other.
class LayoutDetector {
 public:
  LayoutDetector(std::size_t attribute_count, std::size_t link_count)
      : attribute_count_(attribute_count), link_count_(link_count) {}

  void Examine(std::string_view sample);
  Result<SampleLayout> Detected() const;

 private:
  struct Evidence {
    bool early = false;
    bool late = false;
  };

  std::size_t attribute_count_;
  std::size_t link_count_;
  Evidence by_wire_type_;
  Evidence by_content_;
  bool matters_ = false;  // Some sample has a field that moved.
};

// Reads a request. Its layout is judged if it is not given.
Result<> ReadRequest(std::string_view bytes, std::optional<SampleLayout> layout,
                     Importer& importer);

}  // namespace pilotlight::otlp
