pilotlight_library(server USES ${lower_layers} PACKAGES simdjson)
include(proto/protos.cmake)
set_property(SOURCE mcp/protocol.cc PROPERTY COMPILE_DEFINITIONS
  PILOTLIGHT_RELEASE="${PROJECT_VERSION}")
