file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(ctxvc_server ${sources})
target_link_libraries(ctxvc_server PUBLIC ctxvc_engine ctxvc_wire
                      PRIVATE ctxvc_web ctxvc_yaml kj_web spdlog::spdlog)
# GCC 12 reports this falsely for a std::optional inside a promise.
set_source_files_properties(dispatcher.cc PROPERTIES COMPILE_OPTIONS -Wno-uninitialized)
target_compile_definitions(ctxvc_server PUBLIC CTXVC_VERSION="${PROJECT_VERSION}")

add_executable(ctxvcd main.cc)
target_link_libraries(ctxvcd PRIVATE ctxvc_server)
if(NOT CTXVC_SANITIZE) # A sanitizer brings its own allocator.
  # A turn makes many small allocations. This is worth a sixth more commits a second than glibc's.
  find_library(JEMALLOC jemalloc REQUIRED)
  target_link_libraries(ctxvcd PRIVATE ${JEMALLOC})
endif()
