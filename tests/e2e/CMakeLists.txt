file(GLOB sources CONFIGURE_DEPENDS *.cc)
ctxvc_test(e2e SOURCES ${sources} LIBRARIES lz4 zstd)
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
