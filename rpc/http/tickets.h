#pragma once

#include <kj/timer.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace ctxvc::http {

// Stand-ins for tokens, to put in links. A browser's history and a terminal keep what a link
// held, so a ticket works once, and for ten minutes. For the event loop's thread only.
class Tickets {
 public:
  explicit Tickets(kj::Timer& timer) : timer_(timer) {}

  std::string issue(std::string token);
  std::optional<std::string> redeem(std::string_view ticket);

 private:
  struct Entry {
    std::string hash;  // The ticket's hash, so that comparing it leaks nothing through timing.
    std::string token;
    kj::TimePoint expires_at;
  };

  kj::Timer& timer_;
  std::deque<Entry> entries_;  // Oldest first.
};

}  // namespace ctxvc::http
