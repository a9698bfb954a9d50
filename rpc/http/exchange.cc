#include "rpc/http/exchange.h"

namespace ctxvc::http {
namespace {

unsigned status_of(const gateway::Answer& answer) {
  if (!answer.failure) return answer.conflict ? 409 : 200;
  switch (*answer.failure) {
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
  with.set(kj::HttpHeaderId::CONTENT_TYPE, content_type);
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
  const unsigned status = status_of(answer);
  return send_json(status, std::move(answer.json));
}

kj::Promise<void> Exchange::refuse(unsigned status, ErrorCode code,
                                   const std::string& message) const {
  return send_json(status, gateway::Answer::of(Error(code, message)).json);
}

}  // namespace ctxvc::http
