#pragma once

#include <cstdint>

namespace ctxvc::storage {

// A store that can lose writes which it has shown to readers, as a database may in a failover.
class Rewindable {
 public:
  // Tells which run of the server the newest connection has met. Writes are lost only between
  // runs. It asks the server nothing, so it is current only after a read or a write.
  virtual uint32_t life() const = 0;

 protected:
  ~Rewindable() = default;
};

}  // namespace ctxvc::storage
