#include "storage/postgres/url.h"

#include <libpq-fe.h>

#include <memory>

#include "base/error.h"

namespace ctxvc::storage::postgres {

void check_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  bool is_sound = options != nullptr, has_host = false;
  for (const auto* option = options.get(); is_sound && option->keyword != nullptr; ++option) {
    if (option->val == nullptr) continue;
    const std::string_view name = option->keyword, value = option->val;
    // A delimiter in a password spills the rest of it into a field that messages quote.
    if (name == "port") is_sound = value.find_first_not_of("0123456789,") == value.npos;
    if (name == "user") is_sound = value.find_first_of("?=") == value.npos;
    if (name == "host" || name == "dbname") is_sound = value.find_first_of("@=") == value.npos;
    if (name == "host" || name == "hostaddr" || name == "service") has_host |= !value.empty();
  }
  if (!is_sound || !has_host) {
    refuse(
        "the PostgreSQL URL {}; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any of "
        "@ / ? & % and space in the password percent-encoded",
        is_sound ? "names no host" : "can't be read");
  }
}

}  // namespace ctxvc::storage::postgres
