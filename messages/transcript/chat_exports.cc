#include "messages/transcript/chat_exports.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::transcript {

namespace {

struct Node {
  std::string id;
  std::string parent;
  double order;         // Among those whose parents have been replayed, the least comes next.
  std::string message;  // Empty if there is nothing to import.
  json::View time;
  std::string model;
};

void replay_tree(const std::vector<Node>& nodes, const std::string& current,
                 Conversation conversation, uint64_t line, Delivery& delivery) {
  std::unordered_map<std::string_view, uint64_t> end_of;  // The position after each node.
  std::unordered_multimap<std::string_view, size_t> children;
  std::set<std::pair<double, size_t>> ready;
  for (const Node& node : nodes) end_of[node.id] = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (end_of.contains(nodes[i].parent)) {
      children.emplace(nodes[i].parent, i);
    } else {
      ready.emplace(nodes[i].order, i);
    }
  }
  // An earlier export may have ended by going back to another line. So once the tree has forked,
  // every message is preceded by a rewind to its parent. The rewind before position p has the
  // number 2p + 1, and the last has 2 × size, so importing a longer export repeats none of them.
  bool has_forked = false;
  size_t replayed = 0;
  for (; !ready.empty(); ++replayed) {
    const Node& node = nodes[ready.extract(ready.begin()).value().second];
    uint64_t end = end_of[node.parent];
    if (!node.message.empty()) {
      has_forked = has_forked || end != conversation.size;
      conversation.events = 2 * conversation.size;
      if (has_forked) delivery.rewind(conversation, end, line, node.time);
      delivery.set_model(conversation, node.model, line);
      delivery.add(conversation, node.message, line, node.time);
      end = conversation.size;
    }
    end_of[node.id] = end;
    for (auto child = children.find(node.id); child != children.end();
         child = children.find(node.id)) {
      ready.emplace(nodes[child->second].order, child->second);
      children.erase(child);
    }
  }
  if (replayed < nodes.size())
    delivery.skip(line, "messages that are their own ancestors are skipped");
  if (conversation.size == 0)
    return delivery.warn(line, "a conversation with no messages is passed over");
  conversation.events = 2 * conversation.size - 1;
  const auto shown = current.empty() ? end_of.end() : end_of.find(current);
  if (shown != end_of.end() && shown->second != conversation.size)
    delivery.rewind(conversation, shown->second, line);
}

void add_line(std::string& text, const std::string& line) {
  if (!is_blank(line)) text.append(text.empty() ? "" : "\n").append(line);
}

// The export has only pointers to the files, so a note stands for each.
std::string chatgpt_text(const json::Fields& content) {
  std::string text;
  for (const json::View part : content["parts"].elements()) {
    add_line(text, part.is_string() ? part.text()
                   : part["text"].is_string()
                       ? part["text"].text()
                       : fmt::format("[omitted: {}]",
                                     part["content_type"].text().starts_with("image") ? "an image"
                                                                                      : "a file"));
  }
  for (const std::string_view key :
       {"text", "result", "user_profile", "user_instructions", "model_set_context"}) {
    add_line(text, content[key].text());
  }
  for (const json::View thought : content["thoughts"].elements())
    add_line(text, thought["content"].text());
  return text;
}

// In OpenAI's shape. A tool's result has no id, and answers the call before it.
std::string chatgpt_message(const std::string& id, const json::Fields& message, uint64_t line,
                            Delivery& delivery) {
  const json::Fields content(message["content"]);
  const std::string type = content["content_type"].text();
  const std::string text = chatgpt_text(content);
  const std::string recipient = message["recipient"].text();
  const std::string role =
      type.ends_with("_editable_context") ? "system" : message["author"]["role"].text();
  json::Object out = json::Object().add("role", role);
  if (role == "assistant" && !is_among(recipient, {"", "all"})) {
    const auto function = json::Object().add("name", recipient).add("arguments", text);
    const auto call =
        json::Object().add("id", id).add("type", "function").add("function", function);
    return out.add("content", json::Raw{"null"}).add("tool_calls", json::Array().add(call)).json();
  }
  if (text.empty()) {
    if (!content["parts"] && !content["text"] &&
        !is_among(type, {"", "reasoning_recap", "thoughts", "tether_browsing_display"}) &&
        !type.ends_with("_editable_context")) {
      delivery.skip(
          line, fmt::format("a message of ChatGPT's unknown type {} is skipped", in_quotes(type)));
    }
    return "";
  }
  if (type == "thoughts")
    return out.add("content", json::Raw{"null"}).add("reasoning_content", text).json();
  if (role == "tool") out.add_if_any("name", message["author"]["name"].text());
  return out.add("content", text).json();
}

std::vector<Node> chatgpt_nodes(json::View mapping, uint64_t line, Delivery& delivery) {
  std::vector<Node> nodes;
  for (const auto& [id, node] : mapping.members()) {
    const json::Fields message(node["message"]);
    const json::View time = message["create_time"];
    nodes.push_back({id, node["parent"].text(), time.number().value_or(0),
                     chatgpt_message(id, message, line, delivery), time,
                     message["metadata"]["model_slug"].text()});
  }
  return nodes;
}

// Anthropic's blocks, without the members that only the web page uses.
void add_claude_block(json::View block, json::Array& out) {
  const json::Fields fields(block);
  const std::string type = fields["type"].text();
  if (type == "token_budget") return;
  if (!is_among(type, {"text", "thinking", "tool_use", "tool_result", "voice_note"}))
    return void(out.add(json::Raw{block.raw()}));
  json::Object kept = json::Object().add("type", type == "voice_note" ? "text" : type);
  for (const std::string_view key :
       {"text", "thinking", "id", "tool_use_id", "input", "is_error"}) {
    kept.add_if_any(key, json::Raw{fields[key].raw()});
  }
  if (type == "tool_use") kept.add("name", fields["name"].text());
  std::string result = fields["content"].text();
  for (const json::View each : fields["content"].elements()) {
    add_line(result, each["text"].is_string() ? each["text"].text() : json::minify(each.raw()));
  }
  if (type == "tool_result") kept.add("content", result);
  out.add(kept);
}

std::string claude_message(const json::Fields& message) {
  json::Array blocks;
  const auto add_text = [&](const std::string& text) {
    blocks.add(json::Object().add("type", "text").add("text", text));
  };
  for (const json::View file : message["attachments"].elements()) {
    const auto source = json::Object()
                            .add("type", "text")
                            .add("media_type", "text/plain")
                            .add("data", file["extracted_content"].text());
    if (is_blank(file["extracted_content"].text())) continue;
    blocks.add(json::Object()
                   .add("type", "document")
                   .add("source", source)
                   .add_if_any("title", file["file_name"].text()));
  }
  for (const json::View file : message["files"].elements())
    add_text(fmt::format("[omitted: the file {}]", file["file_name"].text()));
  for (const json::View block : message["content"].elements()) add_claude_block(block, blocks);
  if (message["content"].elements().empty()) add_text(message["text"].text());
  const std::string sender = message["sender"].text();
  return json::Object()
      .add("role", sender == "human" ? "user" : sender)
      .add("content", blocks)
      .json();
}

// Older exports name no parents, and are one line of messages.
std::vector<Node> claude_nodes(const json::Fields& record) {
  std::vector<Node> nodes;
  for (const json::View each : record["chat_messages"].elements()) {
    const json::Fields message(each);
    const json::View parent = message["parent_message_uuid"];
    nodes.push_back({message["uuid"] ? message["uuid"].text() : std::to_string(nodes.size()),
                     parent || nodes.empty() ? parent.text() : nodes.back().id,
                     static_cast<double>(nodes.size()), claude_message(message),
                     message["created_at"], record["model"].text()});
  }
  return nodes;
}

}  // namespace

bool read_chat_export(const json::Fields& record, std::string fallback_name, uint64_t line,
                      Delivery& delivery) {
  const bool is_chatgpts = record["mapping"].is_object();
  if (!is_chatgpts && !record["chat_messages"].is_array()) return false;
  Conversation conversation{std::move(fallback_name)};
  for (const std::string_view key : {"conversation_id", "uuid", "id"}) {
    if (!record[key].text().empty()) conversation.name = record[key].text();
  }
  replay_tree(is_chatgpts ? chatgpt_nodes(record["mapping"], line, delivery) : claude_nodes(record),
              record[is_chatgpts ? "current_node" : "current_leaf_message_uuid"].text(),
              std::move(conversation), line, delivery);
  return true;
}

}  // namespace ctxvc::transcript
