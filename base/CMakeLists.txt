add_library(ctxvc_base check.cc json.cc json_view.cc paths.cc text.cc time.cc)
target_link_libraries(ctxvc_base PUBLIC fmt::fmt PRIVATE abseil)

add_library(ctxvc_yaml yaml.cc)
target_link_libraries(ctxvc_yaml PUBLIC ctxvc_base PRIVATE abseil yaml-cpp)
