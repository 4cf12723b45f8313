pilotlight_library(server USES ${lower_layers} PACKAGES simdjson)
include(api/page.cmake)
include(proto/protos.cmake)
