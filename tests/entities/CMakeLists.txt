ctxvc_test(entities SOURCES finder_test.cc LIBRARIES ctxvc_text PkgConfig::re2)
