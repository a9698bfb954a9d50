file(GLOB_RECURSE files CONFIGURE_DEPENDS *.html *.css *.js *.svg)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake)
add_custom_command(OUTPUT page_files.cc DEPENDS ${embed} ${files} VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=page_files.cc
                           -DROOT=${CMAKE_CURRENT_SOURCE_DIR} -P ${embed})
add_library(ctxvc_inspector page_files.cc)
