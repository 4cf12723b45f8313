#pragma once

// pprof and OTLP describe code alike: a location is an address in a mapping, with source lines.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "formats/importer.h"

namespace pilotlight {

// What the mapping of interpreted and JIT-compiled code is called in our exports.
inline constexpr std::string_view kManagedMapping = "[jit]";
inline constexpr std::string_view kKernelMapping = "[kernel.kallsyms]";
// We export addresses as in each binary's symbol table. pprof leaves them so, for executables and
// libraries alike, if the mapping starts at zero and reaches this far.
inline constexpr std::uint64_t kMappingLimit = std::uint64_t{1} << 63;

// Whether a path is the kernel's image or one of its modules.
bool IsKernelPath(std::string_view path);
bool IsKernelAddress(std::uint64_t address);

struct ForeignMapping {
  BinaryId binary{};
  std::uint64_t start = 0;
  std::uint64_t offset = 0;
};

struct ForeignLocation {
  ForeignMapping mapping;
  std::uint64_t address = 0;
  std::vector<Line> lines;        // Innermost first, as in the file.
  std::optional<FrameKind> kind;  // If the file says.
};

FrameId AddLocation(Importer& importer, ForeignLocation location);

// The tables of an export. Entry zero of each is empty, so positions also serve as pprof's ids.
class LocationTables {
 public:
  struct Mapping {
    StringId path{};
    StringId build_id{};
  };
  struct Function {
    StringId name{};
    StringId file{};
    std::uint32_t start_line = 0;
  };
  struct Place {
    std::uint32_t function = 0;
    std::uint32_t line = 0;
  };
  struct Location {
    FrameKind kind = FrameKind::kNamed;
    std::uint32_t mapping = 0;
    std::uint64_t address = 0;
    std::vector<Place> lines;  // Innermost first. Never empty, so other tools show our names.
  };

  // `from` must outlive the tables.
  explicit LocationTables(const Dictionary& from);

  // A position in the table of strings.
  std::uint32_t AddString(std::string_view text);
  std::uint32_t AddString(StringId text) { return AddString(from_[text]); }
  // The positions of a stack's locations, leaf first. A cut is a location too.
  std::vector<std::uint32_t> AddStack(StackId id);

  std::size_t string_count() const { return strings_.string_count(); }
  std::string_view string(std::uint32_t position) const { return strings_[StringId{position}]; }
  std::span<const Mapping> mappings() const { return mappings_; }
  std::span<const Function> functions() const { return functions_; }
  std::span<const Location> locations() const { return locations_; }

 private:
  std::uint32_t AddFrame(const Frame& frame);
  std::uint32_t AddMapping(const Frame& frame);
  std::uint32_t AddFunction(std::string_view name, const Line& line);
  std::uint32_t AddStandIn(std::string_view name);

  const Dictionary& from_;
  Dictionary strings_;
  std::vector<Mapping> mappings_{1};
  std::vector<Function> functions_{1};
  std::vector<Location> locations_{1};
  std::vector<std::uint32_t> location_of_frame_;
  std::map<std::string, std::uint32_t, std::less<>> stand_ins_;
  std::map<std::pair<StringId, StringId>, std::uint32_t> mapping_numbers_;
  std::map<std::tuple<StringId, StringId, std::uint32_t>, std::uint32_t> function_numbers_;
};

}  // namespace pilotlight
