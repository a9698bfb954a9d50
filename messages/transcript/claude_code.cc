#include "messages/transcript/claude_code.h"

#include <fmt/core.h>

#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "messages/speaker.h"

namespace ctxvc::transcript {
namespace {

// Past these, parents go unchecked and orphans are reported at once.
constexpr size_t kLinksMax = 1'000'000;
constexpr size_t kOrphansMax = 1000;

bool is_spoken(const json::Fields& record) {
  const std::string type = record["type"].text();
  return type == "user" || type == "assistant";
}

bool is_queued_prompt(const json::Fields& record) {
  const json::View attachment = record["attachment"];
  return attachment["type"].text() == "queued_command" &&
         is_among(attachment["commandMode"].text(), {"", "prompt"}) &&
         (attachment["prompt"].is_string() || attachment["prompt"].is_array());
}

void append_blocks(json::Array& list, json::View content) {
  if (content.is_string())
    list.add(json::Object().add("type", "text").add("text", json::Raw{content.raw()}));
  for (const json::View block : content.elements()) list.add(json::Raw{block.raw()});
}

}  // namespace

void Thread::start_group() { group_starts_.push_back(conversation_.size); }

Thread::Group Thread::add(const json::Fields& record, std::optional<Group> parent, uint64_t line) {
  const json::View message = record["message"];
  const json::Fields fields(message);
  const bool is_reply = fields["role"].text() == "assistant";
  const bool is_result = messages::holds_result(message);
  const std::string id = fields["id"].text();
  const bool is_part =
      is_reply && !id.empty() && (fields["content"].is_array() || fields["content"].is_string());
  // A rewind shows only in that the user's next message has an earlier parent.
  const bool rewinds = !is_reply && !is_result && parent && *parent < group_starts_.size();
  const bool belongs =
      is_reply ? is_part && id == reply_id_ : record["isMeta"].is_true() || is_result;
  if (!belongs || rewinds || held_bytes_ + message.raw().size() > limits::kValueBytesMax)
    close_reply();
  if (rewinds) delivery_.rewind(conversation_, group_starts_[*parent], line, record["timestamp"]);

  if (parts_.empty()) start_group();
  if (!is_part && parts_.empty()) {
    delivery_.add(conversation_, message.raw(), line, record["timestamp"]);
  } else {
    if (is_part) reply_id_ = id;
    (is_part ? parts_ : results_)
        .push_back({std::string(message.raw()), line, std::string(record["timestamp"].raw())});
    held_bytes_ += message.raw().size();
  }
  return group_starts_.size();
}

void Thread::add_queued(const json::Fields& record, uint64_t line) {
  const json::View prompt = record["attachment"]["prompt"];
  queued_.push_back(
      {json::Object().add("role", "user").add("content", json::Raw{prompt.raw()}).json(), line,
       std::string(record["timestamp"].raw())});
  if (parts_.empty() || (held_bytes_ += prompt.raw().size()) > limits::kValueBytesMax)
    close_reply();
}

void Thread::close_reply() {
  if (!parts_.empty()) {
    // The last line has the final stop reason and token counts.
    std::string& reply = parts_.back().message;
    if (parts_.size() > 1) {
      json::Array blocks;
      for (const Held& part : parts_) append_blocks(blocks, json::View(part.message)["content"]);
      const std::string_view content = json::View(reply)["content"].raw();
      reply.replace(content.data() - reply.data(), content.size(), blocks.json());
    }
    delivery_.set_model(conversation_, json::View(reply)["model"].text(), parts_.front().line);
    delivery_.add(conversation_, reply, parts_.front().line, json::View(parts_.front().time));
  }
  for (const Held& it : results_)
    delivery_.add(conversation_, it.message, it.line, json::View(it.time));
  for (const Held& it : queued_)
    delivery_.add_unnumbered(conversation_, it.message, it.line, json::View(it.time));
  parts_.clear();
  results_.clear();
  queued_.clear();
  held_bytes_ = 0;
}

bool ClaudeCode::recognises(const json::Fields& record) const {
  const std::string type = record["type"].text();
  if (type.empty()) return false;
  // The last two can open a file, and carry no mark of where they are from.
  return has_records_ || record["sessionId"] || record["parentUuid"] ||
         (is_spoken(record) && record["message"]) || type == "summary" ||
         type.starts_with("file-history");
}

void ClaudeCode::add(const json::Fields& record, uint64_t line) {
  has_records_ = true;
  Place place = place_of_parent(record, line);
  const auto thread_of_record = [&]() -> Thread& {
    note_session(record["sessionId"].text(), line);
    has_main_line_ |= !record["isSidechain"].is_true();
    const std::string name = thread_name(record, place.sidechain);
    return threads_.try_emplace(name, name, delivery_).first->second;
  };
  if (is_queued_prompt(record)) {
    thread_of_record().add_queued(record, line);
  } else if (is_spoken(record) && !record["message"].is_object()) {
    delivery_.skip(line, "the record has no \"message\" object and is skipped");
  } else if (is_spoken(record)) {
    Thread& thread = thread_of_record();
    const bool follows_here = place.thread == &thread || place.thread == nullptr;
    place.group = thread.add(record, follows_here ? place.group : std::nullopt, line);
    place.thread = &thread;
  }
  const std::string uuid = record["uuid"].text();
  if (!uuid.empty() && places_.size() < kLinksMax) places_[std::hash<std::string>()(uuid)] = place;
}

void ClaudeCode::finish() {
  for (auto& [name, thread] : threads_) thread.close_reply();
  for (const Orphan& orphan : orphans_) {
    if (!places_.contains(orphan.parent_hash)) delivery_.report(orphan.warning);
  }
}

// Checks the record's parent, and returns its place. Sidechains that run beside
// the main line can be told apart only by descent.
ClaudeCode::Place ClaudeCode::place_of_parent(const json::Fields& record, uint64_t line) {
  const std::hash<std::string> hash;
  const bool has_room = places_.size() < kLinksMax;
  const std::string parent = record["parentUuid"].text();
  const auto found = places_.find(hash(parent));
  const bool has_parent = found != places_.end();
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

  has_links_ = has_links_ || has_parent;
  Place place = has_parent ? found->second : Place();
  // In a file whose records are linked, one with no parent starts the conversation again, unless it
  // marks a compaction or opens a resumed session.
  if (parent.empty() && has_links_ && record["uuid"] && record["sessionId"].text() == session_ &&
      !record["logicalParentUuid"] && !record["isCompactSummary"] &&
      record["subtype"].text() != "compact_boundary" && !record["isSidechain"].is_true()) {
    place.group = 0;
  }
  const bool is_sidechain = has_main_line_ && record["isSidechain"].is_true();
  place.sidechain = !is_sidechain ? 0 : place.sidechain > 0 ? place.sidechain : ++sidechain_count_;
  return place;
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
std::string ClaudeCode::thread_name(const json::Fields& record, uint32_t sidechain) const {
  const std::string agent = record["agentId"].text();
  if (record["isSidechain"].is_true() && !agent.empty()) return name_ + "/agent-" + agent;
  return sidechain == 0 ? name_ : fmt::format("{}/sidechain-{}", name_, sidechain);
}

}  // namespace ctxvc::transcript
