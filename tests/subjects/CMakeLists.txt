ctxvc_test(subjects SOURCES subjects_test.cc ../backup/fixture.cc LIBRARIES ctxvc_test_engine)
ctxvc_test(company SOURCES company_test.cc command_test.cc LIBRARIES ctxvc_test_engine ctxvc_test_programs)
