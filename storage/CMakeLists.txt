add_library(ctxvc_storage cursor.cc fault_listener.cc flush_jobs.cc log_files.cc log_format.cc
                          purge_fences.cc rocks_options.cc rocks_store.cc room.cc salvage.cc)
target_link_libraries(ctxvc_storage PUBLIC ctxvc_base PRIVATE rocksdb_archive)
