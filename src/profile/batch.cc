#include "profile/batch.h"

#include <algorithm>

namespace pilotlight {

std::uint32_t Batch::AddType(const ProfileType& type) {
  const auto position = static_cast<std::uint32_t>(
      std::ranges::find(types, type.name, &ProfileType::name) - types.begin());
  if (position == types.size()) types.push_back(type);
  return position;
}

}  // namespace pilotlight
