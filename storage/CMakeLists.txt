add_layer(ctxvc_postgres postgres)
target_link_libraries(ctxvc_postgres PUBLIC ctxvc_base PRIVATE abseil PkgConfig::libpq Threads::Threads)

add_layer(ctxvc_storage memory rocksdb)
target_link_libraries(ctxvc_storage PUBLIC ctxvc_base ctxvc_postgres PRIVATE abseil rocksdb_archive)
