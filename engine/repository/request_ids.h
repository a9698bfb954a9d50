#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "engine/repository/repository.h"

// Tells a retry from another write that has the same request id. The record of a write has salted
// fingerprints of it, and each salt goes when anything that it could confirm a guess at is erased.
namespace ctxvc {

// The pieces of a request that tell it from any other.
struct RequestIdentity {
  std::span<const std::string_view> pieces;
  std::string_view message;  // Of the commit, as is the next.
  std::string_view metadata;
};

// The record of this same request, if it was seen before. Throws kInvalid if the id was used for
// another, or if an erasure has left no way to tell. A write that was discarded with its branch has
// not happened as far as `branch` goes.
std::optional<RequestRecord> find_repeat(Repository& repository, const Transaction& transaction,
                                         std::string_view context, std::string_view request_id,
                                         RequestIdentity identity, std::string_view branch = {});

struct Performed {
  const Commit& commit;  // The one that it made, or else the one that it answered with.
  Serial branch{};
  std::span<const privacy::Detection> cut;  // What detectors took out of its text on arrival.
  bool is_all_in_commit = false;  // Each text of the request is a value or a name of that commit.
};

// Adds the record to the context's batch, unless the id is empty.
void remember_request(Repository& repository, Transaction& transaction, std::string_view request_id,
                      RequestIdentity identity, const Performed& performed);

}  // namespace ctxvc
