# Compiles the .proto files here into pilotlight_server.

find_program(PROTOC protoc REQUIRED)
# Linked statically: most runs of the binary speak no protobuf, and would pay for loading it all.
find_library(PROTOBUF_ARCHIVE libprotobuf.a REQUIRED)

# While configuring, so that the linter finds the headers without a build.
set(generated ${PROJECT_BINARY_DIR}/generated)
foreach(name server/proto/otlp server/proto/pyroscope)
  set(source ${PROJECT_SOURCE_DIR}/src/${name}.proto)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  if(${source} IS_NEWER_THAN ${generated}/${name}.pb.cc)
    execute_process(COMMAND ${PROTOC} -I${PROJECT_SOURCE_DIR}/src --cpp_out=${generated} ${source}
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  target_sources(pilotlight_server PRIVATE ${generated}/${name}.pb.cc)
endforeach()

target_link_libraries(pilotlight_server PRIVATE ${PROTOBUF_ARCHIVE})
target_include_directories(pilotlight_server PRIVATE ${generated})
if(TARGET server_test)
  target_include_directories(server_test PRIVATE ${generated})
endif()
