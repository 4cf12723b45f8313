#pragma once

#include <unistd.h>

#include "analysis/estimate.h"
#include "cli/command.h"
#include "cli/terminal/terminal.h"

namespace pilotlight {

// How a reading command ends: the answer on standard output, as JSON or through
// `print(Terminal&, answer)`, and its notes on standard error.
template <class Answer, class Print>
Result<int> PrintAnswer(const Answer& answer, bool json, Print print) {
  if (json) {
    RETURN_IF_ERROR(PrintJson(ToJson(answer)));
  } else {
    Terminal terminal(STDOUT_FILENO);
    print(terminal, answer);
    RETURN_IF_ERROR(terminal.Flush());
  }
  PrintNotes(answer.notes);
  return kExitOk;
}

}  // namespace pilotlight
