pilotlight_library(formats USES profile analysis unwind symbols PACKAGES libdeflate libzstd simdjson)

# tools/fuzz.py builds the fuzzer with clang. This tells the linter how to compile its entry.
add_library(formats_fuzz_entry OBJECT EXCLUDE_FROM_ALL read_fuzz.cc)
target_link_libraries(formats_fuzz_entry PRIVATE pilotlight_formats)
