ctxvc_test(base SOURCES json_test.cc memory_budget_test.cc time_test.cc yaml_test.cc LIBRARIES ctxvc_yaml)
