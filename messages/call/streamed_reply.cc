#include "messages/call/streamed_reply.h"

#include <fmt/core.h>

#include "base/json_fields.h"
#include "base/json_members.h"

namespace ctxvc::messages {
namespace {

// The offset just past the first empty line at or after `from`, or zero if there is none.
size_t end_of_event(std::string_view text, size_t from) {
  for (size_t at = from; (at = text.find_first_of("\r\n", at)) != text.npos; ++at) {
    for (const std::string_view end : {"\n\n", "\r\r", "\n\r\n"}) {
      if (text.substr(at).starts_with(end)) return at + end.size();
    }
  }
  return 0;
}

std::string data_of(std::string_view event) {
  std::string data;
  while (!event.empty()) {
    const std::string_view line = event.substr(0, event.find_first_of("\r\n"));
    event.remove_prefix(std::min(line.size() + 1, event.size()));
    if (line.starts_with("data:"))
      data.append(data.empty() ? "" : "\n").append(line.substr(line.starts_with("data: ") ? 6 : 5));
  }
  return data;
}

// Anthropic sends a call's input as pieces of text.
void settle_input(MergedJson& block) {
  const std::string input = json::View(block["partial_json"].json()).text();
  block.erase("partial_json");
  if (!json::check(input)) block["input"].set(json::View(input));
}

void settle_choice(MergedJson& choice) {
  MergedJson& message = choice["message"];
  message["role"].set(json::View(R"("assistant")"));
  message["content"].merge(json::View("null"));
  for (MergedJson& call : message["tool_calls"].elements()) call.erase("index");
}

}  // namespace

std::string StreamedReply::take(std::string_view bytes) {
  unread_ += bytes;
  std::string ready;
  std::string_view rest = unread_;
  while (const size_t end = has_ended_ ? 0 : end_of_event(rest, std::exchange(searched_, 0))) {
    read_event(rest.substr(0, end));
    (is_finished_ || has_ended_ ? held_ : ready) += rest.substr(0, end);
    rest.remove_prefix(end);
  }
  unread_.erase(0, unread_.size() - rest.size());
  searched_ = unread_.size() - std::min<size_t>(unread_.size(), 2);
  return ready;
}

void StreamedReply::close() {
  if (!has_ended_) read_event(unread_);
}

void StreamedReply::read_event(std::string_view event) {
  const std::string data = data_of(without_bom(event));
  if (data.starts_with("[DONE]")) {
    has_ended_ = true;
    is_finished_ = is_finished_ || api_ == Format::kOpenai;
  }
  if (json::check(data)) return;
  const json::View value(data);
  const json::Fields fields(value);
  if (fields["error"] || fields["type"].text() == "error") {
    body_["error"].set(fields["error"] ? fields["error"] : value);
    has_ended_ = true;
  } else if (api_ == Format::kOpenai) {
    read_chunk(value);
  } else if (api_ == Format::kAnthropic) {
    read_message_event(value);
  } else {
    read_response_event(value);
  }
}

void StreamedReply::merge(MergedJson& into, json::View piece) {
  merged_bytes_ += piece.raw().size();
  into.merge(piece);
}

void StreamedReply::read_chunk(json::View chunk) {
  const json::Fields fields(chunk);
  for (const std::string_view key : {"id", "model", "usage"}) {
    if (fields[key] && fields[key].raw() != R"("")") body_[key].set(fields[key]);
  }
  for (const json::View each : fields["choices"].elements()) {
    const json::Fields choice(each);
    MergedJson& merged = parts_[choice["index"].number().value_or(0)];
    merge(merged["message"], choice["delta"]);
    if (choice["finish_reason"].text().empty()) continue;
    merged["finish_reason"].set(choice["finish_reason"]);
    is_finished_ = true;
  }
}

void StreamedReply::read_message_event(json::View event) {
  const json::Fields fields(event);
  const std::string type = fields["type"].text();
  const double index = fields["index"].number().value_or(0);
  if (type == "message_start") merge(body_, fields["message"]);
  if (type == "content_block_start") merge(parts_[index], fields["content_block"]);
  if (type == "content_block_delta") {
    for (const auto& [key, value] : fields["delta"].members()) {
      if (key == "citation") {
        merge(parts_[index]["citations"], json::View(fmt::format("[{}]", value.raw())));
      } else if (key != "type") {
        merge(parts_[index][key], value);
      }
    }
  }
  if (type == "message_delta") {
    merge(body_, fields["delta"]);
    for (const auto& [key, count] : fields["usage"].members()) {
      if (count.type() != json::Type::kNull) body_["usage"][key].set(count);
    }
    is_finished_ = is_finished_ || fields["delta"]["stop_reason"].is_string();
  }
  if (type == "message_stop") is_finished_ = has_ended_ = true;
}

void StreamedReply::read_response_event(json::View event) {
  const json::Fields fields(event);
  const std::string type = fields["type"].text();
  const double index = fields["output_index"].number().value_or(0);
  if (type == "response.output_text.delta") {
    parts_[index]["role"].set(json::View(R"("assistant")"));
    merge(parts_[index]["content"], fields["delta"]);
  }
  if (type == "response.output_item.done") {
    parts_.erase(index);
    merge(parts_[index], fields["item"]);
  }
  if (!fields["response"]) return;
  // The response also repeats the request, which is stored already.
  body_.set(json::View(json::only_members(fields["response"], {"id", "model", "status", "usage",
                                                               "error", "incomplete_details"})
                           .json()));
  if (!is_among(type, {"response.completed", "response.incomplete", "response.failed"})) return;
  is_finished_ = has_ended_ = true;
  // Some servers give the items only one by one.
  const std::vector<json::View> items = fields["response"]["output"].elements();
  if (!items.empty()) parts_.clear();
  for (const json::View item : items) parts_[static_cast<double>(parts_.size())].set(item);
}

std::string StreamedReply::whole_body() {
  json::Array parts;
  for (auto& [index, part] : parts_) {
    if (api_ == Format::kOpenai) settle_choice(part);
    if (api_ == Format::kAnthropic) settle_input(part);
    if (const std::string json = part.json(); !json.empty()) parts.add(json::Raw{json});
  }
  const std::string_view name = api_ == Format::kOpenai      ? "choices"
                                : api_ == Format::kAnthropic ? "content"
                                                             : "output";
  return json::without_members(json::View(body_.json()), {name}).add(name, parts).json();
}

CallReply StreamedReply::reply() {
  CallReply reply = CallReply::read(whole_body(), api_, 200);
  if (!is_finished_) reply.fail("the stream ended before the reply did");
  return reply;
}

}  // namespace ctxvc::messages
