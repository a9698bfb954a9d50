add_library(ctxvc_storage compaction.cc cursor.cc fault_listener.cc flush_jobs.cc log_files.cc
                          log_format.cc purge_fences.cc rocks_options.cc rocks_reader.cc
                          rocks_store.cc room.cc salvage.cc memory/memory_store.cc)
target_link_libraries(ctxvc_storage PUBLIC ctxvc_base PRIVATE abseil rocksdb_archive)

add_library(ctxvc_postgres postgres/connection.cc postgres/hints.cc postgres/pool.cc
                           postgres/postgres_store.cc postgres/reads.cc postgres/tables.cc
                           postgres/sessions.cc postgres/transaction.cc postgres/url.cc
                           postgres/vacuum.cc)
target_link_libraries(ctxvc_postgres PUBLIC ctxvc_base PRIVATE abseil PkgConfig::libpq Threads::Threads)
target_link_libraries(ctxvc_storage PUBLIC ctxvc_postgres)
