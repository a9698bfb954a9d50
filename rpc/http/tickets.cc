#include "rpc/http/tickets.h"

#include <algorithm>

#include "base/crypto.h"

namespace ctxvc::http {
namespace {

constexpr auto kLifetime = 10 * kj::MINUTES;
constexpr size_t kTicketsMax = 64;

}  // namespace

std::string Tickets::issue(std::string token) {
  if (entries_.size() == kTicketsMax) entries_.pop_front();
  std::string ticket = SecureRandom().draw<Digest>().hex();
  entries_.push_back({sha256({ticket}).hex(), std::move(token), timer_.now() + kLifetime});
  return ticket;
}

std::optional<std::string> Tickets::redeem(std::string_view ticket) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.expires_at <= timer_.now(); });
  const auto found = std::ranges::find(entries_, sha256({ticket}).hex(), &Entry::hash);
  if (found == entries_.end()) return std::nullopt;
  std::string token = std::move(found->token);
  entries_.erase(found);
  return token;
}

}  // namespace ctxvc::http
