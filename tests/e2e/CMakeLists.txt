# For every test that runs the built programs.
add_library(ctxvc_test_programs harness.cc process.cc store_files.cc)
target_link_libraries(ctxvc_test_programs PUBLIC ctxvc_test_support GTest::gmock PRIVATE lz4 zstd)
target_compile_definitions(ctxvc_test_programs PUBLIC
                           CTXVC_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_compile_options(ctxvc_test_programs PRIVATE -O0)
add_dependencies(ctxvc_test_programs ctxvc ctxvcd)

file(GLOB sources CONFIGURE_DEPENDS *_test.cc ../modules/*/e2e_test.cc)
ctxvc_test(e2e SOURCES ${sources} LIBRARIES ctxvc_test_programs ctxvc_prompt)
set_source_files_properties(examples_test.cc PROPERTIES
  COMPILE_DEFINITIONS CTXVC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The same on PostgreSQL, without the tests that search, damage or restore RocksDB's files, and
# those that start no daemon through `Served`.
set(on_files "*Erasing.*:Disk.*:Backups.*:Repairing.*")
set(unserved "Program.*:DefaultStore.*:Examples.*:Daemons.*")
add_test(NAME e2e_postgres COMMAND e2e_test --gtest_filter=-${on_files}:${unserved})
set_tests_properties(e2e_postgres PROPERTIES ENVIRONMENT CTXVC_TEST_POSTGRES=1)
