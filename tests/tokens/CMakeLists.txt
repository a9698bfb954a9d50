ctxvc_test(tokens SOURCES oracle_test.cc tokenizer_test.cc LIBRARIES ctxvc_database ctxvc_storage)
# Where ./dev test installs npm's tiktoken.
target_compile_definitions(tokens_test PRIVATE
                           CTXVC_ORACLE="${PROJECT_BINARY_DIR}/oracle/node_modules/tiktoken")
# The linker would otherwise give the engine this program's unoptimised copies of inline functions.
target_compile_options(tokens_test PRIVATE -O1)
