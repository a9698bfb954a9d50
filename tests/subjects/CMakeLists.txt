ctxvc_test(subjects SOURCES forget_test.cc job_test.cc labels_test.cc restore_test.cc
           subgraphs_test.cc ../backup/fixture.cc LIBRARIES ctxvc_test_engine)
ctxvc_test(company SOURCES company_test.cc command_test.cc LIBRARIES ctxvc_test_engine ctxvc_test_programs)
