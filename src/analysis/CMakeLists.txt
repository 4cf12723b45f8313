pilotlight_library(analysis USES profile)
