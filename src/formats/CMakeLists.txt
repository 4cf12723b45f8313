pilotlight_library(formats USES profile analysis PACKAGES libdeflate libzstd simdjson)
