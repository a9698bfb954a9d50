#include "messages/call/request.h"

#include "base/error.h"
#include "base/json_members.h"
#include "base/text.h"

namespace ctxvc::messages {
namespace {

struct BodyNames {
  std::string_view instructions;
  std::string_view messages;
};

BodyNames body_names(Format api) {
  if (api == Format::kAnthropic) return {"system", "messages"};
  if (api == Format::kResponses) return {"instructions", "input"};
  if (api == Format::kGemini) return {"systemInstruction", "contents"};
  return {"", "messages"};
}

bool is_option(std::string_view key) {
  return is_among(key, {"stream", "stream_options", "previous_response_id", "conversation"});
}

void read_input(json::View value, CallRequest& request) {
  if (value.is_string()) {
    request.input = CallRequest::Input::kText;
    request.messages.push_back(
        json::Object().add("role", "user").add("content", json::Raw{value.raw()}).json());
    return;
  }
  request.input = CallRequest::Input::kList;
  for (const json::View each : value.elements()) request.messages.emplace_back(each.raw());
}

// Passes each member that holds a secret to `found`, and returns the value with null there.
// In a JSON Schema, a property with such a name is an object, so only a string counts.
std::string cut_credentials(json::View value,
                            const std::function<void(const std::string&)>& found) {
  if (value.is_array()) {
    json::Array kept;
    for (const json::View each : value.elements())
      kept.add(json::Raw{cut_credentials(each, found)});
    return kept.json();
  }
  if (!value.is_object()) return std::string(value.raw());
  json::Object kept;
  for (const auto& [key, inner] : value.members()) {
    const bool is_secret =
        inner.is_string()
            ? is_among(ascii_lower(key),
                       {"api_key", "apikey", "api-key", "x-api-key", "x-goog-api-key",
                        "authorization", "authorization_token", "cookie"})
            : key == "headers" && value["server_url"].is_string() && !inner.members().empty();
    if (is_secret) found(key);
    kept.add(key, json::Raw{is_secret ? "null" : cut_credentials(inner, found)});
  }
  return kept.json();
}

}  // namespace

CallRequest CallRequest::split(json::View body, Format api) {
  if (!body.is_object()) refuse("the body is {}; send an object", describe(body.type()));
  const BodyNames names = body_names(api);
  CallRequest request{.api = api, .input = Input::kNone};
  json::Object settings;
  json::Object options;
  for (const auto& [key, value] : body.members()) {
    if (key == names.messages &&
        (value.is_array() || (api == Format::kResponses && value.is_string()))) {
      request.messages.clear();
      read_input(value, request);
    } else if (!key.empty() && key == names.instructions &&
               (value.is_string() || value.is_array())) {
      request.instructions = value.raw();
    } else if (key == "tools" && value.is_array() && value.raw() != "[]") {
      request.tools = value.raw();
    } else if (is_part_of_prompt(key) && !is_among(value.raw(), {"null", "[]", R"("")"})) {
      refuse("the body's {} is {}, which this API doesn't take", in_quotes(key),
             describe(value.type()));
    } else {
      (is_option(key) || is_part_of_prompt(key) ? options : settings)
          .add(key, json::Raw{value.raw()});
    }
  }
  if (request.input == Input::kNone && api != Format::kResponses)
    refuse("the body has no list of {}", in_quotes(names.messages));
  if (!settings.empty()) request.settings = settings.json();
  if (!options.empty()) request.options = options.json();
  return request;
}

std::string CallRequest::join() const {
  const BodyNames names = body_names(api);
  json::Object body;
  body.add_members(settings);
  for (const auto& [key, value] : json::View(options).members()) {
    const bool is_replaced = (key == names.instructions && !instructions.empty()) ||
                             (key == names.messages && input != Input::kNone);
    if (!is_replaced) body.add(key, json::Raw{value.raw()});
  }
  body.add_if_any(names.instructions, json::Raw{instructions});
  if (input == Input::kText && messages.size() == 1) {
    body.add_if_any(names.messages, json::Raw{json::View(messages[0])["content"].raw()});
  } else if (input != Input::kNone) {
    body.add(names.messages, json::Array::of_raw(messages));
  }
  return body.add_if_any("tools", json::Raw{tools}).json();
}

bool CallRequest::continues_at_provider() const {
  const json::View conversation = json::View(options)["conversation"];
  return api == Format::kResponses && (json::View(options)["previous_response_id"].is_string() ||
                                       conversation.is_string() || conversation.is_object());
}

void CallRequest::detach_from_provider() {
  options =
      json::without_members(json::View(options), {"previous_response_id", "conversation"}).json();
  input = Input::kList;
}

bool is_part_of_prompt(std::string_view key) {
  return is_among(key, {"messages", "input", "contents", "system", "instructions",
                        "systemInstruction", "tools"});
}

std::string instructions_message(std::string_view instructions) {
  return json::Object().add("role", "system").add("content", json::Raw{instructions}).json();
}

std::string find_credential(json::View value) {
  std::string first;
  cut_credentials(value, [&](const std::string& key) { first = first.empty() ? key : first; });
  return first;
}

std::string without_credentials(json::View value) {
  bool has_any = false;
  std::string rest = cut_credentials(value, [&](const std::string&) { has_any = true; });
  return has_any ? rest : std::string(value.raw());
}

}  // namespace ctxvc::messages
