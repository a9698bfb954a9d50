ctxvc_test(base SOURCES fair_share_test.cc json_test.cc memory_budget_test.cc time_test.cc
           yaml_test.cc LIBRARIES ctxvc_yaml)
