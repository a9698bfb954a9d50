# Writes OUTPUT, which defines `page_files()` to hold FILES under their paths from ROOT.
set(entries "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path ${ROOT} ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND entries "      {\"/page/${path}\", \"${bytes}\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"rpc/http/page_files.h\"

std::span<const ctxvc::http::PageFile> ctxvc::http::page_files() {
  using namespace std::string_view_literals;
  static constexpr PageFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
