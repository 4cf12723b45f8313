pilotlight_library(server USES ${lower_layers})
include(api/page.cmake)
