pilotlight_library(query USES profile)
