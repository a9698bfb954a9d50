// OpenAI's Chat Completions, and the servers that copy it.

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/json_view.h"
#include "base/text.h"
#include "messages/write/common.h"

namespace ctxvc::messages {

namespace {

bool adapt_for_openai(Part& part) {
  part.leave_out_attachments([&](const Attachment& attachment) -> std::string {
    if (part.speaker == Speaker::kAssistant || part.speaker == Speaker::kSystem) {
      return "openai takes attachments only from a user or a tool";
    }
    if (attachment.source == Attachment::Source::kUrl && !attachment.is_image() &&
        attachment.origin != Format::kOpenai) {
      return "openai takes only an image by its URL";
    }
    if (attachment.source == Attachment::Source::kProvidersFile && attachment.is_image()) {
      return "openai takes no image by a file's id";
    }
    return refusal_of(attachment, {Format::kOpenai,
                                   {"image/png", "image/jpeg", "image/gif", "image/webp",
                                    "application/pdf", "audio/wav", "audio/mpeg"},
                                   20'000'000});
  });
  if (part.kind == Part::Kind::kResult) part.name.clear();
  say_if_error(part);
  // Servers parse the arguments for their chat template, and refuse what is not an object.
  if (part.kind == Part::Kind::kCall &&
      (json::check(part.text) || !json::View(part.text).is_object()))
    part.text = arguments_as_object(part.text);
  if (part.kind == Part::Kind::kCall ? part.origin != Format::kOpenai || !part.is_whole
                                     : part.kind == Part::Kind::kText && !part.name.empty()) {
    part.name = identifier(part.name);
  }
  return part.kind != Part::Kind::kReasoning || part.is_whole;
}

class OpenaiMessages {
 public:
  explicit OpenaiMessages(const Request& request) : request_(request), dialect_(request.dialect) {}

  // Many chat templates refuse or skip a system message that is not the first.
  std::vector<std::string> write() && {
    if (!request_.system.empty())
      add(message("system").add("content", content_of(request_.system, "\n\n")));
    const FoldedHistory history(request_);
    current_turn_ = history.entries.data() + history.current_turn;
    std::vector<std::span<const Entry>> runs = runs_of(history.entries);
    if (dialect_.alternates) join_neighbours(runs);
    for (size_t i = 0; i < runs.size(); ++i) {
      const Speaker speaker = runs[i][0].part->speaker;
      if (speaker == Speaker::kUser) add_user(runs[i]);
      if (speaker == Speaker::kAssistant) add_step(runs[i], results_of(runs, i));
    }
    return std::move(messages_);
  }

 private:
  struct Json {
    std::string text;
    void append_to(std::string& out) const { out += text; }
  };

  static json::Object message(std::string_view role) { return json::Object().add("role", role); }
  void add(const json::Object& message) { messages_.push_back(message.json()); }

  static void join_neighbours(std::vector<std::span<const Entry>>& runs) {
    std::vector<std::span<const Entry>> joined;
    for (const std::span<const Entry> run : runs) {
      if (joined.empty() || joined.back()[0].part->speaker != run[0].part->speaker) {
        joined.push_back(run);
      } else {
        joined.back() = {joined.back().data(), joined.back().size() + run.size()};
      }
    }
    runs = std::move(joined);
  }

  // Such a template counts only the user's messages and the model's answers, and not its calls.
  void keep_alternating(bool is_user) {
    if (dialect_.alternates && is_user != expects_user_) {
      add(message(is_user ? "assistant" : "user")
              .add("content", is_user ? "[no reply]" : "[start]"));
    }
  }

  std::string block_of(const Attachment& attachment) const {
    json::Object inner;
    std::string_view type = "file";
    if (attachment.is_image() || attachment.source == Attachment::Source::kUrl) {
      type = attachment.is_image()   ? "image_url"
             : attachment.is_audio() ? "audio_url"
                                     : "video_url";
      inner.add("url", attachment.url()).add_if_any("detail", attachment.detail);
    } else if (attachment.source == Attachment::Source::kProvidersFile) {
      inner.add("file_id", attachment.data).add_if_any("filename", attachment.name);
    } else if (attachment.is_audio()) {
      type = "input_audio";
      inner.add("data", attachment.base64());
      inner.add("format", attachment.info.type == "audio/wav" ? "wav" : "mp3");
    } else {
      inner.add("filename", attachment.name.empty() ? "document.pdf" : attachment.name);
      inner.add("file_data", attachment.url());
    }
    return json::Object().add("type", type).add(type, inner).add_members(attachment.extra).json();
  }

  // A string, unless that would lose something.
  Json content_of(std::span<const Entry> entries, std::string_view separator = "\n") const {
    const auto mark_of = [&](const Part& part) {
      return json::Raw{dialect_.takes_cache_marks ? std::string_view(part.cache_mark) : ""};
    };
    if (std::ranges::none_of(entries, [&](const Entry& it) {
          return it.part->kind == Part::Kind::kText &&
                 (!it.part->attachments.empty() || !it.part->extra.empty() ||
                  !mark_of(*it.part).json.empty());
        })) {
      const std::string text = joined_text(entries, separator);
      return {text.empty() ? "null" : json::quote(text)};
    }
    json::Array blocks;
    for (const Entry& entry : entries) {
      const Part& part = *entry.part;
      if (part.kind != Part::Kind::kText) continue;
      json::Object block;
      if (!part.is_whole) block.add("type", "text").add("text", part.text);
      block.add_if_any("cache_control", mark_of(part));
      if (!part.text.empty()) blocks.add(block.add_members(part.extra));
      for (const Attachment& each : part.attachments) blocks.add(json::Raw{block_of(each)});
    }
    return {blocks.json()};
  }

  static std::string_view name_in(std::span<const Entry> run) {
    const auto named = std::ranges::find_if(run, [](const Entry& it) {
      return it.part->kind == Part::Kind::kText && !it.part->name.empty();
    });
    return named == run.end() ? "" : std::string_view(named->part->name);
  }

  void add_user(std::span<const Entry> run) {
    keep_alternating(true);
    expects_user_ = false;
    add(message("user").add("content", content_of(run)).add_if_any("name", name_in(run)));
  }

  std::string wanted_id(const Part& call) const {
    constexpr size_t kSizeMax = 40;
    if (dialect_.has_short_ids) {
      return call.id.size() == 9 && std::ranges::all_of(call.id, absl::ascii_isalnum) ? call.id
                                                                                      : "";
    }
    // A gateway that has put a signature in the id needs it back.
    const bool holds_signature = !call.signature.empty() && call.id.ends_with(call.signature);
    return call.id.size() <= kSizeMax || holds_signature ? call.id : "";
  }

  Json call_of(const Part& call, bool must_be_signed) {
    const std::string& id = ids_.for_call(wanted_id(call));
    if (call.is_whole) return {call.extra};
    json::Object out;
    out.add("id", id).add("type", "function");
    out.add("function", json::Object().add("name", call.name).add("arguments", call.text));
    const std::string_view signature = call.signer == Format::kGemini ? call.signature
                                       : must_be_signed               ? kNoThoughtSignature
                                                                      : std::string_view();
    if (dialect_.needs_signature && !signature.empty() &&
        !json::View(call.extra)["extra_content"]) {
      out.add("extra_content",
              json::Object().add("google", json::Object().add("thought_signature", signature)));
    }
    return {out.add_members(call.extra).json()};
  }

  void add_step(std::span<const Entry> step, std::span<const Entry> results) {
    json::Object reply = message("assistant");
    reply.add("content", content_of(step)).add_if_any("name", name_in(step));
    std::vector<const Part*> calls;
    std::unordered_set<std::string> members;
    for (const Entry& entry : step) {
      const Part& part = *entry.part;
      if (part.kind == Part::Kind::kCall) calls.push_back(&part);
      if (part.kind != Part::Kind::kReasoning && part.kind != Part::Kind::kOpaque) continue;
      for (const auto& [key, value] : json::View(part.extra).members()) {
        if (!members.insert(key).second) continue;
        reply.add(key, json::Raw{value.raw()});
      }
    }
    keep_alternating(false);
    expects_user_ = calls.empty();
    if (calls.empty()) return add(reply);

    ids_.allow_reuse();
    const size_t at_once = dialect_.makes_one_call ? 1 : calls.size();
    for (size_t first = 0; first < calls.size(); first += at_once) {
      json::Array list;
      for (size_t i = first; i < first + at_once; ++i) {
        list.add(call_of(*calls[i], i == first && step.data() >= current_turn_));
      }
      if (dialect_.needs_reasoning && !members.contains("reasoning_content")) {
        reply.add("reasoning_content", "");
      }
      add(reply.add("tool_calls", list));
      for (const Entry& result : results.subspan(first, at_once)) {
        add(message("tool")
                .add("tool_call_id", ids_.for_result())
                .add("content", result.part->text));
      }
      reply = message("assistant").add("content", json::Raw{"null"});
    }
    add_attachments_of(results);
  }

  // A tool's message can hold only text.
  void add_attachments_of(std::span<const Entry> results) {
    Part files{.text = "[attachments of the results above]"};
    for (const Entry& result : results) {
      std::ranges::copy(result.part->attachments, std::back_inserter(files.attachments));
    }
    if (!files.attachments.empty()) add_user(std::array{Entry{&files}});
  }

  const Request& request_;
  const Dialect& dialect_;
  const Entry* current_turn_ = nullptr;
  bool expects_user_ = true;
  CallIds ids_;
  std::vector<std::string> messages_;
};

Written write_openai(const Request& request) {
  return {.messages = OpenaiMessages(request).write()};
}

}  // namespace

Writer openai_writer() { return {Format::kOpenai, adapt_for_openai, write_openai, openai_tokens}; }

}  // namespace ctxvc::messages
