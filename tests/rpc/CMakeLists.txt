ctxvc_test(json_form SOURCES json_form_test.cc operations_test.cc LIBRARIES ctxvc_wire)
ctxvc_test(failover SOURCES failover_test.cc LIBRARIES ctxvc_client)
