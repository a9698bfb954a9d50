ctxvc_test(bundle SOURCES damage_test.cc erasures_test.cc interruption_test.cc moving_test.cc
           property_test.cc sites.cc
           LIBRARIES ctxvc_test_engine)
