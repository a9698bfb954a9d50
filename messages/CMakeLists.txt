add_layer(ctxvc_messages .)
target_link_libraries(ctxvc_messages PUBLIC ctxvc_base PRIVATE abseil decompression)
