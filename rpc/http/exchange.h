#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rpc/gateway/gateway.h"
#include "rpc/http/channel.h"

namespace ctxvc::http {

// One request that has passed the door, with its whole body, and the means to answer it.
struct Exchange {
  Channel& channel;
  kj::HttpMethod method;
  std::string_view path;
  std::string_view query;
  std::optional<Grant> grant;  // Empty for the operator.
  std::string token;
  std::string body;

  // In any letter case. Empty if the request has none.
  std::string_view header(std::string_view name) const { return channel.header(name); }
  TraceId trace() const { return TraceId::from_traceparent(header("traceparent")); }

  // Headers for an answer of this type, with those that every answer carries.
  kj::HttpHeaders headers_for(kj::StringPtr content_type) const;
  kj::Promise<void> send(unsigned status, const kj::HttpHeaders& with, std::string content) const;
  kj::Promise<void> send_json(unsigned status, std::string json) const;
  // With the status that its outcome calls for.
  kj::Promise<void> send(gateway::Answer answer) const;
  kj::Promise<void> refuse(unsigned status, ErrorCode code, const std::string& message) const;
  kj::Promise<void> refuse(const Refusal& refusal) const {
    return refuse(refusal.status, refusal.code, refusal.message);
  }
};

}  // namespace ctxvc::http
