#include "engine/context/calls/record.h"

#include <algorithm>

#include "base/error.h"
#include "base/json_fields.h"
#include "base/json_writer.h"
#include "engine/repository/history/attachments.h"
#include "engine/repository/history/revision.h"
#include "messages/call/essence.h"

namespace ctxvc::calls {
namespace {

using messages::CallRequest;

uint64_t count_in(json::View value) {
  return static_cast<uint64_t>(std::clamp(value.number().value_or(0), 0.0, 0x1p53));
}

}  // namespace

std::string Record::to_json() const {
  return json::Object()
      .add("provider", provider)
      .add("api", name_of(api))
      .add("request", request.hex())
      .add_if_any("epoch", epoch)
      .add_if_any("instructions", has_instructions)
      .add_if_any("implied", implied_count)
      .add_if_any("guess", is_guess)
      .add_if_any("input", input == CallRequest::Input::kText   ? "text"
                           : input == CallRequest::Input::kNone ? "none"
                                                                : "")
      .add_if_any("references", json::Array::of(references))
      .add_if_any("options", json::Raw{options})
      .add_if_any("recall_from", recall_from)
      .add_if_any("incomplete", is_incomplete)
      .json();
}

std::optional<Record> Record::parse(json::View call) {
  const json::Fields fields(call);
  const auto* api = std::ranges::find(messages::kFormatNames, fields["api"].text());
  const std::optional<CommitId> request = parse_commit_id(fields["request"].text());
  if (api == messages::kFormatNames.end() || !request) return std::nullopt;
  const std::string input = fields["input"].text();
  Record record{
      .provider = fields["provider"].text(),
      .api = static_cast<messages::Format>(api - messages::kFormatNames.begin()),
      .request = *request,
      .epoch = count_in(fields["epoch"]),
      .has_instructions = fields["instructions"].is_true(),
      .implied_count = count_in(fields["implied"]),
      .is_guess = fields["guess"].is_true(),
      .input = input == "text"   ? CallRequest::Input::kText
               : input == "none" ? CallRequest::Input::kNone
                                 : CallRequest::Input::kList,
      .options = std::string(fields["options"].is_object() ? fields["options"].raw() : ""),
      .recall_from = fields["recall_from"].text(),
      .is_incomplete = fields["incomplete"].is_true()};
  for (const json::View each : fields["references"].elements())
    record.references.push_back(count_in(each));
  return record;
}

json::View call_in(Context& context, const Commit& commit) {
  return json::View(context.values().text(commit.metadata))["call"];
}

CallRequest request_of(Context& context, const Record& record, bool is_whole) {
  const CommitPtr commit = find_commit(context, record.request);
  if (!commit) refuse("the commit of the call's request has been collected or trimmed");
  const VersionPtr version = context.version(commit->serial);
  Values& values = context.values();
  CallRequest request{
      .api = record.api,
      .input = record.input,
      .tools = std::string(values.text(version->state.document(Document::kTools))),
      .settings = std::string(values.text(version->state.document(Document::kSettings))),
      .options = record.options};
  const size_t first_sent = raw(record.has_instructions) + (is_whole ? 0 : record.implied_count);
  for (size_t next = 0; const auto& [key, message] : version->state.messages()) {
    const size_t index = next++;
    const bool is_instructions = index == 0 && record.has_instructions;
    if (index < first_sent && !is_instructions) continue;
    const ValuePtr value = as_it_came(context, values.readable(message.value));
    if (!value) continue;
    const json::View stored(value->bytes);
    if (is_instructions) {
      request.instructions = stored["content"].raw();
    } else if (!is_whole && std::ranges::binary_search(record.references, index)) {
      request.messages.push_back(json::Object()
                                     .add("type", "item_reference")
                                     .add("id", messages::item_id_of(stored))
                                     .json());
    } else {
      request.messages.push_back(value->bytes);
    }
  }
  if (is_whole) request.detach_from_provider();
  return request;
}

}  // namespace ctxvc::calls
