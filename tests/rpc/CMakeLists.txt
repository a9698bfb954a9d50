ctxvc_test(json_form SOURCES json_form_test.cc operations_test.cc LIBRARIES ctxvc_wire)
ctxvc_test(failover SOURCES failover_test.cc LIBRARIES ctxvc_client)
ctxvc_test(dispatcher SOURCES dispatcher_test.cc LIBRARIES ctxvc_service ctxvc_test_engine)
