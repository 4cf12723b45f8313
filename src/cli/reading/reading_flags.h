#pragma once

#include <memory>
#include <string>

#include "analysis/selection.h"
#include "cli/command.h"

namespace pilotlight {

// An open source, and what to read from it.
struct Reading {
  std::shared_ptr<Source> source;
  Selection selection;
};

// What the reading commands share.
struct ReadingFlags {
  std::string source = "profile.pilot";
  SelectionText text;
  bool json = false;

  // SOURCE, the selection and --json.
  void Declare(Flags& flags);

  // The parts, for commands that do not take them all.
  void DeclareSource(Flags& flags);
  void DeclareSelection(Flags& flags);  // -t, --where, --from, --to, --focus, --ignore
  void DeclareJson(Flags& flags);

  Result<Reading> Open() const;
};

// Opens the source at `location`, and resolves `text` against it.
Result<Reading> OpenReading(const std::string& location, const SelectionText& text);

}  // namespace pilotlight
