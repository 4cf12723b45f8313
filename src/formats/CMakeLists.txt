pilotlight_library(formats USES profile analysis unwind symbols PACKAGES libdeflate libzstd simdjson)
