find_package(GTest REQUIRED)

add_custom_target(tests)

# ctxvc_test(NAME SOURCES file... LIBRARIES target...) defines the program NAME_test.
function(ctxvc_test name)
  cmake_parse_arguments(test "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${test_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${test_LIBRARIES} ctxvc_test_support
                                             GTest::gmock GTest::gtest_main)
  # Tests spend their time in the libraries, and compile twice as fast unoptimised.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test)
  add_dependencies(tests ${name}_test)
endfunction()

add_subdirectory(support)
add_subdirectory(base)
add_subdirectory(storage)
add_subdirectory(engine)
add_subdirectory(debugging)
add_subdirectory(policy)
add_subdirectory(privacy)
add_subdirectory(tokens)
add_subdirectory(transcript)
add_subdirectory(render)
add_subdirectory(rpc)
add_subdirectory(cli)
add_subdirectory(e2e)
add_subdirectory(faults)
add_subdirectory(http)
add_subdirectory(operating)
add_subdirectory(mcp)
