ctxvc_test(privacy SOURCES copies_test.cc detectors_test.cc redactor_test.cc LIBRARIES ctxvc_database ctxvc_storage)
