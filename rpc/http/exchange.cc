#include "rpc/http/exchange.h"

#include "messages/call/reply.h"
#include "rpc/http/proxied.h"

namespace ctxvc::http {
namespace {

unsigned status_of(ErrorCode failure) {
  switch (failure) {
    case ErrorCode::kInvalid:
      return 400;
    case ErrorCode::kDenied:
      return 403;
    case ErrorCode::kNotFound:
      return 404;
    case ErrorCode::kUnavailable:
    case ErrorCode::kOutcomeUnknown:
      return 503;
    default:
      return 500;
  }
}

}  // namespace

kj::HttpHeaders Exchange::headers_for(kj::StringPtr content_type) const {
  kj::HttpHeaders with(channel.table());
  if (content_type != nullptr) with.set(kj::HttpHeaderId::CONTENT_TYPE, content_type);
  // A cache is a copy that forgetting can't reach.
  with.add("Cache-Control", "no-store");
  with.add("X-Content-Type-Options", "nosniff");
  // Tell the client, so that it need not offer actions that would be refused.
  if (grant && grant->read_only) with.add("Ctxvc-Access", "read-only");
  return with;
}

kj::Promise<void> Exchange::send(unsigned status, const kj::HttpHeaders& with,
                                 std::string content) const {
  return channel.send(status, with, std::move(content));
}

kj::Promise<void> Exchange::send_json(unsigned status, std::string json) const {
  kj::HttpHeaders with = headers_for("application/json");
  if (status == 401) with.add("WWW-Authenticate", "Bearer");
  if (status == 405) with.add("Allow", method == kj::HttpMethod::POST ? "GET" : "POST");
  if (status == 503) with.add("Retry-After", "1");
  return send(status, with, std::move(json += '\n'));
}

kj::Promise<void> Exchange::send(gateway::Answer answer) const {
  const unsigned status = answer.failure ? status_of(*answer.failure) : answer.conflict ? 409 : 200;
  return send_json(status, std::move(answer.json));
}

kj::Promise<void> Exchange::refuse(unsigned status, ErrorCode code,
                                   const std::string& message) const {
  return send_json(status,
                   is_proxied(channel)
                       ? messages::error_body(api_of(channel), static_cast<int>(status), message)
                       : gateway::Answer::of(Error(code, message)).json);
}

kj::Promise<void> Exchange::refuse(const Error& error) const {
  return refuse(status_of(error.code()), error.code(), error.what());
}

}  // namespace ctxvc::http
