add_library(ctxvc_test_peer peer.cc)
target_link_libraries(ctxvc_test_peer PUBLIC ctxvc_test_programs)
target_compile_options(ctxvc_test_peer PRIVATE -O0)

ctxvc_test(http
  SOURCES access_test.cc connection_test.cc moving_test.cc operations_test.cc tls_test.cc
  LIBRARIES ctxvc_test_peer ctxvc_schema kj_web)
