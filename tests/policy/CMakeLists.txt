ctxvc_test(policy SOURCES condition_test.cc judge_test.cc parse_test.cc schema_test.cc
           LIBRARIES ctxvc_database ctxvc_storage)
target_compile_definitions(policy_test PRIVATE CTXVC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
