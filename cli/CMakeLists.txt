# The parts that know nothing of the protocol.
add_library(ctxvc_cli arguments.cc chat.cc checkout_folder.cc command.cc completion.cc console.cc
                      graph.cc help.cc line_diff.cc manual.cc page.cc progress.cc reply_check.cc
                      system.cc)
target_link_libraries(ctxvc_cli PUBLIC ctxvc_messages PRIVATE capnp_rpc ctxvc_json_schema)

# It is apart, so that a change to the rest doesn't compile the validator's templates again.
add_library(ctxvc_json_schema json_schema.cc)
target_link_libraries(ctxvc_json_schema PUBLIC ctxvc_base)
target_compile_definitions(ctxvc_json_schema PRIVATE VALIJSON_USE_EXCEPTIONS=1)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cc)
add_executable(ctxvc call.cc daemon.cc output_file.cc print.cc print_certificate.cc print_rules.cc
                     remote.cc static_fmt.cc ${commands})
target_link_libraries(ctxvc PRIVATE ctxvc_cli ctxvc_client)
target_compile_definitions(ctxvc PRIVATE CTXVC_VERSION="${PROJECT_VERSION}")

if(NOT CTXVC_SANITIZE)
  # Loading the shared C++ runtime takes longer than a call to the daemon.
  target_link_options(ctxvc PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
  # A tenth of a call goes into reading the table of relocations, unless it is packed. Some linkers
  # take this option and make a program that won't load.
  include(CheckSourceRuns)
  set(CMAKE_REQUIRED_LINK_OPTIONS -Wl,-z,pack-relative-relocs)
  check_source_runs(CXX "#include <cstdio>\nint main() { return std::puts(\"\") < 0; }" packs_relocations)
  if(packs_relocations)
    target_link_options(ctxvc PRIVATE ${CMAKE_REQUIRED_LINK_OPTIONS})
  endif()
endif()
