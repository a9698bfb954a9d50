#pragma once

#include "engine/repository/objects/ids.h"

namespace ctxvc {

// Identifies one saved state of a context. Whoever keeps something that was read from a context,
// such as a cache or an index, keeps this beside it, and compares it later.
struct SaveVersion {
  // Rises whenever a value is hidden, restored or erased. Callers see it.
  uint64_t epoch = 0;
  // Random, and new with each epoch. It tells apart two lives of one context id, as after a drop
  // and an unbundle, and it salts the fingerprints of requests.
  Salt epoch_salt;
  // How many saves have altered or removed rows other than the header and the refs.
  uint64_t rewrites = 0;

  // Only a shared store counts saves. A failover there can undo saves that a daemon has read, and
  // later saves then reuse their numbers. So a save also notes which run of the database server
  // took it. One save can precede the news of a new run, and a random number tells that one apart.
  uint64_t saves = 0;
  uint64_t server_run_id = 0;
  uint64_t nonce = 0;

  // Whether every commit and value that was read at `earlier` still reads the same.
  bool only_grew_since(const SaveVersion& earlier) const {
    const bool follows =
        saves > earlier.saves || (saves == earlier.saves && nonce == earlier.nonce);
    return follows && server_run_id == earlier.server_run_id && rewrites == earlier.rewrites &&
           epoch == earlier.epoch && epoch_salt == earlier.epoch_salt;
  }

  bool operator==(const SaveVersion&) const = default;
};

}  // namespace ctxvc
