#pragma once

#include <span>
#include <string>

#include "analysis/annotation.h"

namespace pilotlight {

// Gives the annotation's instructions their text, and adds those between them. A binary is used
// only if its build id fits; one that is neither at its recorded path nor in `added_dirs` gets a
// note.
void AddDisassembly(Annotation& annotation, std::span<const std::string> added_dirs);

}  // namespace pilotlight
