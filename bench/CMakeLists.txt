find_package(benchmark REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

add_library(ctxvc_harness
  harness/agent.cc
  harness/corpus.cc
  harness/daemon.cc
  harness/floor.cc
  harness/mixed_load.cc
  harness/process.cc
  harness/prompts.cc
  harness/redis.cc
  harness/report.cc
  harness/synthetic.cc)
target_link_libraries(ctxvc_harness PUBLIC ctxvc_client ctxvc_database ctxvc_storage ctxvc_messages ctxvc_test_support
                                           benchmark::benchmark PkgConfig::hiredis PkgConfig::libpq)

add_executable(ctxvc_bench
  main.cc
  attachment.cc
  backup.cc
  bill.cc
  branch.cc
  cli.cc
  footprint.cc
  micro.cc
  postgres.cc
  read.cc
  render.cc
  rules.cc
  search.cc
  soak.cc
  subjects.cc
  throughput.cc
  turn.cc
  upkeep.cc
  window.cc)
target_link_libraries(ctxvc_bench PRIVATE ctxvc_harness)

add_library(ctxvc_slow_sync MODULE harness/slow_sync.cc)
add_dependencies(ctxvc_bench ctxvc_slow_sync)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS
                            CTXVC_SLOW_SYNC="$<TARGET_FILE:ctxvc_slow_sync>")

pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
file(GLOB scale_sources CONFIGURE_DEPENDS scale/*.cc)
add_executable(ctxvc_scale ${scale_sources})
target_link_libraries(ctxvc_scale PRIVATE ctxvc_harness ctxvc_daemon PkgConfig::curl)
# Its own work is not what it times.
target_compile_options(ctxvc_scale PRIVATE -O0)
