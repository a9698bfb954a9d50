ctxvc_test(recall SOURCES embeddings_test.cc find_facts_test.cc index_test.cc ranking_test.cc
           LIBRARIES ctxvc_test_engine)
