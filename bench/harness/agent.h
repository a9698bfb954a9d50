#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "bench/harness/corpus.h"
#include "bench/harness/timing.h"
#include "rpc/client/client.h"

namespace ctxvc::bench {

// Keeps threads in ctxvc as an agent does: it holds each one's messages, and with every commit
// asks only for what is new. A thread's context has the thread's name.
class Agent {
 public:
  explicit Agent(Client& client) : client_(client) {}

  // Stores the thread's first `count` messages, a commit each.
  void import(const Thread& thread, size_t count);
  // Commits the message and brings the held copy up to date. If the thread has earlier messages
  // that are not held, they are read first, untimed.
  Micros turn(const Turn& turn);
  // Reads the whole state at `rev`, which must be the thread's first `count` messages.
  Micros read(const Thread& thread, size_t count, const std::string& rev = "");
  // The ids of the thread's commits, oldest first.
  std::vector<std::string> commits(const Thread& thread);

 private:
  struct Held {
    std::string commit;
    uint64_t epoch = 0;
    std::vector<std::string> messages;

    void extend(wire::Snapshot::Reader state);
  };

  std::vector<Reply<wire::Snapshot>> show(const Thread& thread, const std::string& rev);

  Client& client_;
  std::unordered_map<std::string, Held> held_;
};

// Requests that are ready to send, for scenarios that keep several in flight.
capnp::Request<wire::CommitRequest, wire::Outcome<wire::Committed>> commit_request(
    wire::Store::Client& store, const Turn& turn);
capnp::Request<wire::ImportRequest, wire::Outcome<wire::Imported>> import_request(
    wire::Store::Client& store, const Thread& thread, size_t position, size_t count);
// One after another. Both arguments must outlive the promise.
kj::Promise<void> commit_each(wire::Store::Client& store, std::span<const Turn> turns);

}  // namespace ctxvc::bench
