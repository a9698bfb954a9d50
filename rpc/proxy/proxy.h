#pragma once

#include <map>

#include "base/crypto.h"
#include "rpc/http/exchange.h"
#include "rpc/proxy/upstream.h"

// The proxy, which docs/proxy.md describes. It stores through the operations `call/begin` and
// `call/end`, as any client could, so a token's scope applies in the one place where it always
// does.
namespace ctxvc::proxy {

// The contexts of calls that named none and failed. An SDK's retry of a conversation's first call
// has no reply by which to find its context, and would start another.
class FailedCalls {
 public:
  explicit FailedCalls(kj::Timer& timer) : timer_(timer) {}

  bool empty() const { return by_request_.empty(); }
  void add(const Digest& request, std::string context);
  // Empty unless such a call has failed lately.
  std::string take(const Digest& request);

 private:
  kj::Timer& timer_;
  std::multimap<Digest, std::pair<std::string, kj::TimePoint>> by_request_;
};

// What all calls share. Use it only on the event loop's thread.
struct Proxy {
  const Providers& providers;
  gateway::Gateway& gateway;
  MemoryBudget& budget;
  Upstream& upstream;
  FailedCalls failed;
};

// Answers a request to /proxy/. Both must outlive the promise, which rejects if the connection must
// be broken off.
kj::Promise<void> serve(Proxy& proxy, http::Exchange& exchange);

}  // namespace ctxvc::proxy
