pilotlight_library(unwind USES base)
