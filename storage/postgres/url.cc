#include "storage/postgres/url.h"

#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <libpq-fe.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/error.h"

namespace ctxvc::storage::postgres {
namespace {

// Whether `host` is the folder of a Unix socket, or a loopback address.
bool is_local_host(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host.empty() || host.starts_with('/') || host == "localhost" || host == "::1";
}

}  // namespace

void check_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  bool is_sound = options != nullptr, has_host = false, is_local = true, has_tls_mode = false;
  for (const auto* option = options.get(); is_sound && option->keyword != nullptr; ++option) {
    if (option->val == nullptr) continue;
    const std::string_view name = option->keyword, value = option->val;
    // An unescaped delimiter in a password spills the rest of the password into another field,
    // which libpq's error messages would quote.
    if (name == "port") is_sound = value.find_first_not_of("0123456789,") == value.npos;
    if (name == "user") is_sound = value.find_first_of("?=") == value.npos;
    if (name == "host" || name == "dbname") is_sound = value.find_first_of("@=") == value.npos;
    if (name == "host" || name == "hostaddr" || name == "service") has_host |= !value.empty();
    if (name == "host" || name == "hostaddr") {
      const std::vector<std::string> hosts = absl::StrSplit(option->val, ',');
      is_local &= std::ranges::all_of(hosts, is_local_host);
    }
    if (name == "sslmode") has_tls_mode = !value.empty();
  }
  if (!is_sound || !has_host) {
    refuse(
        "the PostgreSQL URL {}; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any of "
        "@ / ? & % and space in the password percent-encoded",
        is_sound ? "names no host" : "can't be read");
  }
  // libpq's own default checks no certificate, and falls back to plain text.
  if (!is_local && !has_tls_mode) {
    refuse(
        "the PostgreSQL URL names another machine and no sslmode; add ?sslmode=verify-full, or "
        "?sslmode=disable if nobody can listen to that network");
  }
}

}  // namespace ctxvc::storage::postgres
