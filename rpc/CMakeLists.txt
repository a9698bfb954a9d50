add_subdirectory(wire)
add_subdirectory(client)

add_layer(ctxvc_gateway gateway mcp)
target_link_libraries(ctxvc_gateway PUBLIC ctxvc_database ctxvc_wire)

file(GLOB sources CONFIGURE_DEPENDS service/*.cc service/handlers/*.cc)
add_library(ctxvc_service ${sources})
target_link_libraries(ctxvc_service PUBLIC ctxvc_gateway PRIVATE spdlog::spdlog)

add_modules(ctxvc_service_modules FOLDER service/modules TEMPLATE service/modules/all_modules.cc.in
            LIBRARIES ctxvc_service ctxvc_modules_NAME
            DECLARATION "ServiceModule service_module()"
            CALL "modules.push_back(NAME::service_module())")

add_layer(ctxvc_http http)
target_link_libraries(ctxvc_http PUBLIC ctxvc_service kj_web PRIVATE ctxvc_inspector)

add_layer(ctxvc_proxy proxy)
target_link_libraries(ctxvc_proxy PUBLIC ctxvc_http PRIVATE abseil PkgConfig::curl)

file(GLOB sources CONFIGURE_DEPENDS daemon/*.cc)
list(FILTER sources EXCLUDE REGEX "/(main|jemalloc_zeroing)\\.cc$")
add_library(ctxvc_daemon ${sources})
target_link_libraries(ctxvc_daemon PUBLIC ctxvc_proxy ctxvc_service_modules ctxvc_storage)

target_compile_definitions(ctxvc_gateway PUBLIC CTXVC_VERSION="${PROJECT_VERSION}")
# GCC 12 reports these falsely for a std::optional inside a promise.
target_compile_options(ctxvc_gateway PUBLIC
                       "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")

add_executable(ctxvcd daemon/main.cc)
target_link_libraries(ctxvcd PRIVATE ctxvc_daemon)
if(NOT CTXVC_SANITIZE) # A sanitizer brings its own allocator.
  # A turn makes many small allocations. This is worth a sixth more commits a second than glibc's.
  find_library(JEMALLOC jemalloc REQUIRED)
  target_link_libraries(ctxvcd PRIVATE ${JEMALLOC})
  target_sources(ctxvcd PRIVATE daemon/jemalloc_zeroing.cc)
  target_link_options(ctxvcd PRIVATE -Wl,--wrap=calloc)
endif()
