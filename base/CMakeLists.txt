add_library(ctxvc_base check.cc fair_share.cc json.cc json_fields.cc json_view.cc media.cc
  memory_budget.cc paths.cc text.cc time.cc)
target_link_libraries(ctxvc_base PUBLIC fmt::fmt PRIVATE abseil)

# These stand apart so that the command, which starts once for each call, doesn't load their
# libraries.
add_library(ctxvc_crypto crypto.cc signature.cc)
target_link_libraries(ctxvc_crypto PUBLIC ctxvc_base PRIVATE abseil OpenSSL::Crypto)

add_library(ctxvc_yaml yaml.cc)
target_link_libraries(ctxvc_yaml PUBLIC ctxvc_base PRIVATE abseil yaml-cpp)

pkg_check_modules(webp REQUIRED IMPORTED_TARGET libwebp)
add_library(ctxvc_media media_headers.cc)
target_link_libraries(ctxvc_media PUBLIC ctxvc_base PRIVATE PkgConfig::webp)

add_layer(ctxvc_http_client http_client)
target_link_libraries(ctxvc_http_client PUBLIC ctxvc_base PRIVATE PkgConfig::curl Threads::Threads)
