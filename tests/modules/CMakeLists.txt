ctxvc_test(jobs SOURCES runner_test.cc LIBRARIES ctxvc_test_engine)

# A program for each module's folder. Its e2e_test.cc is part of the end-to-end tests instead.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true *)
foreach(folder IN LISTS folders)
  if(IS_DIRECTORY ${folder})
    cmake_path(GET folder FILENAME name)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    list(FILTER sources EXCLUDE REGEX "/e2e_test\\.cc$")
    ctxvc_test(${name} SOURCES ${sources} LIBRARIES ctxvc_test_engine ctxvc_test_peer ctxvc_client)
  endif()
endforeach()

find_program(PROMTOOL promtool)
if(PROMTOOL AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/health)
  add_test(NAME alert_rules COMMAND ${PROMTOOL} test rules ${CMAKE_CURRENT_SOURCE_DIR}/health/rules_test.yaml)
endif()
