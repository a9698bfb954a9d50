ctxvc_test(storage SOURCES store_test.cc LIBRARIES ctxvc_storage)
ctxvc_test(postgres SOURCES postgres_test.cc LIBRARIES PkgConfig::libpq ctxvc_postgres)
