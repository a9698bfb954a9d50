add_library(ctxvc_test_support files.cc postgres.cc stand_in.cc)
target_link_libraries(ctxvc_test_support PUBLIC ctxvc_base PRIVATE PkgConfig::libpq)

add_library(ctxvc_test_engine engine_fixture.cc)
target_link_libraries(ctxvc_test_engine PUBLIC ctxvc_database ctxvc_storage ctxvc_test_support GTest::gmock)
target_compile_options(ctxvc_test_engine PRIVATE -O0)
