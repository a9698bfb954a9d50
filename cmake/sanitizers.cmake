# The builds of `./dev sanitize` and `./dev fuzz`. Both need Clang.
set(CTXVC_SANITIZE "" CACHE STRING "address (with undefined behaviour and libFuzzer) or thread")

# These two are defined in every build, so that clang-tidy finds their flags.
add_library(ctxvc_sanitizer_options OBJECT EXCLUDE_FROM_ALL tests/fuzz/sanitizer_options.cc)
target_compile_definitions(ctxvc_sanitizer_options PRIVATE
                           CTXVC_REPORTS="${PROJECT_BINARY_DIR}/reports")
set(kj_lock _ZN2kj1_5Mutex4lockENS1_11ExclusivityENS_5MaybeINS_8QuantityIlNS0_15NanosecondLabelEEEEENS_18NoopSourceLocationE)
set(kj_unlock _ZN2kj1_5Mutex6unlockENS1_11ExclusivityEPNS1_6WaiterE)
add_library(ctxvc_tsan_locks OBJECT EXCLUDE_FROM_ALL tests/fuzz/kj_locks.cc
                                                  tests/fuzz/timed_locks.cc)
target_compile_definitions(ctxvc_tsan_locks PRIVATE CTXVC_KJ_LOCK="${kj_lock}"
                                                  CTXVC_KJ_UNLOCK="${kj_unlock}")

if(NOT CTXVC_SANITIZE)
  return()
endif()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/reports)
link_libraries($<BUILD_INTERFACE:$<TARGET_OBJECTS:ctxvc_sanitizer_options>>)

if(CTXVC_SANITIZE STREQUAL "address")
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  # An index past a string's or a view's end often stays inside an allocation, unseen by ASan.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(CTXVC_SANITIZE STREQUAL "thread")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread -Wl,--wrap=${kj_lock},--wrap=${kj_unlock})
  link_libraries($<BUILD_INTERFACE:$<TARGET_OBJECTS:ctxvc_tsan_locks>> -l:libkj.a)
else()
  message(FATAL_ERROR "CTXVC_SANITIZE is '${CTXVC_SANITIZE}'; give address or thread")
endif()

# Unoptimised code compiles fastest, and no faulty access is optimised out of it. NDEBUG stays,
# since KJ's headers must agree with its libraries.
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")
# The map keeps the build folder's path out of the objects, and so out of ccache's keys.
add_compile_options(-gline-tables-only -fdebug-prefix-map=${PROJECT_BINARY_DIR}=.)
