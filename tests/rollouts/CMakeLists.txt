ctxvc_test(rollouts SOURCES breaker_test.cc canary_test.cc LIBRARIES ctxvc_test_engine)
add_dependencies(rollouts_test ctxvc_vocabulary)
