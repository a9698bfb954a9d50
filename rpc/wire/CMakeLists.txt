add_library(ctxvc_wire from_json.cc operations.cc slot.cc socket.cc stream.cc struct_form.cc
            to_json.cc)
target_link_libraries(ctxvc_wire PUBLIC ctxvc_base ctxvc_schema)
