#pragma once

#include <memory>

#include "rpc/daemon/config.h"
#include "rpc/daemon/descriptors.h"
#include "rpc/service/service.h"

namespace kj {
struct AsyncIoContext;
}

namespace ctxvc {

// The daemon's listeners, open while this lives: the Unix socket, which speaks both Cap'n Proto
// and HTTP, and those on TCP that the configuration asks for. Throws `Error` if one can't open,
// or would be unsafe.
class Network {
 public:
  Network(kj::AsyncIoContext& io, const Config& config, const Descriptors& bounds,
          const ServiceParts& parts, const Logger& logger);
  ~Network();

 private:
  class Listeners;
  std::unique_ptr<Listeners> listeners_;
};

}  // namespace ctxvc
