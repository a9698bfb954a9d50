ctxvc_test(e2e
  SOURCES harness.cc process.cc
          branch_test.cc command_test.cc expiry_test.cc import_test.cc program_test.cc
          debugging_test.cc prompts_test.cc storing_test.cc
          erasure_test.cc repair_test.cc retention_test.cc rules_test.cc store_files.cc
  LIBRARIES lz4 zstd)
target_sources(e2e_test PRIVATE addresses_test.cc)
target_sources(e2e_test PRIVATE backup_test.cc)
target_sources(e2e_test PRIVATE compaction_test.cc)
target_sources(e2e_test PRIVATE daemons_test.cc)
target_sources(e2e_test PRIVATE sources_test.cc)
target_sources(e2e_test PRIVATE rollouts_test.cc)
target_sources(e2e_test PRIVATE examples_test.cc)
set_source_files_properties(examples_test.cc PROPERTIES
  COMPILE_DEFINITIONS CTXVC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(e2e_test PRIVATE CTXVC_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(e2e_test ctxvc ctxvcd)

# The same on PostgreSQL, without the tests that search, damage or restore RocksDB's files, and
# those that start no daemon through `Served`.
set(on_files "*Erasing.*:Disk.*:Backups.*:Repairing.*")
set(unserved "Program.*:DefaultStore.*:Examples.*:Daemons.*")
add_test(NAME e2e_postgres COMMAND e2e_test --gtest_filter=-${on_files}:${unserved})
set_tests_properties(e2e_postgres PROPERTIES ENVIRONMENT CTXVC_TEST_POSTGRES=1)
