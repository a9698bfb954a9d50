ctxvc_test(health
  SOURCES ../e2e/harness.cc ../e2e/process.cc ../http/peer.cc
          alerts_test.cc daemon_test.cc digest_test.cc figures_test.cc
  LIBRARIES ctxvc_client ctxvc_test_engine ctxvc_web)
target_compile_definitions(health_test PRIVATE CTXVC_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(health_test ctxvc ctxvcd)

find_program(PROMTOOL promtool)
if(PROMTOOL)
  add_test(NAME alert_rules COMMAND ${PROMTOOL} test rules ${CMAKE_CURRENT_SOURCE_DIR}/rules_test.yaml)
endif()
