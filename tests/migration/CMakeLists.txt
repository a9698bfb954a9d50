ctxvc_test(migration
  SOURCES ../e2e/harness.cc ../e2e/process.cc ../e2e/store_files.cc command_test.cc migrate_test.cc
  LIBRARIES ctxvc_test_engine lz4 zstd)
target_compile_definitions(migration_test PRIVATE
                           CTXVC_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(migration_test ctxvc ctxvcd)
