# The npm package, made in the build's node/package as it is installed, but for the command.

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} package.json *.cjs *.mjs *.cts pool/* process/* store/*)
list(REMOVE_ITEM scripts pool_worker.cjs)
foreach(script IN LISTS scripts)
  add_custom_command(OUTPUT package/${script} DEPENDS ${script}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${script} package/${script})
endforeach()
list(TRANSFORM scripts PREPEND package/)
add_custom_target(npm_package ALL DEPENDS ${scripts})

# `npm ci` brings the headers. A sanitizer needs address ranges that Node may have taken by the time it loads an addon.
set(modules ${PROJECT_SOURCE_DIR}/node_modules)
if(NOT EXISTS ${modules}/node-addon-api OR BROOD_SANITIZE)
  return()
endif()

brood_sources(sources addon)
add_library(brood_addon MODULE ${sources})
brood_configure(brood_addon)
set_target_properties(brood_addon PROPERTIES OUTPUT_NAME brood PREFIX "" SUFFIX .node LIBRARY_OUTPUT_DIRECTORY package
  CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(brood_addon PRIVATE $<TARGET_PROPERTY:brood_library,INTERFACE_COMPILE_OPTIONS>)
target_include_directories(brood_addon PRIVATE ../include ../src)
target_include_directories(brood_addon SYSTEM PRIVATE ${modules}/node-addon-api ${modules}/node-api-headers/include ${libuv_INCLUDE_DIRS})
target_compile_definitions(brood_addon PRIVATE
  NAPI_VERSION=8 NODE_ADDON_API_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
# The archives are named as files, so that their libuv, simdjson and OpenSSL are not linked. Node has its own of each.
target_link_libraries(brood_addon PRIVATE $<TARGET_FILE:brood_store> $<TARGET_FILE:brood_tls> $<TARGET_FILE:brood_library> fmt::fmt PkgConfig::lmdb PkgConfig::hiredis)
# Its threads outlast a worker thread that loaded it, and a missing symbol is to fail the load and not a later call.
target_link_options(brood_addon PRIVATE LINKER:--gc-sections,--exclude-libs=ALL,-z,nodelete,-z,now)
add_dependencies(brood_addon brood_store brood_tls)
add_dependencies(npm_package brood_addon)
