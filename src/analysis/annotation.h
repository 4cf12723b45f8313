#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "profile/profile.h"

namespace pilotlight {

// One function's cost by source line and by instruction. Code that was inlined into the function
// is its own here, and counts at the line that called it.
struct Annotation {
  struct Cost {
    Value self;
    Value total;  // With what it calls; once per stack.
  };
  struct Inlined {  // The innermost source of code that was inlined at a line.
    std::string function;
    std::string file;
    std::uint32_t line = 0;
    Value self;
  };
  struct SourceLine {
    std::string file;
    std::uint32_t line = 0;
    Cost cost;
    std::vector<Inlined> inlined;     // Largest first.
    std::optional<std::string> text;  // See source_text.h.
  };
  struct Instruction {
    std::uint64_t address = 0;  // As in the binary's symbol table.
    std::uint32_t line = 0;
    Cost cost;
    std::optional<std::string> text;  // Set by whoever can disassemble.
  };
  // One copy of the machine code: in a build, or in a function that this one was inlined into.
  struct Code {
    std::string path;
    std::string build_id;
    std::string symbol;
    std::uint64_t start = 0;  // Of the symbol; zero if unknown.
    Value total;
    std::vector<Instruction> instructions;  // By address.
  };

  ProfileType type;
  std::string function;  // Its full name.
  Value all;             // The whole profile.
  Cost cost;
  std::vector<SourceLine> lines;  // By file and line.
  std::vector<Code> code;         // Largest first.
  std::vector<std::string> notes;
};

// `function` is a full name, or a part that only one has. Otherwise the error lists candidates.
Result<Annotation> Annotate(const Profile& profile, std::string_view function);

// Of the function's total.
Estimate ShareOf(const Annotation& annotation, const Value& part);

}  // namespace pilotlight
