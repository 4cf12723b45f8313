pilotlight_library(kubernetes USES base profile net PACKAGES simdjson yaml-0.1)
