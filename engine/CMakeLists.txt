add_layer(ctxvc_text text)
target_link_libraries(ctxvc_text PUBLIC ctxvc_crypto Threads::Threads
                      PRIVATE abseil PkgConfig::re2 PkgConfig::pcre2 PkgConfig::icu stemmer
                              PkgConfig::highway)
add_dependencies(ctxvc_text ctxvc_vocabulary)
target_compile_definitions(ctxvc_text PRIVATE CTXVC_VOCABULARY_SHA256="${vocabulary_sha256}")

add_layer(ctxvc_repository repository)
target_link_libraries(ctxvc_repository PUBLIC ctxvc_text ctxvc_messages ctxvc_media
                      PRIVATE ctxvc_storage abseil zstd)

add_layer(ctxvc_context context)
target_link_libraries(ctxvc_context PUBLIC ctxvc_repository ctxvc_yaml)

add_layer(ctxvc_prompt prompt)
target_link_libraries(ctxvc_prompt PUBLIC ctxvc_context PRIVATE abseil PkgConfig::highway)

# What all modules may use.
file(GLOB sources CONFIGURE_DEPENDS modules/*.cc)
add_library(ctxvc_module_base ${sources})
target_link_libraries(ctxvc_module_base PUBLIC ctxvc_prompt ctxvc_http_client)

add_modules(ctxvc_modules FOLDER modules TEMPLATE modules/all_modules.cc.in LIBRARIES ctxvc_module_base
            DECLARATION "std::unique_ptr<Module> make_module(const ModuleSetup&)"
            CALL "modules.push_back(NAME::make_module(setup))")

add_layer(ctxvc_database database)
target_link_libraries(ctxvc_database PUBLIC ctxvc_modules ctxvc_module_base PRIVATE abseil)
