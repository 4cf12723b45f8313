#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace pilotlight {

// Many reads give the same note, which the user should see once.
inline void AddNote(std::vector<std::string>& notes, const std::string& note) {
  if (std::ranges::count(notes, note) == 0) notes.push_back(note);
}

inline void AddNotes(std::vector<std::string>& notes, std::span<const std::string> more) {
  for (const std::string& note : more) AddNote(notes, note);
}

}  // namespace pilotlight
