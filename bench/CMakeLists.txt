find_package(benchmark REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

add_executable(ctxvc_bench
  main.cc
  harness/agent.cc
  harness/corpus.cc
  harness/daemon.cc
  harness/floor.cc
  harness/mixed_load.cc
  harness/process.cc
  harness/prompts.cc
  harness/redis.cc
  harness/report.cc
  harness/synthetic.cc
  backup.cc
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
  throughput.cc
  turn.cc
  upkeep.cc
  window.cc)
target_link_libraries(ctxvc_bench PRIVATE ctxvc_client ctxvc_engine ctxvc_transcript ctxvc_test_support
                                          benchmark::benchmark PkgConfig::hiredis PkgConfig::libpq)
