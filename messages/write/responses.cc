// OpenAI's Responses API.

#include <algorithm>

#include "base/json_fields.h"
#include "base/json_view.h"
#include "base/text.h"
#include "messages/write/common.h"

namespace ctxvc::messages {

namespace {

bool adapt_for_responses(Part& part) {
  part.leave_out_attachments([&](const Attachment& attachment) -> std::string {
    if (part.speaker == Speaker::kAssistant || part.speaker == Speaker::kSystem) {
      return "responses takes attachments only from a user or a tool";
    }
    return refusal_of(attachment,
                      {Format::kResponses,
                       {"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"},
                       20'000'000});
  });
  if (part.origin != Format::kResponses) say_if_error(part);
  if (part.kind == Part::Kind::kCall) {
    part.name = identifier(part.name);
    if (is_blank(part.text)) part.text = "{}";
  } else if (part.kind != Part::Kind::kOpaque) {
    part.name.clear();
  }
  return part.kind != Part::Kind::kReasoning || part.origin == Format::kResponses;
}

class ResponsesInput {
 public:
  explicit ResponsesInput(const Request& request) : request_(request) {}

  std::vector<std::string> write() && {
    const std::vector<std::span<const Entry>> runs = runs_of(request_.history);
    for (size_t i = 0; i < runs.size(); ++i) {
      const Speaker speaker = runs[i][0].part->speaker;
      const bool follows_results = i > 0 && runs[i - 1][0].part->speaker == Speaker::kTool;
      if (speaker == Speaker::kUser) add_user(runs[i], follows_results);
      if (speaker == Speaker::kAssistant) add_step(runs[i], results_of(runs, i));
    }
    return std::move(items_);
  }

 private:
  void add(json::Object item, const Part& part) {
    items_.push_back(item.add_members(part.extra).json());
  }

  std::string block_of(const Attachment& attachment, std::string_view image_type) const {
    json::Object block;
    const bool is_image = attachment.is_image();
    block.add("type", is_image ? image_type : "input_file");
    if (attachment.source == Attachment::Source::kProvidersFile) {
      block.add("file_id", attachment.data);
    } else {
      block.add(is_image                 ? "image_url"
                : attachment.has_bytes() ? "file_data"
                                         : "file_url",
                attachment.url());
    }
    if (!is_image && attachment.has_bytes()) {
      block.add("filename", attachment.name.empty() ? "document.pdf" : attachment.name);
    }
    if (is_image && image_type == "input_image") {
      block.add("detail", attachment.detail.empty() ? "auto" : attachment.detail);
    }
    return block.add_members(attachment.extra).json();
  }

  void add_input_blocks(const Part& part, std::string_view extra, json::Array& blocks) const {
    if (!part.text.empty()) {
      blocks.add(
          json::Object().add("type", "input_text").add("text", part.text).add_members(extra));
    }
    for (const Attachment& each : part.attachments)
      blocks.add(json::Raw{block_of(each, "input_image")});
  }

  // The API drops reasoning that a user's message follows, so asides in a tool loop are the
  // developer's.
  void add_user(std::span<const Entry> run, bool follows_results) {
    bool is_plain = true;
    bool is_aside = follows_results;
    for (const Entry& entry : run) {
      const Part& part = *entry.part;
      if (part.kind == Part::Kind::kOpaque) add({}, part);
      if (part.kind != Part::Kind::kText) continue;
      is_plain = is_plain && part.attachments.empty() && part.origin != Format::kResponses;
      is_aside = is_aside && part.is_aside;
    }
    const std::string text = joined_text(run, "\n");
    if (is_plain && text.empty()) return;
    json::Object item;
    item.add_if_any("type", is_plain ? "" : "message").add("role", is_aside ? "developer" : "user");
    json::Array blocks;
    for (const Entry& entry : is_plain ? std::span<const Entry>() : run) {
      const Part& part = *entry.part;
      if (part.kind == Part::Kind::kText)
        add_input_blocks(part, part.is_whole ? "" : part.extra, blocks);
    }
    items_.push_back((is_plain ? item.add("content", text) : item.add("content", blocks)).json());
  }

  // The API refuses an item with an id if the reasoning that led to it is missing.
  std::string members_of(const Part& part) const {
    if (!lacks_reasoning_) return part.extra;
    json::Fields members((json::View(part.extra)));
    members.take("id");
    return members.rest();
  }

  void add_reply(std::span<const Entry> message) {
    const bool has_members = message[0].part->kind == Part::Kind::kOpaque;
    const std::string members = has_members ? members_of(*message[0].part) : "";
    json::Object item = json::Object().add("role", "assistant");
    json::Fields fields((json::View(members)));
    if (!fields["id"]) {
      fields.take("status");
      item.add("content", joined_text(message, "\n"));
      return items_.push_back(item.add_members(fields.rest()).json());
    }
    json::Array blocks;
    for (const Entry& entry : message.subspan(1)) {
      const Part& part = *entry.part;
      json::Object block;
      if (!part.is_whole) block.add("type", "output_text").add("text", part.text);
      if (!part.is_whole && !json::View(part.extra)["annotations"])
        block.add("annotations", json::Array());
      blocks.add(block.add_members(part.extra));
    }
    items_.push_back(item.add("content", blocks).add_members(members).json());
  }

  // The type of the output that answers a call as it came. Empty if the pair must go as a plain
  // function's, because the call is one, or the result lacks what its type demands.
  static std::string own_output_type(const Part& call, const Part& result) {
    const std::string type = call.is_whole ? json::View(call.extra)["type"].text() : "";
    if (type == "tool_search_call") return result.is_whole ? "tool_search_output" : "";
    if (type.empty() || (type == "computer_call" && result.attachments.size() != 1)) return "";
    return type + "_output";
  }

  void add_call(const Part& call, const Part& result) {
    constexpr size_t kIdSizeMax = 64;
    const std::string& id = ids_.for_call(call.id.size() <= kIdSizeMax ? call.id : "");
    const std::string members = members_of(call);
    json::Object item;
    if (!own_output_type(call, result).empty()) {
      if (id == call.id) return items_.push_back(members);
      json::Fields others((json::View(members)));
      others.take("call_id");
      return items_.push_back(item.add("call_id", id).add_members(others.rest()).json());
    }
    item.add("type", "function_call")
        .add("call_id", id)
        .add("name", call.name)
        .add("arguments", call.text);
    items_.push_back(item.add_members(call.is_whole ? "" : members).json());
  }

  void add_output(const Part& call, const Part& result) {
    const std::string own_type = own_output_type(call, result);
    const std::string& id = ids_.for_result();
    if (!own_type.empty() && result.is_whole) {
      return add(json::Object().add("call_id", id), result);
    }
    const std::string type = own_type.empty() ? "function_call_output" : own_type;
    json::Fields members((json::View(result.extra)));
    const bool is_as_it_came = members.take("type").text() == type;
    json::Object item;
    item.add("type", type).add("call_id", id);
    json::Array blocks;
    if (is_as_it_came && !result.content.empty()) {
      item.add("output", json::Raw{result.content});
    } else if (type == "computer_call_output") {
      item.add("output", json::Raw{block_of(result.attachments[0], "computer_screenshot")});
    } else if (type == "shell_call_output") {
      const auto outcome =
          json::Object().add("type", "exit").add("exit_code", result.is_error ? 1 : 0);
      item.add(
          "output",
          blocks.add(
              json::Object().add("stdout", result.text).add("stderr", "").add("outcome", outcome)));
    } else if (result.attachments.empty()) {
      item.add("output", result.text);
    } else {
      add_input_blocks(result, "", blocks);
      item.add("output", blocks);
    }
    if (is_as_it_came) item.add_members(members.rest());
    if (!is_as_it_came && type == "apply_patch_call_output") item.add("status", "failed");
    items_.push_back(item.json());
  }

  void add_step(std::span<const Entry> step, std::span<const Entry> results) {
    lacks_reasoning_ = std::ranges::any_of(step, [](const Entry& it) {
      return it.part->kind == Part::Kind::kReasoning && it.part->extra.empty();
    });
    std::vector<const Part*> calls;
    for (size_t i = 0; i < step.size(); ++i) {
      const Part& part = *step[i].part;
      if (part.kind == Part::Kind::kCall) {
        add_call(part, *results[calls.size()].part);
        calls.push_back(&part);
      } else if (part.kind == Part::Kind::kText || part.is_members()) {
        const size_t first = i;
        while (i + 1 < step.size() && step[i + 1].message == step[first].message &&
               step[i + 1].part->kind == Part::Kind::kText) {
          ++i;
        }
        add_reply(step.subspan(first, i + 1 - first));
      } else if (!part.extra.empty()) {
        add({}, part);
      }
    }
    for (size_t i = 0; i < calls.size(); ++i) add_output(*calls[i], *results[i].part);
  }

  const Request& request_;
  CallIds ids_;
  bool lacks_reasoning_ = false;  // In the step that is being written.
  std::vector<std::string> items_;
};

Written write_responses(const Request& request) {
  return {.system = json::quote(joined_text(request.system, "\n\n")),
          .messages = ResponsesInput(request).write()};
}

}  // namespace

Writer responses_writer() {
  return {Format::kResponses, adapt_for_responses, write_responses, openai_tokens};
}

}  // namespace ctxvc::messages
