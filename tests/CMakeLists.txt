find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_program(NODE node REQUIRED)

# Small real programs for the tests to launch.
brood_programs(fixtures fixtures brood::store brood::web)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT manual.cpp DEPENDS ${pages} ../tools/doc_snippets.js
  COMMAND ${NODE} ${PROJECT_SOURCE_DIR}/tools/doc_snippets.js manual.cpp ${pages})
set_source_files_properties(manual.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

brood_sources(sources library)
add_executable(library_tests ${sources} fuzz/targets.cpp manual.cpp)
brood_configure(library_tests)
target_link_libraries(library_tests PRIVATE brood_app brood::csv brood::script brood::web GTest::gmock rapidcheck)
# GCC takes so long over these that one unit would leave a core idle.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_target_properties(library_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 20)
endif()
target_precompile_headers(library_tests PRIVATE library/support.hpp)
target_compile_definitions(library_tests PRIVATE
  TESTS_COMPILER="${CMAKE_CXX_COMPILER}" TESTS_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}" TESTS_BINARY_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(library_tests fixtures)

add_custom_target(tested DEPENDS brood npm_package examples library_tests)

if(BROOD_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer fuzz/main.cpp fuzz/targets.cpp)
  brood_configure(fuzzer)
  target_link_libraries(fuzzer PRIVATE brood_app brood::csv brood::web)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

include(GoogleTest)
gtest_discover_tests(library_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)

# These run the built command and examples as a user would. `node` is looked up when they run, not now, so
# that the same build can be tried on several versions.
file(GLOB suites CONFIGURE_DEPENDS programs/*.test.js)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  add_test(NAME Node.${name} COMMAND env node ${suite})
  set_tests_properties(Node.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT BROOD_BUILD=${PROJECT_BINARY_DIR})
endforeach()
