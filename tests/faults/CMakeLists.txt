add_library(ctxvc_faulty_disk faulty_disk.cc)
target_link_libraries(ctxvc_faulty_disk PUBLIC ctxvc_storage ctxvc_test_support PRIVATE rocksdb_archive)

add_executable(ctxvcd_on_faulty_disk faulty_daemon.cc)
target_link_libraries(ctxvcd_on_faulty_disk PRIVATE ctxvc_daemon ctxvc_faulty_disk)

add_library(ctxvc_rounds agent.cc rounds.cc)
target_link_libraries(ctxvc_rounds PUBLIC ctxvc_client ctxvc_test_programs)
add_dependencies(ctxvc_rounds ctxvcd_on_faulty_disk)

add_executable(ctxvc_faults long_run.cc)
target_link_libraries(ctxvc_faults PRIVATE ctxvc_rounds)

foreach(target ctxvc_faulty_disk ctxvc_rounds)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

ctxvc_test(crash SOURCES crash_test.cc LIBRARIES ctxvc_rounds)
add_dependencies(crash_test ctxvc_faults)
ctxvc_test(disk SOURCES damage_test.cc full_disk_test.cc repair_test.cc
           LIBRARIES ctxvc_faulty_disk ctxvc_test_engine)
ctxvc_test(database_failover SOURCES database_failover_test.cc
           LIBRARIES ctxvc_rounds)
