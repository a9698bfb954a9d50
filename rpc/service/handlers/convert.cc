#include "rpc/service/handlers/convert.h"

#include "messages/read/message.h"

namespace ctxvc::handlers {
namespace {

void put_file(const messages::Attachment& file, wire::MessageParts::File::Builder out) {
  if (file.source == messages::Attachment::Source::kStored)
    out.setId(text(std::string(messages::kAttachmentScheme) + file.data));
  out.setType(text(file.info.type));
  if (!file.name.empty()) out.setName(text(file.name));
}

}  // namespace

std::vector<std::string_view> views(capnp::List<capnp::Text>::Reader list) {
  std::vector<std::string_view> texts;
  texts.reserve(list.size());
  for (const capnp::Text::Reader each : list) texts.push_back(view(each));
  return texts;
}

WriteOptions options_from(wire::WriteOptions::Reader options) {
  return {.branch = view(options.getBranch()),
          .message = view(options.getMessage()),
          .author = view(options.getAuthor()),
          .metadata = view(options.getMetadata()),
          .expect = view(options.getExpect()),
          .request_id = view(options.getRequestId()),
          .force = options.getForce(),
          .sandboxed = options.getSandboxed(),
          .subjects = subjects_from(options.getAbout())};
}

FactRequest fact_request_from(wire::FactRequest::Reader request) {
  return {view(request.getContext()), view(request.getKey()), options_from(request.getOptions()),
          view(request.getSource())};
}

Subjects subjects_from(wire::Subjects::Reader given) {
  Subjects subjects{views(given.getSubjects()), view(given.getTenant())};
  if (given.hasSubject()) subjects.ids.push_back(view(given.getSubject()));
  return subjects;
}

std::optional<Time> time_from(int64_t microseconds) {
  return microseconds == 0 ? std::nullopt : std::optional(Time(Duration(microseconds)));
}

int64_t to_wire(Time time) { return time == kNever ? 0 : time.time_since_epoch().count(); }

wire::Trust to_wire(Trust trust) {
  constexpr std::array kAll = {wire::Trust::UNVERIFIED, wire::Trust::INFERRED,
                               wire::Trust::VERIFIED};
  return kAll.at(raw(trust));
}

void put(const FactView& fact, wire::Fact::Builder out) {
  const Fact& stored = *fact.fact;
  out.setKey(text(fact.key));
  out.setValue(text(fact.value->bytes));
  out.setWeight(fact.weight);
  out.setTrust(to_wire(fact.trust));
  out.setSource(text(fact.source));
  out.setLayer(static_cast<wire::Layer>(raw(stored.layer) + 1));
  out.setKind(text(stored.kind));
  out.setTurn(stored.turn);
  out.setDecay(fact.inherited_from.empty() ? stored.decay.factor : 1);
  if (!fact.inherited_from.empty()) out.setInheritedFrom(text(fact.inherited_from));
  out.setConfidence(stored.confidence);
  if (fact.span) out.setSpan(text(fact.span->bytes));
  if (fact.when) out.setWhen(text(fact.when->bytes));
  out.setObservedAt(to_wire(stored.observed_at));
  out.setValidUntil(to_wire(stored.valid_until));
  out.setPriority(stored.priority);
  out.setPii(stored.pii);
  if (stored.derived_from.empty()) return;
  auto inputs = out.initDerivedFrom(stored.derived_from.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs.set(i, text(stored.derived_from[i].name));
}

void put(const Link& link, wire::Link::Builder out) {
  out.setContext(text(link.context));
  out.setRev(text(link.rev));
  if (!link.canary.empty()) out.setCanary(text(link.canary));
  out.setPercent(link.percent);
  out.setShadow(link.shadow);
}

void put(const Snapshot& snapshot, wire::Snapshot::Builder out) {
  if (!snapshot.tools.empty()) out.setTools(text(snapshot.tools));
  if (!snapshot.settings.empty()) out.setSettings(text(snapshot.settings));
  out.setCommit(text(snapshot.commit.hex()));
  put(snapshot.parents, out.initParents(snapshot.parents.size()));
  out.setTurn(snapshot.turn);
  out.setIncarnation(text(snapshot.incarnation.hex()));
  out.setEpoch(snapshot.epoch);
  put(snapshot.facts, out.initFacts(snapshot.facts.size()));
  put_each(snapshot.deprecated, out.initDeprecated(snapshot.deprecated.size()),
           [](const auto& entry, wire::Deprecated::Builder deprecated) {
             deprecated.setKey(text(entry.first));
             deprecated.setReason(text(std::string(name_of(entry.second))));
           });
  put(snapshot.messages, out.initMessageIds(snapshot.messages.size()));
  put(snapshot.messages, out.initMessages(snapshot.messages.size()));
  if (!snapshot.inherits.empty()) {
    put_each(snapshot.inherits, out.initInherits(snapshot.inherits.size()),
             [](const Link& link, wire::Link::Builder element) { put(link, element); });
  }
  out.setEarlierMessages(snapshot.earlier_messages);
  out.setReset(snapshot.reset);
  if (snapshot.since) {
    out.setSince(text(snapshot.since->hex()));
    put(snapshot.removed, out.initRemoved(snapshot.removed.size()));
    put(snapshot.removed_messages, out.initRemovedMessages(snapshot.removed_messages.size()));
  }
  put_next(snapshot.next, out);
}

void put(const Conflict& conflict, wire::Conflict::Builder out) {
  const auto side = [](const ValuePtr& value) -> capnp::Text::Reader {
    return value ? text(value->bytes) : "null";
  };
  out.setMessage(text(conflict.message));
  if (!conflict.lost.empty()) put(conflict.lost, out.initLost(conflict.lost.size()));
  if (conflict.head) out.setHead(text(conflict.head->hex()));
  put_each(conflict.entries, out.initConflicts(conflict.entries.size()),
           [&](const Conflict::Entry& entry, wire::Conflict::Collision::Builder collision) {
             collision.setKey(text(entry.name));
             collision.setBase(side(entry.base));
             collision.setOurs(side(entry.ours));
             collision.setTheirs(side(entry.theirs));
             const auto is_null = [](const ValuePtr& value) {
               return value && value->bytes == "null";
             };
             if (!is_null(entry.base) && !is_null(entry.ours) && !is_null(entry.theirs)) return;
             std::vector<std::string> absent;
             if (!entry.base) absent.emplace_back("base");
             if (!entry.ours) absent.emplace_back("ours");
             if (!entry.theirs) absent.emplace_back("theirs");
             put(absent, collision.initAbsent(absent.size()));
           });
}

void put(const Committed& committed, wire::Committed::Builder out) {
  out.setCommit(text(committed.commit.hex()));
  out.setTurn(committed.turn);
  if (!committed.message_ids.empty()) {
    put(committed.message_ids, out.initMessageIds(committed.message_ids.size()));
  }
  if (!committed.lost.empty()) put(committed.lost, out.initLost(committed.lost.size()));
  out.setReplayed(committed.replayed);
  out.setUnchanged(committed.unchanged);
}

void put(const Outcome<Committed>& outcome, Answer<wire::Committed> answer) {
  if (const Committed* committed = unless_conflict(outcome, answer))
    put(*committed, answer.initOk());
}

void put(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder out) {
  for (size_t i = 0; i < texts.size(); ++i) out.set(i, text(texts[i]));
}

void put(const std::vector<CommitId>& ids, capnp::List<capnp::Text>::Builder out) {
  for (size_t i = 0; i < ids.size(); ++i) out.set(i, text(ids[i].hex()));
}

void put(const std::vector<MessageId>& ids, capnp::List<uint64_t>::Builder out) {
  for (size_t i = 0; i < ids.size(); ++i) out.set(i, raw(ids[i]));
}

void put(const std::vector<MessageView>& messages, capnp::List<capnp::Text>::Builder out) {
  for (size_t i = 0; i < messages.size(); ++i) out.set(i, text(messages[i].value->bytes));
}

void put(const std::vector<MessageView>& messages, capnp::List<uint64_t>::Builder out) {
  for (size_t i = 0; i < messages.size(); ++i) out.set(i, raw(messages[i].id));
}

void put(const std::vector<FactView>& facts, capnp::List<wire::Fact>::Builder out) {
  for (size_t i = 0; i < facts.size(); ++i) put(facts[i], out[i]);
}

void put(const std::vector<DecisionView>& decisions, capnp::List<wire::Decision>::Builder out) {
  const auto put_side = [](const DecisionView::Side& side, wire::Decision::Side::Builder element) {
    if (side.value) element.setValue(text(side.value->bytes));
    element.setSource(text(side.source));
  };
  put_each(decisions, out, [&](const DecisionView& decision, wire::Decision::Builder element) {
    element.setKey(text(decision.key));
    element.setVerdict(text(std::string(name_of(decision.verdict))));
    element.setRule(text(std::string(name_of(decision.ground))));
    put_side(decision.standing, element.initStanding());
    put_side(decision.offered, element.initOffered());
    element.setMessage(text(decision.explanation));
    element.setTime(to_wire(decision.time));
    element.setBranch(text(decision.branch));
    element.setAuthor(text(decision.author));
    if (decision.commit) element.setCommit(text(decision.commit->hex()));
  });
}

void put(const std::vector<policy::Finding>& findings, capnp::List<wire::Finding>::Builder out) {
  put_each(findings, out, [](const policy::Finding& finding, wire::Finding::Builder element) {
    element.setKey(text(finding.key));
    element.setRule(text(finding.rule));
    if (!finding.value.empty()) element.setValue(text(finding.value));
    element.setMessage(text(finding.message));
  });
}

void put(const NoticeView& notice, wire::Notice::Builder out) {
  out.setKind(text(std::string(name_of(notice.notice.kind))));
  out.setTime(to_wire(notice.time));
  out.setReceipt(raw(notice.notice.erasure));
  if (!notice.notice.key.empty()) out.setKey(text(notice.notice.key));
  if (!notice.notice.detector.empty()) out.setDetector(text(notice.notice.detector));
  out.setMessage(text(notice.explanation));
}

void put(const StoredAttachment& attachment, wire::Attachment::Builder out) {
  out.setId(text(reference_to(attachment.id)));
  out.setType(text(attachment.info.type));
  out.setSize(attachment.info.size);
  if (!attachment.name.empty()) out.setName(text(attachment.name));
  out.setWidth(attachment.info.width);
  out.setHeight(attachment.info.height);
  out.setPages(attachment.info.pages);
  out.setSha256(text(attachment.sha256));
}

void put(const std::vector<StoredAttachment>& attachments,
         capnp::List<wire::Attachment>::Builder out) {
  put_each(attachments, out,
           [](const StoredAttachment& each, auto element) { put(each, element); });
}

void put_parts(std::string_view message, wire::MessageParts::Builder out) {
  using Kind = wire::MessageParts::Kind;
  std::vector<messages::Part> parts = messages::read_parts(json::View(message)).list;
  std::erase_if(parts, [](const messages::Part& it) { return it.is_whole && it.text.empty(); });
  const messages::Heading heading = messages::heading_of(json::View(message), parts);
  out.setSpeaker(text(heading.label));
  if (!heading.name.empty()) out.setName(text(heading.name));
  put_each(parts, out.initParts(parts.size()),
           [](const messages::Part& part, wire::MessageParts::Part::Builder element) {
             const bool is_unknown = part.is_unread && part.kind == messages::Part::Kind::kText;
             element.setKind(is_unknown ? Kind::UNKNOWN : static_cast<Kind>(part.kind));
             element.setText(text(part.text));
             if (!part.name.empty()) element.setName(text(part.name));
             if (!part.id.empty()) element.setId(text(part.id));
             element.setIsError(part.is_error);
             if (part.attachments.empty()) return;
             put_each(part.attachments, element.initAttachments(part.attachments.size()), put_file);
           });
}

void put(const std::vector<MessageView>& messages, capnp::List<wire::MessageParts>::Builder out) {
  put_each(messages, out, [](const MessageView& message, auto element) {
    put_parts(message.stored->bytes, element);
  });
}

}  // namespace ctxvc::handlers
