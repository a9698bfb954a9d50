#include "base/error.h"
#include "engine/database/database.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"

namespace ctxvc::handlers {
namespace {

FactRequest fact_request_from(wire::FactRequest::Reader request) {
  return {view(request.getContext()), view(request.getKey()), options_from(request.getOptions()),
          view(request.getSource())};
}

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
  if (receipt.status == Receipt::Status::kErased && !receipt.reaches_files) {
    out.setMayRemainIn("the database's free space, log, replicas and backups");
  }
}

void set_policy(Database& database, wire::PolicyRequest::Reader request,
                Answer<wire::Committed> answer) {
  put(database.set_policy(view(request.getContext()), view(request.getPolicy()),
                          view(request.getName()), options_from(request.getOptions()),
                          view(request.getWithin())),
      answer);
}

void show_policy(Database& database, wire::RevisionRequest::Reader request,
                 Answer<wire::Policy> answer) {
  const PolicyText policy =
      database.show_policy(view(request.getContext()), view(request.getRev()));
  auto out = answer.initOk();
  out.setCommit(text(policy.commit.hex()));
  out.setPolicy(text(policy.yaml));
  if (!policy.fields_schema.empty()) out.setSchema(text(policy.fields_schema));
}

void validate(Database& database, wire::RevisionRequest::Reader request,
              Answer<wire::Validation> answer) {
  put(database.validate(view(request.getContext()), view(request.getRev())), answer.initOk());
}

void review(Database& database, wire::RevisionRequest::Reader request,
            Answer<wire::Review> answer) {
  const Review review =
      database.review(view(request.getContext()), view(request.getRev()), view(request.getPage()));
  auto out = answer.initOk();
  out.setCommit(text(review.commit.hex()));
  put_each(review.claims, out.initConflicts(review.claims.size()),
           [](const Review::Claim& claim, wire::Review::Claim::Builder element) {
             element.setKey(text(claim.key));
             if (claim.standing) put(*claim.standing, element.initStanding());
             if (claim.offered) put(*claim.offered, element.initOffered());
             element.setOfferedBy(text(claim.offered_by));
           });
  put(review.doubtful, out.initDoubtful(review.doubtful.size()));
  put(review.unverified, out.initUnverified(review.unverified.size()));
  put(review.holds, out.initHolds(review.holds.size()));
  put_next(review.next, out);
}

void resolve(Database& database, wire::ResolveRequest::Reader request,
             Answer<wire::Committed> answer) {
  if (request.hasValue() == (request.getChoice() != wire::ResolveRequest::Choice::UNSET)) {
    refuse("say how to settle it, with either a choice or a value");
  }
  const Resolution resolution = request.hasValue() ? Resolution::kValue
                                : request.getChoice() == wire::ResolveRequest::Choice::ACCEPT
                                    ? Resolution::kAccept
                                    : Resolution::kReject;
  put(database.resolve(fact_request_from(request.getFact()), resolution, view(request.getValue())),
      answer);
}

void audit(Database& database, wire::AuditRequest::Reader request, Answer<wire::Audit> answer) {
  const Audit audit =
      database.audit(view(request.getContext()), view(request.getKey()), view(request.getPage()));
  auto out = answer.initOk();
  put(audit.decisions, out.initDecisions(audit.decisions.size()));
  put_each(audit.erasures, out.initErasures(audit.erasures.size()), put_receipt);
  put_each(audit.alerts, out.initAlerts(audit.alerts.size()),
           [](const NoticeView& notice, wire::Notice::Builder element) { put(notice, element); });
  put_next(audit.next, out);
}

void deprecate(Database& database, wire::FactRequest::Reader request,
               Answer<wire::Committed> answer) {
  put(database.deprecate(fact_request_from(request)), answer);
}

void restore(Database& database, wire::RestoreRequest::Reader request,
             Answer<wire::Restored> answer) {
  const auto outcome = database.restore(fact_request_from(request.getFact()),
                                        Serial{request.getReceipt()}, view(request.getPrefix()));
  const Restored* restored = unless_conflict(outcome, answer);
  if (restored == nullptr) return;
  auto out = answer.initOk();
  put(restored->committed, out.initCommitted());
  put_each(restored->receipts, out.initReceipts(restored->receipts.size()), put_receipt);
}

void forget(Database& database, wire::ForgetRequest::Reader request,
            Answer<wire::Forgotten> answer) {
  const auto after = request.getAfter();
  if (request.getNow() && after.isValue()) refuse("give a grace period or `now`, not both");
  const Duration grace = after.isValue() ? Duration(after.getValue()) : kDefaultGrace;
  const Forgotten forgotten =
      database.forget({.context = view(request.getContext()),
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
                                                          : privacy::Bounds::kWholeWords});
  auto out = answer.initOk();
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
             element.setMessages(reach.messages);
             element.setAttachments(reach.attachments);
             element.setCopiesLeft(reach.copies_left);
           });
}

}  // namespace

void put(const Validated& validated, wire::Validation::Builder out) {
  const auto& [commit, report] = validated;
  using Status = wire::Validation::Status;
  out.setCommit(text(commit.hex()));
  out.setStatus(!report.errors.empty()    ? Status::RED
                : report.warnings.empty() ? Status::GREEN
                                          : Status::YELLOW);
  put(report.errors, out.initErrors(report.errors.size()));
  put(report.warnings, out.initWarnings(report.warnings.size()));
}

void add_rules(Handlers& handlers) {
  handlers.add("policy/set", set_policy);
  handlers.add("policy/show", show_policy);
  handlers.add("validate", validate);
  handlers.add("review", review);
  handlers.add("resolve", resolve);
  handlers.add("audit", audit);
  handlers.add("deprecate", deprecate);
  handlers.add("restore", restore);
  handlers.add("forget", forget);
}

}  // namespace ctxvc::handlers
