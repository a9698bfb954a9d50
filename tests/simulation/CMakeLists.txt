ctxvc_test(simulation SOURCES ../engine/model.cc cluster.cc simulation_test.cc
           LIBRARIES ctxvc_test_engine PkgConfig::re2)
target_compile_definitions(simulation_test PRIVATE CTXVC_SANITIZED=$<BOOL:${CTXVC_SANITIZE}>)
