pilotlight_library(daemon USES ${lower_layers})
