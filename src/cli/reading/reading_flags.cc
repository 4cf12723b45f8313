#include "cli/reading/reading_flags.h"

#include "cli/credentials.h"
#include "cli/reading/open_source.h"
#include "cli/terminal/progress.h"

namespace pilotlight {

void ReadingFlags::Declare(Flags& flags) {
  DeclareSource(flags);
  DeclareSelection(flags);
  DeclareJson(flags);
}

void ReadingFlags::DeclareSource(Flags& flags) {
  flags.Add("SOURCE", "",
            "A recording, a store, a server's URL or a profile in another format (profile.pilot)",
            source);
}

void ReadingFlags::DeclareSelection(Flags& flags) {
  flags.Add("-t,--type", "TYPE", "The profile type (cpu, or the file's own default)", text.type)
      .words = "cpu offcpu runqueue wall lock lock_blame disk alloc heap faults";
  flags.Add("--where", "SELECTOR", R"(Only samples with these labels: '{service_name="api"}')",
            text.where);
  flags.Add("--from", "TIME",
            "Start: 15m (ago), +15s (after the data's start), RFC 3339 or Unix seconds", text.from);
  flags.Add("--to", "TIME", "End, written like --from", text.to);
  flags.Add("--focus", "REGEX", "Only stacks with a function that matches", text.focus);
  flags.Add("--ignore", "REGEX", "No stacks with a function that matches", text.ignore);
  DeclareClientFlags(flags);
}

void ReadingFlags::DeclareJson(Flags& flags) {
  flags.AddSwitch("--json", "Print JSON, for scripts", json);
}

Result<Reading> ReadingFlags::Open() const { return OpenReading(source, text); }

Result<Reading> OpenReading(const std::string& location, const SelectionText& text) {
  ShowProgress("reading the samples");
  Reading reading;
  ASSIGN_OR_RETURN(reading.source, OpenSource(location));
  ASSIGN_OR_RETURN(reading.selection, ResolveSelection(*reading.source, text, "--"));
  return reading;
}

}  // namespace pilotlight
