# The settings that every target of this project shares, and that none passes on to its users.
function(brood_configure target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF COMPILE_WARNING_AS_ERROR ${BROOD_WARNINGS_AS_ERRORS})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -ffunction-sections -fdata-sections)
  # GCC 12 reports overlaps and overruns inside std::string and std::optional that are not there.
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
  if(BROOD_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${BROOD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    # This check opens a pipe, so it fails wherever a test runs out of descriptors on purpose.
    target_compile_options(${target} PRIVATE -fno-sanitize=vptr)
    # Asio, in one example, uses fences that ThreadSanitizer cannot model.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    # A trap, which ASan reports with its stack. UBSan's own messages take 70 MB in each program, to link and to load.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fsanitize-undefined-trap-on-error>)
    target_link_options(${target} PRIVATE -fsanitize=${BROOD_SANITIZE})
  endif()
endfunction()

# Every .cpp file in the given folders, and in those below them.
function(brood_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# One program for each .cpp file in a folder, named after it, and all of them under the target `group`.
function(brood_programs group folder)
  add_custom_target(${group} ALL)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(target ${group}_${name})
    add_executable(${target} ${source})
    brood_configure(${target})
    target_link_libraries(${target} PRIVATE brood::brood ${ARGN})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
    # They all begin with the main header, so the first one precompiles it for the rest.
    if(first)
      target_precompile_headers(${target} REUSE_FROM ${first})
    else()
      target_precompile_headers(${target} PRIVATE <brood/brood.hpp> <iostream>)
      set(first ${target})
    endif()
    add_dependencies(${group} ${target})
  endforeach()
endfunction()

# Joins the CommonJS modules in a folder into one script, which runs main.cjs. They require each other as ./NAME.cjs.
function(brood_bundle variable folder)
  file(GLOB modules CONFIGURE_DEPENDS ${folder}/*.cjs)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
  set(text "const modules = {\n")
  foreach(module IN LISTS modules)
    cmake_path(GET module FILENAME name)
    file(READ ${module} source)
    string(APPEND text "'./${name}': function (module, require) {\n${source}},\n")
  endforeach()
  string(APPEND text [=[};
const loaded = {};
function load(name) {
  if (!(name in modules)) return require(name);
  if (!(name in loaded)) modules[name]((loaded[name] = { exports: {} }), load);
  return loaded[name].exports;
}
load('./main.cjs');
]=])
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# Adds a source file to `target` that defines the std::string_view `name` as the text of `file`, or as the bundle of a
# folder.
function(brood_embed target header name file)
  if(IS_DIRECTORY ${file})
    brood_bundle(text ${file})
  else()
    file(READ ${file} text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endif()
  string(MAKE_C_IDENTIFIER ${name} stem)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY
    CONTENT "#include \"@header@\"\nconstinit const std::string_view @name@ = R\"embedded(@text@)embedded\";\n")
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
