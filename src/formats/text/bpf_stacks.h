#pragma once

// Stacks as BPF tools print them: a frame a line, innermost first, and then a value.

#include <string_view>

#include "formats/importer.h"

namespace pilotlight {

// Maps whose keys hold `kstack` or `ustack`.
bool IsBpftrace(std::string_view text);
Result<> ReadBpftrace(std::string_view text, Importer& importer);

// profile, offcputime, stackcount and their kin. DTrace prints stacks the same way.
bool IsBcc(std::string_view text);
Result<> ReadBcc(std::string_view text, Importer& importer);
// Whether it begins as only bcc's tools do. Some of their records would pass for perf script's.
bool HasBccHeading(std::string_view text);

// The one of bcc's tools that prints the value first. The functions above include it.
bool IsMemleak(std::string_view text);
Result<> ReadMemleak(std::string_view text, Importer& importer);

}  // namespace pilotlight
