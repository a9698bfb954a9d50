ctxvc_test(render SOURCES checks.cc facts_test.cc history_test.cc property_test.cc shapes_test.cc
                          why_test.cc window_test.cc
           LIBRARIES ctxvc_test_engine ctxvc_messages)
add_dependencies(render_test ctxvc_vocabulary)
