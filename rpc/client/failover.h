#pragma once

#include <deque>
#include <string>
#include <vector>

#include "rpc/client/connection.h"

namespace ctxvc {

// Presents several daemons of one store as a single daemon. `Client` states the contract.
class Failover {
 public:
  Failover(kj::AsyncIoContext& io, const std::vector<std::string>& paths);
  ~Failover() noexcept {}  // NOLINT(modernize-use-equals-default): KJ's members may throw.

  // A lone daemon is called directly, which spares a copy of each request and answer.
  wire::Store::Client& store() { return daemons_.size() == 1 ? daemons_.front().store() : relay_; }
  std::string address() const { return daemons_[current_].address(); }

 private:
  class Relay;
  class Call;

  std::deque<Connection> daemons_;
  size_t current_ = 0;
  wire::Store::Client relay_;
};

}  // namespace ctxvc
