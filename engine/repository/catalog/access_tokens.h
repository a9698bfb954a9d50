#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/fair_share.h"
#include "engine/repository/objects/fact.h"
#include "storage/fwd.h"

namespace ctxvc {

inline constexpr std::string_view kTokenPrefix = "ctxvc_";

// What a caller may do. rpc/gateway/access.h applies it.
struct Grant {
  std::string id;
  std::string name;
  std::string prefix;
  bool read_only = false;
  Authority authority = Authority::kUser;
  bool no_main = false;
  Time expires_at = kNever;
  bool no_proxy = false;
};

// Without a grant, the caller is the operator.
inline CallerId caller_of(const std::optional<Grant>& grant) { return {grant ? grant->id : ""}; }

// The store's access tokens, of which only hashes are stored. Nothing is cached, so a revocation
// takes effect from the next request. Thread-safe.
class AccessTokens {
 public:
  AccessTokens(storage::Store& store, Random& random) : store_(store), random_(random) {}

  // Fills in the grant's id, and its name if it has none. Returns the token.
  std::string create(Grant& grant) const;
  // Empty if the token is unknown, revoked or expired.
  std::optional<Grant> find(std::string_view token, Time now) const;
  // All grants, including expired ones.
  std::vector<Grant> list() const;
  // Removes the token, and returns its grant. Throws kNotFound if no token has this id.
  Grant revoke(std::string_view id) const;

 private:
  storage::Store& store_;
  Random& random_;
};

}  // namespace ctxvc
