# Preloaded into the daemon, to move its wall clock and nobody else's.
add_library(ctxvc_clock_shift MODULE clock_shift.cc)
if(CTXVC_SANITIZE) # A sanitizer's own code reads the clock too, and must not be entered again.
  set_target_properties(ctxvc_clock_shift PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS ""
                                                     LINK_LIBRARIES "")
endif()

ctxvc_test(operating
  SOURCES clock_test.cc figures_test.cc limits_test.cc monitoring_test.cc pressure_test.cc
          start_test.cc
  LIBRARIES ctxvc_test_peer ctxvc_client ctxvc_test_engine ctxvc_daemon)
set_source_files_properties(clock_test.cc PROPERTIES COMPILE_DEFINITIONS
                            CTXVC_CLOCK_SHIFT="$<TARGET_FILE:ctxvc_clock_shift>")
add_dependencies(operating_test ctxvcd_on_faulty_disk ctxvc_clock_shift)
