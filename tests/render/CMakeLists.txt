ctxvc_test(render SOURCES attachments_test.cc call_test.cc checks.cc facts_test.cc history_test.cc
                          import_test.cc loop_test.cc property_test.cc recall_test.cc shapes_test.cc
                          why_test.cc window_test.cc
           LIBRARIES ctxvc_test_engine ctxvc_messages abseil)
add_dependencies(render_test ctxvc_vocabulary)
