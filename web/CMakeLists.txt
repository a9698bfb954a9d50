pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.87)
add_library(ctxvc_web curl_client.cc)
target_link_libraries(ctxvc_web PUBLIC ctxvc_base PRIVATE PkgConfig::curl Threads::Threads)
