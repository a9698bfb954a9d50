file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(ctxvc_engine ${sources})
target_link_libraries(ctxvc_engine PUBLIC ctxvc_storage Threads::Threads
                      PRIVATE ctxvc_yaml OpenSSL::Crypto PkgConfig::re2 PkgConfig::pcre2 abseil
                              PkgConfig::icu zstd)
add_dependencies(ctxvc_engine ctxvc_vocabulary)
set_source_files_properties(tokens/vocabulary.cc PROPERTIES
                            COMPILE_DEFINITIONS CTXVC_VOCABULARY_SHA256="${vocabulary_sha256}")
