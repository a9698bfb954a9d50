#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "engine/repository/repository.h"

// Tells a retry from a different write that reuses its request id, by comparing fingerprints. A
// request's record outlives erasures, so it must not confirm a guess at erased text. Each
// fingerprint is therefore salted, and its salt is destroyed when any text that it covers is
// erased.
namespace ctxvc {

// The parts of a request that its fingerprints cover.
struct RequestIdentity {
  std::span<const std::string_view> pieces;
  std::string_view message;  // The commit's message and metadata.
  std::string_view metadata;
};

// Returns the record of the earlier write if this request repeats one. Throws kInvalid if the id
// was used for a different request, or if an erasure has made that impossible to tell. If the
// earlier write's branch has been discarded and `branch` doesn't include the write, the request
// counts as new.
std::optional<RequestRecord> find_repeat(Repository& repository, const Transaction& transaction,
                                         std::string_view context, std::string_view request_id,
                                         RequestIdentity identity, std::string_view branch = {});

struct Performed {
  const Commit& commit;  // The commit that the write made, or else the one that its answer named.
  Serial branch{};
  // What the detectors cut out of the request's text before it was stored.
  std::span<const privacy::Detection> cut;
  // Whether every text in the request is stored in that commit, as a value or a name.
  bool is_all_in_commit = false;
};

// Adds the record to the context's batch, unless the id is empty.
void remember_request(Repository& repository, Transaction& transaction, std::string_view request_id,
                      RequestIdentity identity, const Performed& performed);

}  // namespace ctxvc
