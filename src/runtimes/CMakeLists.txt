pilotlight_library(runtimes USES base profile unwind symbols PACKAGES libdeflate simdjson)
