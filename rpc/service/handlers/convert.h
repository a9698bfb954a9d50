#pragma once

#include <optional>
#include <vector>

#include "base/error.h"
#include "engine/database/database.h"
#include "engine/prompt/render/prompt.h"
#include "rpc/service/handlers/handlers.h"
#include "rpc/wire/text.h"

// Conversions between the engine's types and the protocol's, for types that several calls share.
namespace ctxvc::handlers {

using wire::text;
using wire::view;

std::vector<std::string_view> views(capnp::List<capnp::Text>::Reader list);
FactRequest fact_request_from(wire::FactRequest::Reader request);
Subjects subjects_from(wire::Subjects::Reader given);
WriteOptions options_from(wire::WriteOptions::Reader options);
render::Options options_from(wire::RenderOptions::Reader given, capnp::Text::Reader within);

template <typename Union>
auto optional_from(Union given) {
  return given.isValue() ? std::optional(given.getValue()) : std::nullopt;
}

// The protocol's zero stands for "none" and for "never".
std::optional<Time> time_from(int64_t microseconds);
int64_t to_wire(Time time);

// `all` lists the engine's values for the enumerants after `unset`.
template <typename Ours, typename Theirs>
std::optional<Ours> choice_from(Theirs given, std::initializer_list<Ours> all) {
  const auto index = static_cast<size_t>(given);
  if (index > all.size())
    refuse("the request has a choice that this daemon doesn't know; upgrade it");
  return index == 0 ? std::nullopt : std::optional(all.begin()[index - 1]);
}

inline std::optional<Authority> authority_from(wire::Authority given) {
  return choice_from(given,
                     {Authority::kUser, Authority::kApi, Authority::kModel, Authority::kWeb});
}

wire::Trust to_wire(Trust trust);

void put(const FactView& fact, wire::Fact::Builder out);
void put(const Link& link, wire::Link::Builder out);
void put(const Snapshot& snapshot, wire::Snapshot::Builder out);
void put(const Conflict& conflict, wire::Conflict::Builder out);
void put(const Committed& committed, wire::Committed::Builder out);

void put(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder out);
void put(const std::vector<CommitId>& ids, capnp::List<capnp::Text>::Builder out);
void put(const std::vector<MessageId>& ids, capnp::List<uint64_t>::Builder out);
void put(const std::vector<MessageView>& messages, capnp::List<capnp::Text>::Builder out);
void put(const std::vector<MessageView>& messages, capnp::List<uint64_t>::Builder out);
void put(const std::vector<FactView>& facts, capnp::List<wire::Fact>::Builder out);

void put(const std::vector<DecisionView>& decisions, capnp::List<wire::Decision>::Builder out);
void put(const std::vector<policy::Finding>& findings, capnp::List<wire::Finding>::Builder out);
void put(const StoredAttachment& attachment, wire::Attachment::Builder out);
void put(const std::vector<StoredAttachment>& attachments,
         capnp::List<wire::Attachment>::Builder out);
void put(const Validated& validated, wire::Validation::Builder out);
void put(const NoteList& list, wire::Notes::Builder out);
void put(const NoticeView& notice, wire::Notice::Builder out);

// `message` is valid JSON.
void put_parts(std::string_view message, wire::MessageParts::Builder out);
void put(const std::vector<MessageView>& messages, capnp::List<wire::MessageParts>::Builder out);

// Calls write(item, element) for each pair. `out` has as many elements as there are items.
template <typename Items, typename List, typename Write>
void put_each(const Items& items, List out, Write write) {
  for (size_t i = 0; i < items.size(); ++i) write(items[i], out[i]);
}

// An empty cursor is left out.
template <typename Page>
void put_next(const std::string& next, Page out) {
  if (!next.empty()) out.setNext(text(next));
}

// Returns the result, or writes the conflict and returns null.
template <typename Result, typename AnyAnswer>
const Result* unless_conflict(const Outcome<Result>& outcome, AnyAnswer answer) {
  if (const auto* conflict = std::get_if<Conflict>(&outcome)) put(*conflict, answer.initConflict());
  return std::get_if<Result>(&outcome);
}

void put(const Outcome<Committed>& outcome, Answer<wire::Committed> answer);
// Adds the turn's prompt, or the reason why there is none.
void put_prompt_of(const Turn& turn, wire::Committed::Builder out);

}  // namespace ctxvc::handlers
