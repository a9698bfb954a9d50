#pragma once

#include "rpc/daemon/config.h"

namespace rocksdb {
class Env;
}

namespace ctxvc {

// Builds the daemon's parts and serves until SIGTERM, SIGINT or a `stop` call. Call it before
// any thread is started. Throws `Error` if it can't start. `disk` is for tests that make
// the disk fail.
void run_daemon(const Config& config, rocksdb::Env* disk = nullptr);

}  // namespace ctxvc
