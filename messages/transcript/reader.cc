#include "messages/transcript/reader.h"

#include <fmt/core.h>

#include <utility>

#include "base/json_fields.h"
#include "base/text.h"
#include "messages/read/message.h"
#include "messages/transcript/chat_exports.h"
#include "messages/transcript/claude_code.h"
#include "messages/transcript/codex.h"
#include "messages/transcript/decompressor.h"
#include "messages/transcript/delivery.h"
#include "messages/transcript/doubts.h"
#include "messages/transcript/gemini_cli.h"
#include "messages/transcript/records.h"
#include "messages/transcript/splitter.h"

namespace ctxvc::transcript {
namespace {

// The calls, results and reasoning of OpenAI's Responses API are messages with no role. So are
// LangChain's and OpenCode's.
bool is_message(const json::Fields& object) {
  if (object["role"].is_string()) return object["content"] || !message_list(object);
  const std::string type = object["type"].text();
  const bool is_langchains = is_among(type, {"human", "ai", "system", "tool", "AIMessageChunk"}) &&
                             !object["uuid"] && !object["sessionId"] &&
                             (object["data"]["content"] || object["content"]);
  return type == "reasoning" || type.ends_with("_call") || type.ends_with("_call_output") ||
         is_langchains || (object["lc"] && object["kwargs"]["content"]) ||
         (object["info"]["role"] && object["parts"]);
}

// The other items of that API, which take no position.
bool is_other_item(const json::Fields& object, json::View whole) {
  return object["type"] && !object["payload"] && messages::read_parts(whole).is_item;
}

// Tells each item's format by its shape, and hands on its messages.
class Reader : public ItemSink {
 public:
  Reader(const std::string& stem, const Decompressor& bytes, Sink& sink)
      : stem_(stem),
        bytes_(bytes),
        sink_(sink),
        delivery_(sink),
        claude_code_(stem, delivery_),
        gemini_cli_(stem, delivery_),
        log_{stem},
        codex_(log_, delivery_) {}

  void on_item(const Item& item) override {
    const json::Fields fields(item.value);
    last_line_ = item.line;
    if (is_message(fields)) {
      delivery_.add(home_of(item), item.value.raw(), item.line);
    } else if (message_list(fields) || item.value.is_array()) {
      read_record(item, fields, record_name(item, fields), delivery_);
    } else if (Codex::recognises(fields)) {
      codex_.add(fields, item.line);
    } else if (gemini_cli_.recognises(fields)) {
      gemini_cli_.add(item.value, item.line);
    } else if (claude_code_.recognises(fields)) {
      claude_code_.add(fields, item.line);
    } else if (is_other_item(fields, item.value)) {
      delivery_.add_unnumbered(home_of(item), item.value.raw(), item.line);
    } else if (!read_chat_export(fields, record_name(item, fields), item.line, delivery_)) {
      const std::string known = looks_like(item.value);
      delivery_.skip(
          item.line,
          fmt::format("{} that is neither a message nor a conversation is skipped{}",
                      json::describe(item.value.type()),
                      known.empty()
                          ? R"(; a message has a "role", and a conversation a list of "messages")"
                          : known));
    }
  }

  // A damaged archive looks like broken JSON, and `finish` gives the real cause.
  void on_problem(const Problem& problem) override {
    if (bytes_.fault().empty()) delivery_.report(problem);
  }
  void on_progress(uint64_t /*plain_bytes*/) override { sink_.on_progress(bytes_.bytes_read()); }

  void finish() {
    if (!bytes_.fault().empty()) delivery_.skip(last_line_, bytes_.fault());
    claude_code_.finish();
    gemini_cli_.finish();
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
  std::string record_name(const Item& item, const json::Fields& record) const {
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

  const std::string& stem_;
  const Decompressor& bytes_;
  Sink& sink_;
  Delivery delivery_;
  ClaudeCode claude_code_;
  GeminiCli gemini_cli_;
  Conversation log_;   // Messages that have a line each.
  Conversation list_;  // Messages directly in the top-level list `list_number_`.
  uint64_t list_number_ = 0;
  Codex codex_;
  uint64_t last_line_ = 1;
};

}  // namespace

void read(std::istream& input, const std::string& file_stem, Sink& sink) {
  Decompressor bytes(input);
  std::istream plain(&bytes);
  Reader reader(file_stem, bytes, sink);
  split(plain, reader);
  reader.finish();
}

}  // namespace ctxvc::transcript
