#pragma once

#include <span>
#include <string_view>

namespace ctxvc::http {

struct PageFile {
  std::string_view path;  // Such as "/page/main.js".
  std::string_view content;
};

// The files of inspector/. cmake/embed_page.cmake writes the definition.
std::span<const PageFile> page_files();

}  // namespace ctxvc::http
