#pragma once

#include <string>

#include "analysis/annotation.h"

namespace pilotlight {

// Gives the annotation's lines their text, and adds the lines around them. A file is sought below
// `root` by ever shorter ends of its recorded path, and no ".." or link leads out of there.
// What is not found gets a note. Fails only if `root` is no directory.
Result<> AddSourceText(Annotation& annotation, const std::string& root);

// The same for the user's own terminal: at the recorded paths, else below the working directory.
Result<> AddLocalSourceText(Annotation& annotation);

}  // namespace pilotlight
