add_library(ctxvc_transcript claude_code.cc delivery.cc reader.cc sharegpt.cc splitter.cc)
target_link_libraries(ctxvc_transcript PUBLIC ctxvc_base)
