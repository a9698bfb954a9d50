#include "messages/transcript/reader.h"

#include <fmt/core.h>

#include <utility>

#include "base/json_writer.h"
#include "messages/transcript/claude_code.h"
#include "messages/transcript/delivery.h"
#include "messages/transcript/fields.h"
#include "messages/transcript/sharegpt.h"
#include "messages/transcript/splitter.h"

namespace ctxvc::transcript {
namespace {

// Gives the lines of an item's parts, which must be asked for in order.
class LineCounter {
 public:
  explicit LineCounter(const Item& item) : at_(item.value.raw().data()), line_(item.line) {}

  uint64_t line_of(json::View part) {
    line_ += std::count(at_, part.raw().data(), '\n');
    at_ = part.raw().data();
    return line_;
  }

 private:
  const char* at_;
  uint64_t line_;
};

// In turn: OpenAI, Anthropic and our own export; ShareGPT; tau-bench; SWE-agent.
json::View message_list(const Fields& record) {
  for (const std::string_view key : {"messages", "conversations", "traj", "history"}) {
    if (record[key].is_array()) return record[key];
  }
  return {};
}

// The calls, results and reasoning of OpenAI's Responses API are messages with no role.
bool is_message(const Fields& object) {
  if (object["role"].is_string()) return object["content"] || !message_list(object);
  const std::string type = object["type"].text();
  return type == "reasoning" || type.ends_with("_call") || type.ends_with("_call_output");
}

// Tells each item's format by its shape, and hands on its messages.
class Reader : public ItemSink {
 public:
  Reader(const std::string& stem, Sink& sink)
      : stem_(stem), sink_(sink), delivery_(sink), claude_code_(stem, delivery_), log_{stem} {}

  void on_item(const Item& item) override {
    const Fields fields(item.value);
    if (is_message(fields)) {
      delivery_.add(home_of(item), item.value.raw(), item.line);
    } else if (const json::View list = message_list(fields)) {
      read_record(item, fields, list);
    } else if (item.value.is_array()) {
      read_record(item, fields, item.value);
    } else if (fields["type"].is_string() && fields["payload"]) {
      read_codex(fields, item.line);
    } else if (claude_code_.recognises(fields)) {
      claude_code_.add(fields, item.line);
    } else {
      delivery_.skip(
          item.line,
          fmt::format("{} that is neither a message nor a conversation is skipped; a "
                      "message has a \"role\", and a conversation a list of \"messages\"",
                      json::describe(item.value.type())));
    }
  }

  void on_problem(const Problem& problem) override { delivery_.report(problem); }
  void on_progress(uint64_t bytes_read) override { sink_.on_progress(bytes_read); }

  void finish() {
    claude_code_.finish();
    delivery_.finish();
  }

 private:
  // The name of the item's top-level value. The first is named as if it were the only one.
  std::string document_name(const Item& item) const {
    return item.number == 1 ? stem_ : fmt::format("{}/{}", stem_, item.number);
  }

  // The conversation of a message that no record holds.
  Conversation& home_of(const Item& message) {
    if (message.element == 0) return log_;
    if (std::exchange(list_number_, message.number) != message.number) {
      list_ = {document_name(message)};
    }
    return list_;
  }

  // Nothing after the item has a say, so names hold when the file grows.
  std::string record_name(const Item& item, const Fields& record) const {
    if (std::string id = id_text(record["id"]); !id.empty()) return id;
    const std::string task = id_text(record["task_id"]);
    const std::string trial = id_text(record["trial"]);
    if (record["traj"] && !task.empty()) {
      return fmt::format("{}/task{}{}{}", stem_, task, trial.empty() ? "" : "-trial", trial);
    }
    if (item.element > 0) return fmt::format("{}/{}", document_name(item), item.element);
    const std::string_view text = item.value.raw();
    const bool is_one_line = text.find('\n') == text.npos && text.find('\r') == text.npos;
    return is_one_line ? fmt::format("{}/{}", stem_, item.number) : document_name(item);
  }

  void read_record(const Item& item, const Fields& record, json::View list) {
    const std::vector<json::View> messages = list.elements();
    if (messages.empty()) return delivery_.skip(item.line, "a record with no messages is skipped");
    Conversation conversation{record_name(item, record)};

    const json::View system = record["system"];
    if (!system.text().empty() || !system.elements().empty()) {
      delivery_.add(
          conversation,
          json::Object().add("role", "system").add("content", json::Raw{system.raw()}).json(),
          item.line);
    }
    // Under "messages", any object is a message as it stands, or an export would not round-trip.
    const bool may_be_sharegpt = !record["messages"].is_array();
    ShareGpt sharegpt;
    LineCounter lines(item);
    for (const json::View message : messages) {
      const uint64_t line = lines.line_of(message);
      if (!message.is_object()) {
        skip_non_object(message, line);
      } else if (may_be_sharegpt && ShareGpt::is_turn(message)) {
        delivery_.add(conversation, sharegpt.to_message(message), line);
      } else {
        delivery_.add(conversation, message.raw(), line);
      }
    }
  }

  // Events repeat the response items for the screen, and the other records are settings.
  void read_codex(const Fields& record, uint64_t line) {
    const std::string type = record["type"].text();
    const json::View payload = record["payload"];
    // A fork repeats its parent's header after its own.
    if (type == "session_meta" && !std::exchange(has_codex_header_, true) && log_.size == 0) {
      if (std::string id = id_text(payload["id"]); !id.empty()) log_.name = std::move(id);
    }
    if (type != "response_item") return;
    if (!payload.is_object()) return skip_non_object(payload, line);
    // A snapshot of the working tree, which the model never sees.
    if (payload["type"].text() != "ghost_snapshot") delivery_.add(log_, payload.raw(), line);
  }

  void skip_non_object(json::View value, uint64_t line) {
    delivery_.skip(line, fmt::format("{} in place of a message is skipped; a message is an object",
                                     json::describe(value.type())));
  }

  const std::string& stem_;
  Sink& sink_;
  Delivery delivery_;
  ClaudeCode claude_code_;
  Conversation log_;   // Messages that have a line each.
  Conversation list_;  // Messages directly in the top-level list `list_number_`.
  uint64_t list_number_ = 0;
  bool has_codex_header_ = false;
};

}  // namespace

void read(std::istream& input, const std::string& file_stem, Sink& sink) {
  Reader reader(file_stem, sink);
  split(input, reader);
  reader.finish();
}

}  // namespace ctxvc::transcript
