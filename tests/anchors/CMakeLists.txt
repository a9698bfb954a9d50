ctxvc_test(anchors SOURCES finder_test.cc jobs_test.cc LIBRARIES ctxvc_test_engine ctxvc_web)
