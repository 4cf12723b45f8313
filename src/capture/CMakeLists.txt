pilotlight_library(capture USES base profile unwind symbols heap runtimes PACKAGES libbpf simdjson)

find_program(BPF_CLANG NAMES clang-19 clang REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(bpf_arch arm64)
else()
  set(bpf_arch x86)
endif()
# The kernel's headers need asm/types.h, which is the same for both architectures.
set(bpf_flags -target bpf -mcpu=v3 -std=gnu17 -D__TARGET_ARCH_${bpf_arch} -I${PROJECT_SOURCE_DIR}/src
    -idirafter /usr/include/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu)
list(JOIN bpf_flags "\n" bpf_flag_lines)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/bpf_flags.txt CONTENT "${bpf_flag_lines}\n")

foreach(name profiler basic)
  set(object ${PROJECT_BINARY_DIR}/generated/${name}.bpf.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${BPF_CLANG} ${bpf_flags} -O2 -g -Wall -Wextra -Werror
            -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -MD -MF ${object}.d
            -c ${CMAKE_CURRENT_SOURCE_DIR}/sampling/bpf/programs/${name}.bpf.c -o ${object}
    DEPENDS sampling/bpf/programs/${name}.bpf.c
    DEPFILE ${object}.d
    COMMENT "Building ${name}.bpf.o")
  list(APPEND bpf_objects ${object})
endforeach()

# Outside ccache's sight, an included binary would go stale; assembly is not cached.
enable_language(ASM)
target_sources(pilotlight_capture PRIVATE sampling/bpf/programs/embedded.S)
set_source_files_properties(sampling/bpf/programs/embedded.S PROPERTIES
  OBJECT_DEPENDS "${bpf_objects}" COMPILE_OPTIONS -Wa,-I${PROJECT_BINARY_DIR}/generated)
