#include "rpc/http/page.h"

#include <algorithm>

#include "base/json_writer.h"
#include "rpc/http/page_files.h"

namespace ctxvc::http {
namespace {

// No Trusted Types policy is allowed, so no string can become markup or script.
constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

// The index is served only at the root, since its links are relative.
const PageFile* file_at(std::string_view path) {
  constexpr std::string_view kIndex = "/page/index.html";
  if (path == kIndex) return nullptr;
  const auto files = page_files();
  const auto found = std::ranges::find(files, path == "/" ? kIndex : path, &PageFile::path);
  return found == files.end() ? nullptr : &*found;
}

const char* type_of(std::string_view path) {
  if (path.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (path.ends_with(".css")) return "text/css; charset=utf-8";
  if (path.ends_with(".svg")) return "image/svg+xml";
  return "text/html; charset=utf-8";
}

}  // namespace

bool is_page(std::string_view path) {
  return path == "/" || (path.starts_with("/page/") && file_at(path) != nullptr);
}

kj::Promise<void> send_page(const Exchange& exchange) {
  const PageFile& file = *file_at(exchange.path);
  kj::HttpHeaders with = exchange.headers_for(type_of(file.path));
  with.add("Content-Security-Policy", kContentSecurityPolicy);
  with.add("Cross-Origin-Opener-Policy", "same-origin");
  with.add("Cross-Origin-Resource-Policy", "same-origin");
  // With `no-referrer`, browsers may send the page's own calls with `Origin: null`.
  with.add("Referrer-Policy", "same-origin");
  with.add("X-Frame-Options", "DENY");
  return exchange.send(200, with, std::string(file.content));
}

kj::Promise<void> sign_in(Tickets& tickets, const Exchange& exchange) {
  const std::optional<std::string> token = tickets.redeem(exchange.header("Ctxvc-Ticket"));
  if (!token) {
    return exchange.refuse(401, ErrorCode::kDenied,
                           "the link has been used or has expired; run `ctxvc ui` again");
  }
  return exchange.send_json(200, json::Object().add("token", *token).json());
}

}  // namespace ctxvc::http
