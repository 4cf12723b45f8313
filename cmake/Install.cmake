# What `cmake --install` lays out, and the packages hold. No file names the prefix, so the tree
# works wherever it is put.

set(packaging ${PROJECT_SOURCE_DIR}/packaging)

install(TARGETS pilotlight RUNTIME DESTINATION bin)
install(TARGETS heap_preload labels_library LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include OPTIONAL)
install(DIRECTORY ${packaging}/systemd/ DESTINATION lib/systemd/system)
install(FILES ${packaging}/sysusers.conf DESTINATION lib/sysusers.d RENAME pilotlight.conf)
install(FILES ${packaging}/pilotlight.conf ${packaging}/prometheus/pilotlight.rules.yml
  DESTINATION share/pilotlight)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  DESTINATION share/doc/pilotlight)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/pilotlight)

# The binary writes these from its own commands.
set(PILOTLIGHT_GENERATOR pilotlight CACHE STRING "In a cross build, the path of a native pilotlight")
function(pilotlight_generate what destination)
  set(file ${PROJECT_BINARY_DIR}/generated/${what})
  add_custom_command(OUTPUT ${file}
    COMMAND ${PILOTLIGHT_GENERATOR} generate ${what} > ${file}
    DEPENDS ${PILOTLIGHT_GENERATOR}
    COMMENT "Generating ${destination}")
  add_custom_target(generate_${what} ALL DEPENDS ${file})
  cmake_path(GET destination PARENT_PATH folder)
  cmake_path(GET destination FILENAME name)
  install(FILES ${file} DESTINATION ${folder} RENAME ${name})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
pilotlight_generate(man share/man/man1/pilotlight.1)
pilotlight_generate(bash share/bash-completion/completions/pilotlight)
pilotlight_generate(zsh share/zsh/site-functions/_pilotlight)
pilotlight_generate(fish share/fish/vendor_completions.d/pilotlight.fish)
