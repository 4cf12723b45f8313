pilotlight_library(runtimes USES base profile unwind symbols)
