add_library(ctxvc_client client.cc connection.cc failover.cc)
target_link_libraries(ctxvc_client PUBLIC ctxvc_wire)
