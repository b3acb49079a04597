find_package(CLI11 REQUIRED)

brood_sources(sources .)
add_executable(brood ${sources})
brood_configure(brood)
target_link_libraries(brood PRIVATE brood_app brood::csv CLI11::CLI11)
# Only start-up runs this code, and a supervisor's memory is mostly its code.
target_compile_options(brood PRIVATE $<$<CONFIG:Release>:-Os>)
target_link_options(brood PRIVATE LINKER:--gc-sections,-z,pack-relative-relocs)
set_target_properties(brood PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} UNITY_BUILD ON)

add_custom_command(TARGET brood POST_BUILD
  COMMAND brood man > brood.1
  COMMAND brood completion bash > brood.bash
  COMMAND brood completion zsh > brood.zsh
  COMMAND brood completion fish > brood.fish)
