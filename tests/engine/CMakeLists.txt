ctxvc_test(engine SOURCES corner_test.cc expiry_test.cc format_test.cc reading_test.cc storing_test.cc
           LIBRARIES ctxvc_test_engine)
ctxvc_test(history SOURCES model.cc model_test.cc shared_map_test.cc LIBRARIES ctxvc_test_engine)
ctxvc_test(rules SOURCES erasure_property_test.cc forgetting_property_test.cc forgetting_test.cc
           graph_test.cc guards_test.cc policy_test.cc
           rule_gaps_test.cc trust_test.cc
           LIBRARIES ctxvc_test_engine)
ctxvc_test(ledger SOURCES ledger_test.cc LIBRARIES ctxvc_test_engine)
ctxvc_test(wide SOURCES wide_state_test.cc LIBRARIES ctxvc_test_engine)
add_dependencies(wide_test ctxvc_vocabulary)
ctxvc_test(inheritance SOURCES inheritance_test.cc LIBRARIES ctxvc_test_engine)
ctxvc_test(retention SOURCES retention_test.cc LIBRARIES ctxvc_test_engine)
ctxvc_test(patch SOURCES patch_test.cc LIBRARIES ctxvc_test_engine)
ctxvc_test(peers SOURCES peers_test.cc LIBRARIES ctxvc_test_engine)
ctxvc_test(deep_history SOURCES deep_history_test.cc LIBRARIES ctxvc_test_engine)
