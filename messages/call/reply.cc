#include "messages/call/reply.h"

#include <fmt/core.h>

#include "base/json_fields.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::messages {
namespace {

constexpr size_t kErrorBytesMax = 4096;

std::string error_in(std::string_view body) {
  const json::View error = json::check(body) ? json::View() : json::View(body)["error"];
  if (error && error.raw().size() <= kErrorBytesMax) return std::string(error.raw());
  return json::Object().add("message", utf8_prefix(body, kErrorBytesMax)).json();
}

void read_choices(json::View choices, CallReply& reply) {
  for (const json::View each : choices.elements()) {
    const json::Fields choice(each);
    if (!choice["message"].is_object()) continue;
    if (reply.messages.empty()) reply.finish = choice["finish_reason"].text();
    (reply.messages.empty() ? reply.messages : reply.alternatives)
        .emplace_back(choice["message"].raw());
  }
}

void read_output(const json::Fields& response, CallReply& reply) {
  const json::View reason = response["incomplete_details"]["reason"];
  reply.finish = (reason.is_string() ? reason : response["status"]).text();
  for (const json::View item : response["output"].elements()) {
    if (item.is_object()) reply.messages.emplace_back(item.raw());
  }
}

// Anthropic's names, which serve for OpenAI's `type` too.
std::string_view error_type(int status) {
  if (status == 401) return "authentication_error";
  if (status == 403) return "permission_error";
  if (status == 404) return "not_found_error";
  if (status == 413) return "request_too_large";
  return status < 500 ? "invalid_request_error" : "api_error";
}

}  // namespace

CallReply CallReply::read(std::string_view body, Format api, int status) {
  if (status / 100 != 2 || json::check(body)) return {.error = error_in(body)};
  const json::Fields fields{json::View(body)};
  CallReply reply{.id = fields["id"].text(),
                  .model = fields["model"].text(),
                  .usage = std::string(fields["usage"].raw())};
  if (api == Format::kResponses) {
    read_output(fields, reply);
  } else if (api == Format::kOpenai) {
    read_choices(fields["choices"], reply);
  } else if (fields["content"].is_array()) {
    reply.finish = fields["stop_reason"].text();
    reply.messages.push_back(json::Object()
                                 .add("role", "assistant")
                                 .add("content", json::Raw{fields["content"].raw()})
                                 .json());
  }
  if (fields["error"]) {
    reply.error = error_in(body);
    reply.fail("");
  }
  return reply;
}

void CallReply::fail(std::string_view why) {
  if (error.empty()) error = json::Object().add("message", why).json();
  if (!messages.empty()) partial = std::exchange(messages, {});
}

std::string CallReply::outcome() const {
  return json::Object()
      .add_if_any("id", id)
      .add_if_any("model", model)
      .add_if_any("finish", finish)
      .add_if_any("usage", json::Raw{usage})
      .add_if_any("error", json::Raw{error})
      .add_if_any("alternatives", json::Array::of_raw(alternatives))
      .add_if_any("partial", json::Array::of_raw(partial))
      .json();
}

std::string error_body(Format api, int status, std::string_view message) {
  json::Object error = json::Object()
                           .add("type", error_type(status))
                           .add("message", fmt::format("ctxvc: {}", message));
  if (api == Format::kAnthropic)
    return json::Object().add("type", "error").add("error", error).json();
  error.add("param", json::Raw{"null"}).add("code", json::Raw{"null"});
  return json::Object().add("error", error).json();
}

std::string error_event(Format api, int status, std::string_view message) {
  const std::string body = error_body(api, status, message);
  if (api == Format::kOpenai) return fmt::format("data: {}\n\n", body);
  const std::string data = api == Format::kAnthropic
                               ? body
                               : json::Object().add("type", "error").add_members(body).json();
  return fmt::format("event: error\ndata: {}\n\n", data);
}

}  // namespace ctxvc::messages
