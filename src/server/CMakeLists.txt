pilotlight_library(server USES ${lower_layers} PACKAGES simdjson)
include(proto/protos.cmake)
