ctxvc_test(http
  SOURCES ../e2e/harness.cc ../e2e/process.cc ../e2e/store_files.cc peer.cc
          access_test.cc connection_test.cc operations_test.cc tls_test.cc
          moving_test.cc
  LIBRARIES ctxvc_schema kj_web lz4 zstd)
target_compile_definitions(http_test PRIVATE CTXVC_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(http_test ctxvc ctxvcd)
