#pragma once

#include <string_view>

namespace pilotlight::labels {

// Set by a multi-tenant server, whatever the sender says. The default tenant has none.
inline constexpr std::string_view kTenant = "pilotlight_tenant";

}  // namespace pilotlight::labels
