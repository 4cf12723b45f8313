pilotlight_library(server USES ${lower_layers})
