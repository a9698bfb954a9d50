add_library(ctxvc_test_support files.cc modules.cc postgres.cc stand_in.cc)
set_source_files_properties(modules.cc PROPERTIES
  COMPILE_DEFINITIONS CTXVC_MODULES="${PROJECT_SOURCE_DIR}/engine/modules")
target_link_libraries(ctxvc_test_support PUBLIC ctxvc_base PRIVATE PkgConfig::libpq)

add_library(ctxvc_test_engine engine_fixture.cc)
target_link_libraries(ctxvc_test_engine PUBLIC ctxvc_database ctxvc_storage ctxvc_test_support GTest::gmock)
target_compile_options(ctxvc_test_engine PRIVATE -O0)
