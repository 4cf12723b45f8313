#pragma once

// Profiles for clang's -fprofile-sample-use.

#include "formats/write.h"

namespace pilotlight {

// LLVM's sample profile in text. It goes by source lines, so it can merge many builds, and by
// linkage names, which we have only where they are the source's names: in C.
Result<Exported> WriteSampleProfile(const Profile& profile, const WriteOptions& options);

// The samples at each address of one executable, which llvm-profgen turns into a sample profile for
// any language.
Result<Exported> WriteProfgenInput(const Profile& profile, const WriteOptions& options);

}  // namespace pilotlight
