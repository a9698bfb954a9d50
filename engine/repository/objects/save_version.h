#pragma once

#include "engine/repository/objects/ids.h"

namespace ctxvc {

// Identifies one saved state of a context. A cache or an index keeps the version beside what it
// read from the context, and compares it later to see whether that is still valid.
struct SaveVersion {
  // Rises whenever a value is hidden, restored or erased. Callers see it.
  uint64_t epoch = 0;
  // Random, and new with each epoch. It tells apart two contexts that have had the same id, as when
  // one is dropped and then unbundled again. It also salts the fingerprints of requests.
  Salt epoch_salt;
  // How many saves have altered or removed rows other than the header and the refs.
  uint64_t rewrite_count = 0;

  // These are used only on a shared store. A failover there can undo saves that a daemon has read,
  // and later saves then reuse their numbers. So each save also records the store's
  // `server_run_id`. One save can be made before the daemon learns of the new run id, and the
  // random `nonce` tells that save from the undone one with the same number.
  uint64_t saves = 0;
  uint64_t server_run_id = 0;
  uint64_t nonce = 0;

  // Whether every commit and value that was read at `earlier` still reads the same.
  bool only_grew_since(const SaveVersion& earlier) const {
    const bool follows =
        saves > earlier.saves || (saves == earlier.saves && nonce == earlier.nonce);
    return follows && server_run_id == earlier.server_run_id &&
           rewrite_count == earlier.rewrite_count && epoch == earlier.epoch &&
           epoch_salt == earlier.epoch_salt;
  }

  bool operator==(const SaveVersion&) const = default;
};

}  // namespace ctxvc
