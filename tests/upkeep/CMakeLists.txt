file(GLOB sources CONFIGURE_DEPENDS *.cc)
ctxvc_test(upkeep SOURCES ${sources} LIBRARIES ctxvc_test_engine ctxvc_web)
