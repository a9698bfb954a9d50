#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rpc/gateway/gateway.h"
#include "rpc/http/channel.h"

namespace ctxvc::http {

// One HTTP request, and the means to answer it. By the time it is routed, it has passed the
// listener's checks and has its whole body.
struct Exchange {
  Channel& channel;
  kj::HttpMethod method;
  std::string_view path;
  std::string_view query;
  std::optional<Grant> grant;  // Empty for the operator.
  std::string token;
  std::string body;

  // Looks up a header, ignoring the name's letter case. Empty if the request has none.
  std::string_view header(std::string_view name) const { return channel.header(name); }
  TraceId trace() const { return TraceId::from_traceparent(header("traceparent")); }

  // Headers for an answer of this type, which may be null, with those that every answer carries.
  kj::HttpHeaders headers_for(kj::StringPtr content_type) const;
  kj::Promise<void> send(unsigned status, const kj::HttpHeaders& with, std::string content) const;
  kj::Promise<void> send_json(unsigned status, std::string json) const;
  // Sends the answer with the HTTP status that matches its outcome.
  kj::Promise<void> send(gateway::Answer answer) const;
  kj::Promise<void> refuse(unsigned status, ErrorCode code, const std::string& message) const;
  kj::Promise<void> refuse(const Error& error) const;
  kj::Promise<void> refuse(const Refusal& refusal) const {
    return refuse(refusal.status, refusal.code, refusal.message);
  }
};

}  // namespace ctxvc::http
