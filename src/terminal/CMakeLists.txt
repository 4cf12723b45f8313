pilotlight_library(terminal USES base)
