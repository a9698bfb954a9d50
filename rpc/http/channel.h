#pragma once

#include <kj/compat/http.h>
#include <kj/timer.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/memory_budget.h"

namespace ctxvc::http {

// Why a request is rejected before it reaches an operation.
struct Refusal {
  unsigned status;
  ErrorCode code;
  std::string message;
};

Refusal overloaded();

// What all connections of a server share.
struct Commons {
  kj::Timer& timer;
  // The time-out for a request's head, and for each mebibyte of a body or an answer.
  kj::Duration patience;
  MemoryBudget& budget;  // For bodies and answers.
  kj::HttpHeaderTable table;
};

// The requests and answers of one HTTP/1 connection, one at a time.
//
// KJ parses and prints the headers, but this class does the framing. KJ's server lets lengths
// overflow, ignores `Connection: close` and HTTP/1.0, and has no limit on a body's size or time.
//
// A rejected promise ends the connection. If the peer should be told why, `refusal` has the reason.
class Channel {
 public:
  Channel(Commons& commons, kj::Own<kj::AsyncIoStream> stream);

  // Releases the previous request, and reads the request line and headers of the next.
  kj::Promise<void> read_head();
  kj::HttpMethod method() const { return method_; }
  // The parts of the request's target, still percent-encoded.
  std::string_view path() const { return path_; }
  std::string_view query() const { return query_; }
  // The host and port that the request is for: those in its target if that is a whole URL, and
  // otherwise its `Host`. Empty if it names none.
  std::string_view host() const { return host_; }
  // Looks up a header, ignoring the name's letter case. Empty if the request has none.
  std::string_view header(std::string_view name) const;
  void for_each_header(
      const std::function<void(std::string_view name, std::string_view value)>& visit) const;

  kj::Promise<void> read_body(std::string& body);
  const std::optional<Refusal>& refusal() const { return refusal_; }

  const kj::HttpHeaderTable& table() const { return commons_.table; }
  kj::Promise<void> send(unsigned status, const kj::HttpHeaders& with, std::string content);
  // Starts an answer of unknown length. An empty part ends it.
  kj::Promise<void> start_stream(const kj::HttpHeaders& with);
  kj::Promise<void> send_part(std::string text);

  void close_after_answer() { keeps_alive_ = false; }
  // Whether another request can follow, which it can't if this one's body was left unread.
  bool is_reusable() const { return keeps_alive_ && is_read_; }
  // Resolves when the peer closes. What it sends meanwhile is kept for the next request.
  kj::Promise<void> when_closed();
  // Closes gracefully, by draining the input first. Closing with bytes unread would reset the
  // connection, and the peer could miss its answer.
  kj::Promise<void> close();

 private:
  kj::Promise<void> refuse(Refusal refusal);
  void renew_deadline() { deadline_ = commons_.timer.now() + commons_.patience; }
  kj::Promise<void> pace();
  kj::Promise<void> discard_input();
  kj::Promise<void> in_time(kj::Promise<void> reading);
  kj::Promise<void> read_more();
  kj::Promise<void> rest_of_head(size_t searched);
  kj::Promise<void> parse_head();
  kj::Promise<void> parse_target(std::string_view target);
  kj::Promise<std::string> read_line();
  kj::Promise<void> read_chunks(std::string& body);
  kj::Promise<void> read_trailer(size_t lines);
  kj::Promise<void> read_bytes(std::string& body, size_t count);
  kj::Promise<void> write(std::string text);
  kj::Promise<void> write_rest(std::string_view text);

  Commons& commons_;
  kj::Own<kj::AsyncIoStream> stream_;
  std::string unread_;
  bool is_new_ = true;
  kj::TimePoint deadline_ = commons_.timer.now();
  kj::TimePoint last_step_ = commons_.timer.now();
  size_t steps_in_a_row_ = 0;
  size_t dropped_bytes_ = 0;
  std::optional<Refusal> refusal_;

  // The current request. The headers and the parts of the target point into `head_`.
  std::string head_;
  kj::HttpHeaders headers_;
  kj::HttpMethod method_ = kj::HttpMethod::POST;
  std::string_view host_;
  std::string_view path_;
  std::string_view query_;
  MemoryCharge body_charge_{commons_.budget};
  bool is_http_1_0_ = false;
  bool keeps_alive_ = false;
  bool is_read_ = false;
};

}  // namespace ctxvc::http
