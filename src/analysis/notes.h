#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace pilotlight {

// An analysis that asks a source many times hears the same notes many times; its reader does once.
inline void AddNotes(std::vector<std::string>& notes, std::span<const std::string> more) {
  for (const std::string& note : more) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
}

}  // namespace pilotlight
