pilotlight_library(profile USES base PACKAGES re2)
