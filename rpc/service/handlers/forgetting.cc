#include "base/error.h"
#include "engine/database/database.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"

namespace ctxvc::handlers {
namespace {

constexpr size_t kListedMax = 1000;

void put_receipt(const Receipt& receipt, wire::Receipt::Builder out) {
  out.setReceipt(raw(receipt.id));
  out.setContext(text(receipt.context));
  out.setScope(static_cast<wire::Receipt::Scope>(receipt.scope));
  if (!receipt.key.empty()) out.setKey(text(receipt.key));
  out.setStatus(static_cast<wire::Receipt::Status>(receipt.status));
  out.setReason(text(receipt.reason));
  out.setAuthor(text(receipt.author));
  out.setRequestedAt(to_wire(receipt.requested_at));
  out.setEraseAt(to_wire(receipt.erase_at));
  out.setSettledAt(to_wire(receipt.settled_at));
  out.setValuesRemoved(receipt.values_removed);
  out.setValuesRedacted(receipt.values_redacted);
  if (!receipt.prefix.empty()) out.setPrefix(text(receipt.prefix));
  out.setBackupsBehind(receipt.backups_behind);
  out.setBranchesRenamed(receipt.branches_renamed);
  out.setRemovesContext(receipt.drops_context);
  if (receipt.certificate) out.setCertificate(text(receipt.certificate->hex()));
  if (receipt.status == Receipt::Status::kErased && receipt.is_in_database) {
    out.setMayRemainIn("the database's log, replicas and backups");
  }
}

void put_forgotten(const Forgotten& forgotten, wire::Forgotten::Builder out) {
  out.setContexts(forgotten.contexts);
  out.setShortValues(forgotten.short_values);
  out.setAttachmentsUnsearched(forgotten.attachments_unsearched);
  out.setTrimmed(forgotten.trimmed);
  out.setBackupsBehind(forgotten.backups_behind);
  put_each(forgotten.receipts, out.initReceipts(forgotten.receipts.size()),
           [](const auto& entry, wire::Forgotten::Entry::Builder element) {
             const auto& [receipt, reach] = entry;
             put_receipt(receipt, element.initReceipt());
             put(std::vector(reach.keys.begin(), reach.keys.end()),
                 element.initFacts(reach.keys.size()));
             put(std::vector(reach.names.begin(), reach.names.end()),
                 element.initNamesLeft(reach.names.size()));
             if (!reach.passages.empty())
               put(reach.passages, element.initPassages(reach.passages.size()));
             element.setMessages(reach.messages);
             element.setAttachments(reach.attachments);
             element.setWrittenForPerson(reach.persons_values_left);
             element.setCopiesLeft(reach.copies_left);
           });
}

// `common` has the members that every `forget` has.
void open_case(Database& database, wire::ForgetRequest::Reader request, const ForgetRequest& common,
               Answer<wire::Forgotten> answer) {
  if (!common.context.empty() || !common.key.empty() || common.everything ||
      !common.attachment.empty())
    refuse(
        "`subject` and `everywhere` go with texts alone, not with a context, a key, an attachment "
        "or `all`");
  if (request.getEverywhere() && (request.hasSubject() || !common.prefix.empty()))
    refuse("`everywhere` doesn't go with a `subject` or a `prefix`");
  std::vector<std::string_view> texts = views(request.getTexts());
  if (request.hasText()) texts.push_back(common.text);
  Certified done = database.open_case(
      {.subject = {view(request.getSubject()), common.prefix, view(request.getTenant())},
       .has_subject = request.hasSubject(),
       .texts = std::move(texts),
       .number = view(request.getCase()),
       .reason = common.reason,
       .author = common.author,
       .grace = common.grace,
       .dry_run = common.dry_run,
       .waits = !request.getNoWait(),
       .bounds = common.bounds});
  auto out = answer.initOk();
  put_forgotten(done.findings.forgotten, out);
  out.setCertificate(text(done.certificate));
  std::vector<LeftValue>& left = done.findings.left;
  left.resize(std::min(left.size(), kListedMax));
  put_each(left, out.initLeft(left.size()),
           [](const LeftValue& it, wire::Forgotten::Left::Builder element) {
             constexpr size_t kShownBytesMax = 200;
             if (!it.key.empty()) element.setKey(text(it.key));
             if (!it.text.empty())
               element.setText(text(std::string(utf8_prefix(it.text, kShownBytesMax))));
             element.setWhy(static_cast<wire::Forgotten::Left::Reason>(it.reason));
           });
}

void forget(Database& database, wire::ForgetRequest::Reader request,
            Answer<wire::Forgotten> answer) {
  const auto after = request.getAfter();
  if (request.getNow() && after.isValue()) refuse("give a grace period or `now`, not both");
  const Duration grace = after.isValue() ? Duration(after.getValue()) : kDefaultGrace;
  const ForgetRequest given{.context = view(request.getContext()),
                            .prefix = view(request.getPrefix()),
                            .key = view(request.getKey()),
                            .text = view(request.getText()),
                            .everything = request.getAll(),
                            .attachment = view(request.getAttachment()),
                            .reason = view(request.getReason()),
                            .author = view(request.getAuthor()),
                            .grace = request.getNow() ? Duration::zero() : grace,
                            .dry_run = request.getDryRun(),
                            .bounds = request.getInsideWords() ? privacy::Bounds::kInsideWords
                                                               : privacy::Bounds::kWholeWords};
  if (request.hasSubject() || request.getEverywhere())
    return open_case(database, request, given, answer);
  if (request.getTexts().size() > 0 || request.getCase().size() > 0 || request.getNoWait())
    refuse("several texts, `case` and `no_wait` go only with `subject` or `everywhere`");
  const Forgotten forgotten = database.forget(given);
  put_forgotten(forgotten, answer.initOk());
}

void restore(Database& database, wire::RestoreRequest::Reader request,
             Answer<wire::Restored> answer) {
  const FactRequest fact = fact_request_from(request.getFact());
  const Subjects& subjects = fact.options.subjects;
  if (request.hasCertificate() || (fact.context.empty() && !subjects.ids.empty())) {
    if (!fact.context.empty() || !fact.key.empty() ||
        subjects.ids.size() + (request.getCertificate().size() > 0 ? 1 : 0) != 1)
      refuse(
          "to undo a whole request, give its `certificate` or its one `subject`, and no context or "
          "key");
    const Certified done = database.restore_case(
        view(request.getCertificate()),
        {subjects.ids.empty() ? "" : subjects.ids[0], view(request.getPrefix()), subjects.tenant});
    auto out = answer.initOk();
    out.initCommitted().setUnchanged(true);
    out.setCertificate(text(done.certificate));
    const auto& receipts = done.findings.forgotten.receipts;
    return put_each(
        receipts, out.initReceipts(receipts.size()),
        [](const auto& it, wire::Receipt::Builder element) { put_receipt(it.first, element); });
  }
  const auto outcome =
      database.restore(fact, Serial{request.getReceipt()}, view(request.getPrefix()));
  const Restored* restored = unless_conflict(outcome, answer);
  if (restored == nullptr) return;
  auto out = answer.initOk();
  put(restored->committed, out.initCommitted());
  put_each(restored->receipts, out.initReceipts(restored->receipts.size()), put_receipt);
}

// Whether the request names a prefix instead of a context.
template <typename Request>
bool is_by_prefix(Request request) {
  if (request.getPrefix().size() > 0 && request.getContext().size() > 0)
    refuse("give a context or a prefix, not both");
  return request.getPrefix().size() > 0;
}

void audit(Database& database, wire::AuditRequest::Reader request, Answer<wire::Audit> answer) {
  const std::string_view key = view(request.getKey());
  const std::string_view page = view(request.getPage());
  const Audit audit = is_by_prefix(request)
                          ? database.audit_under(view(request.getPrefix()), key, page)
                          : database.audit(view(request.getContext()), key, page);
  auto out = answer.initOk();
  put(audit.decisions, out.initDecisions(audit.decisions.size()));
  put_each(audit.erasures, out.initErasures(audit.erasures.size()), put_receipt);
  put_each(audit.alerts, out.initAlerts(audit.alerts.size()),
           [](const NoticeView& notice, wire::Notice::Builder element) { put(notice, element); });
  for (unsigned i = 0; i < audit.decided_in.size(); ++i)
    out.getDecisions()[i].setContext(text(audit.decided_in[i]));
  for (unsigned i = 0; i < audit.alerted_in.size(); ++i)
    out.getAlerts()[i].setRaisedIn(text(audit.alerted_in[i]));
  put_next(audit.next, out);
}

void drop(Database& database, wire::DropRequest::Reader request, Answer<wire::Dropped> answer) {
  const bool by_prefix = is_by_prefix(request);
  if (request.getDryRun() && !by_prefix)
    refuse("`dry_run` lists the contexts under a `prefix`; give one");
  Dropped dropped = by_prefix
                        ? database.drop_under(view(request.getPrefix()), request.getDryRun())
                        : Dropped{.backups_behind = database.drop(view(request.getContext()))};
  auto out = answer.initOk();
  out.setDropped(by_prefix ? request.getPrefix() : request.getContext());
  out.setBackupsBehind(dropped.backups_behind);
  out.setContexts(dropped.contexts.size());
  dropped.contexts.resize(std::min(dropped.contexts.size(), kListedMax));
  if (by_prefix) put(dropped.contexts, out.initNames(dropped.contexts.size()));
}

}  // namespace

void add_forgetting(Handlers& handlers) {
  handlers.add("forget", forget);
  handlers.add("restore", restore);
  handlers.add("audit", audit);
  handlers.add("drop", drop);
}

}  // namespace ctxvc::handlers
