ctxvc_test(recall SOURCES index_test.cc ranking_test.cc LIBRARIES ctxvc_test_engine)
