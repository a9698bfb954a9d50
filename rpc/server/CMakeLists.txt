file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(main|jemalloc_zeroing)\\.cc$")
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js page/*.svg)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake)
add_custom_command(OUTPUT page_files.cc DEPENDS ${embed} ${page_files} VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" -DOUTPUT=page_files.cc
                           -DROOT=${CMAKE_CURRENT_SOURCE_DIR} -P ${embed})
add_library(ctxvc_server ${sources} page_files.cc)
target_link_libraries(ctxvc_server PUBLIC ctxvc_engine ctxvc_wire
                      PRIVATE ctxvc_web ctxvc_yaml kj_web spdlog::spdlog)
# GCC 12 reports these falsely for a std::optional inside a promise.
target_compile_options(ctxvc_server PRIVATE
                       "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
target_compile_definitions(ctxvc_server PUBLIC CTXVC_VERSION="${PROJECT_VERSION}")

add_executable(ctxvcd main.cc)
target_link_libraries(ctxvcd PRIVATE ctxvc_server)
if(NOT CTXVC_SANITIZE) # A sanitizer brings its own allocator.
  # A turn makes many small allocations. This is worth a sixth more commits a second than glibc's.
  find_library(JEMALLOC jemalloc REQUIRED)
  target_link_libraries(ctxvcd PRIVATE ${JEMALLOC})
  target_sources(ctxvcd PRIVATE jemalloc_zeroing.cc)
  target_link_options(ctxvcd PRIVATE -Wl,--wrap=calloc)
endif()
