add_library(ctxvc_fuzz_targets ../render/checks.cc backup.cc bundle.cc documents.cc engine_target.cc
                               history.cc served.cc target.cc text.cc)
target_link_libraries(ctxvc_fuzz_targets PUBLIC ctxvc_test_engine
                      PRIVATE ctxvc_daemon ctxvc_messages ctxvc_http_client ctxvc_yaml)
target_compile_options(ctxvc_fuzz_targets PRIVATE -O0)

ctxvc_test(fuzz SOURCES replay_test.cc LIBRARIES ctxvc_fuzz_targets)
target_compile_definitions(fuzz_test PRIVATE CTXVC_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")

# Defined in every build, so that clang-tidy finds its flags.
add_library(ctxvc_fuzz_entry OBJECT fuzzer.cc)
target_link_libraries(ctxvc_fuzz_entry PUBLIC ctxvc_fuzz_targets)

if(CTXVC_SANITIZE STREQUAL "address")
  add_executable(ctxvc_fuzz)
  target_link_libraries(ctxvc_fuzz PRIVATE ctxvc_fuzz_entry)
  target_link_options(ctxvc_fuzz PRIVATE -fsanitize=fuzzer)
endif()
