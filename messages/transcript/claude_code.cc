#include "messages/transcript/claude_code.h"

#include <fmt/core.h>

#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"

namespace ctxvc::transcript {
namespace {

// Past these, parents go unchecked and orphans are reported at once.
constexpr size_t kLinksMax = 1'000'000;
constexpr size_t kOrphansMax = 1000;

bool is_spoken(const Fields& record) {
  const std::string type = record["type"].text();
  return type == "user" || type == "assistant";
}

bool has_tool_result(json::View message) {
  return std::ranges::any_of(message["content"].elements(), [](json::View block) {
    return block["type"].text() == "tool_result";
  });
}

void append_blocks(json::Array& list, json::View content) {
  if (content.is_string())
    list.add(json::Object().add("type", "text").add("text", json::Raw{content.raw()}));
  for (const json::View block : content.elements()) list.add(json::Raw{block.raw()});
}

}  // namespace

void Thread::add(json::View message, bool is_meta, uint64_t line) {
  const Fields fields(message);
  const bool is_reply = fields["role"].text() == "assistant";
  const std::string id = fields["id"].text();
  const bool is_part =
      is_reply && !id.empty() && (fields["content"].is_array() || fields["content"].is_string());
  const bool belongs = is_reply ? is_part && id == reply_id_ : is_meta || has_tool_result(message);
  if (!belongs || held_bytes_ + message.raw().size() > limits::kValueBytesMax) close_reply();

  if (!is_part && parts_.empty()) return delivery_.add(conversation_, message.raw(), line);
  if (is_part) reply_id_ = id;
  (is_part ? parts_ : results_).push_back({std::string(message.raw()), line});
  held_bytes_ += message.raw().size();
}

void Thread::close_reply() {
  if (parts_.empty()) return;
  // The last line has the final stop reason and token counts.
  std::string& reply = parts_.back().message;
  if (parts_.size() > 1) {
    json::Array blocks;
    for (const Held& part : parts_) append_blocks(blocks, json::View(part.message)["content"]);
    const std::string_view content = json::View(reply)["content"].raw();
    reply.replace(content.data() - reply.data(), content.size(), blocks.json());
  }
  delivery_.add(conversation_, reply, parts_.front().line);
  for (const Held& result : results_) delivery_.add(conversation_, result.message, result.line);
  parts_.clear();
  results_.clear();
  held_bytes_ = 0;
}

bool ClaudeCode::recognises(const Fields& record) const {
  const std::string type = record["type"].text();
  if (type.empty()) return false;
  // The last two can open a file, and carry no mark of where they are from.
  return has_records_ || record["sessionId"] || record["parentUuid"] ||
         (is_spoken(record) && record["message"]) || type == "summary" ||
         type.starts_with("file-history");
}

void ClaudeCode::add(const Fields& record, uint64_t line) {
  has_records_ = true;
  const uint32_t sidechain = link(record, line);
  if (!is_spoken(record)) return;
  const json::View message = record["message"];
  if (!message.is_object()) {
    return delivery_.skip(line, "the record has no \"message\" object and is skipped");
  }
  note_session(record["sessionId"].text(), line);
  has_main_line_ |= !record["isSidechain"].is_true();
  const std::string name = thread_name(record, sidechain);
  Thread& thread = threads_.try_emplace(name, name, delivery_).first->second;
  thread.add(message, record["isMeta"].is_true(), line);
}

void ClaudeCode::finish() {
  for (auto& [name, thread] : threads_) thread.close_reply();
  for (const Orphan& orphan : orphans_) {
    if (!sidechain_of_.contains(orphan.parent_hash)) delivery_.report(orphan.warning);
  }
}

// Checks the record's parent, and returns the number of its sidechain. Sidechains that run beside
// the main line can be told apart only by descent.
uint32_t ClaudeCode::link(const Fields& record, uint64_t line) {
  const std::hash<std::string> hash;
  const bool has_room = sidechain_of_.size() < kLinksMax;
  const std::string parent = record["parentUuid"].text();
  const auto found = sidechain_of_.find(hash(parent));
  const bool has_parent = found != sidechain_of_.end();
  if (!has_parent && !parent.empty() && has_room) {
    const Problem warning{line, fmt::format("the parent {} is not in the file; the record is read "
                                            "in file order",
                                            in_quotes(parent))};
    if (orphans_.size() < kOrphansMax) {
      orphans_.push_back({hash(parent), warning});
    } else {
      delivery_.report(warning);
    }
  }

  uint32_t sidechain = 0;
  if (has_main_line_ && record["isSidechain"].is_true()) {
    sidechain = has_parent && found->second > 0 ? found->second : ++sidechain_count_;
  }
  const std::string uuid = record["uuid"].text();
  if (!uuid.empty() && has_room) sidechain_of_[hash(uuid)] = sidechain;
  return sidechain;
}

// A resumed session goes on under a new id, so the first one names the whole file.
void ClaudeCode::note_session(const std::string& id, uint64_t line) {
  if (id.empty() || id == session_) return;
  session_ = id;
  if (threads_.empty()) {
    name_ = id;
  } else if (id != name_) {
    delivery_.warn(line, fmt::format("session {} is read as part of {}; if they are unrelated, "
                                     "give each a file of its own",
                                     in_quotes(id), in_quotes(name_)));
  }
}

// A subagent's records carry its parent's session id, but are a conversation of their own.
std::string ClaudeCode::thread_name(const Fields& record, uint32_t sidechain) const {
  const std::string agent = record["agentId"].text();
  if (record["isSidechain"].is_true() && !agent.empty()) return name_ + "/agent-" + agent;
  return sidechain == 0 ? name_ : fmt::format("{}/sidechain-{}", name_, sidechain);
}

}  // namespace ctxvc::transcript
