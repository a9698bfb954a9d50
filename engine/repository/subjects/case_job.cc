#include "engine/repository/subjects/case_job.h"

#include <algorithm>

#include "base/check.h"
#include "engine/repository/children/inherited.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/objects/input.h"
#include "engine/repository/subjects/threads.h"
#include "engine/repository/transfer/backup/ledger_updates.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

using Status = Case::Status;

constexpr size_t kGivenTextsMax = 1000;
// How long a worker has a case to itself. It only spares work: two may safely do the same step.
constexpr Duration kCaseLease = std::chrono::seconds(3);

// Applies `edit` to the stored case with optimistic retry, unless its status is no longer that of
// `record`. Either way `record` is then the stored one.
bool update(Repository& repository, Case& record,
            const std::function<void(Case&, storage::Batch&)>& edit) {
  for (const Status status = record.status; record.status == status;) {
    Case after = record;
    storage::Batch batch;
    edit(after, batch);
    if (cases::replace(repository.store(), repository.random(), &record, after, batch)) {
      record = std::move(after);
      return true;
    }
    record = cases::find(repository.store(), record.id).value();
  }
  return false;
}

Time lease_end(const Repository& repository) { return repository.clock().now() + kCaseLease; }

void check(const CaseRequest& request) {
  if (!request.has_subject && request.texts.empty())
    refuse("only a text can be forgotten everywhere; give one");
  if (request.texts.size() > kGivenTextsMax) refuse("give at most {} texts", kGivenTextsMax);
  for (const std::string_view text : request.texts) require_forgettable(text);
  require_optional_name(request.number, "the case number");
  require_optional_name(request.reason, "the reason");
  require_optional_name(request.author, "the author");
  require_optional_name(request.subject.tenant, "the tenant");
  require_duration(request.grace, "the grace period");
}

// Copies the officer's words into the record, less all that they repeat of the person.
void describe(Case& record, const CaseRequest& request, const CasePlan& plan,
              const std::vector<LeftValue>& left) {
  std::vector<std::string> texts = plan.texts();
  if (privacy::Redactor(texts, plan.bounds).redact(request.number))
    refuse("the case number holds something that is to be forgotten; give one that doesn't");
  record.number = request.number;
  if (request.has_subject) texts.push_back(plan.subject);
  const privacy::Redactor identifying(texts, plan.bounds);
  record.author = without_copies(request.author, identifying);
  // A token may have one person's own prefix. The case then belongs to the prefix above it.
  std::string_view tenant = normal_tenant(request.subject.tenant);
  if (!covers(tenant, plan.scope)) tenant = "";
  while (identifying.redact(tenant)) tenant = folder_of(tenant);
  record.tenant = tenant;
  for (const LeftValue& each : left) texts.push_back(each.text);
  record.reason = without_detections(without_copies(request.reason, privacy::Redactor(texts)));
}

// The counts that no context's part has.
Tally tally_outside_parts(const CaseFindings& findings) {
  Tally tally;
  tally[Tally::kPersonalValuesLeft] = findings.left.size();
  tally[Tally::kContextsDamaged] = findings.damaged_contexts;
  return tally;
}

void end_search(Repository& repository, Case& record, const CaseFindings& findings) {
  Tally found = tally_outside_parts(findings);
  for (const auto& [context, part] : cases::parts_of(repository.store(), record.id)) found += part;
  update(repository, record, [&](Case& it, storage::Batch& batch) {
    it.status = Status::kHidden;
    it.hidden_at = repository.clock().now();
    it.due = it.erase_at;
    if (!it.was_interrupted) it.contexts_searched = it.contexts_in_scope;
    it.tally += found;
    cases::erase_plan(batch, it.id);
  });
}

CaseFindings run_search(Repository& repository, Case& record, const CasePlan& plan,
                        const std::stop_token& stop) {
  const auto note_progress = [&](size_t searched, size_t in_scope) {
    if (stop.stop_requested()) throw CaseLeft();
    const bool is_fresh = lease_end(repository) - record.due < kCaseLease / 6;
    if (is_fresh && in_scope == record.contexts_in_scope) return;
    const auto renew = [&](Case& it, storage::Batch&) {
      it.contexts_searched = searched;
      it.contexts_in_scope = in_scope;
      it.due = lease_end(repository);
    };
    if (!update(repository, record, renew)) throw CaseLeft();
  };
  try {
    CaseFindings findings = hide_all(repository, Case(record), plan, false, note_progress);
    end_search(repository, record, findings);
    return findings;
  } catch (const CaseLeft&) {
    return {};
  }
}

void resume_search(Repository& repository, Case& record, const std::stop_token& stop) {
  if (const auto plan = cases::plan_of(repository.store(), record.id)) {
    run_search(repository, record, CasePlan::decode(*plan), stop);
  } else if (update(repository, record, [](Case& it, auto&) { it.was_interrupted = true; })) {
    end_search(repository, record, {});
  }
}

// Runs steps that are independent of each other, so that one failure doesn't hold up the rest.
class Attempts {
 public:
  void run(const std::function<void()>& step) {
    try {
      step();
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
  }
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::exception_ptr failure_;
};

// Whether the case kept the context only for people who have been erased since, and nobody has
// committed to it after the request. It would have been dropped if the request had come later.
bool is_kept_for_nobody(Repository& repository, Context& context, const Case& record) {
  if (!labels_of(context).empty()) return false;
  const std::vector<Erasure> erasures = context.erasures();
  const auto own = std::ranges::find(erasures, record.id, &Erasure::id);
  if (own == erasures.end() || own->names.labels.empty()) return false;
  if (graph::is_thread(context)) {
    const std::string_view name =
        graph::thread_name_of(context.name(), graph::is_subgraph(context));
    for (const GraphThread& thread : find_threads(repository, {name})) {
      if (thread.is_about_others(own->names.labels)) return false;
    }
  }
  bool is_in_use = false;
  context.commits().for_each(context.last_serial(), [&](const Commit& it) {
    is_in_use = is_in_use || it.serial > own->serial;
  });
  return !is_in_use && !is_inherited_from(repository, {context.name(), context.id()}, {});
}

void erase_part(Repository& repository, const Case& record, const ContextId& id) {
  // Opening a context that the case drops does so.
  std::optional<Transaction> transaction = repository.open(id, Hidden::kInclude);
  if (!transaction) return;
  // The erasure is still pending if this daemon's clock is behind the one that set its time.
  if (const auto serial = pending_serial_of(**transaction, record.id)) {
    if ((*transaction)->erasure(*serial).names.drops_context) return transaction->drop();
    erase(*transaction, *serial);
  }
  if (!is_kept_for_nobody(repository, **transaction, record)) return;
  stop_pins_in_flight(repository, *transaction);
  if (is_kept_for_nobody(repository, **transaction, record)) transaction->drop();
}

void erase_parts(Repository& repository, Case& record) {
  update(repository, record, [&](Case& it, storage::Batch&) {
    if (it.status == Status::kHidden) it.status = Status::kErasing;
    it.due = lease_end(repository);
  });
  if (record.status != Status::kErasing) return;
  Attempts attempts;
  for (const auto& part : cases::parts_of(repository.store(), record.id))
    attempts.run([&] { repository.resuming([&] { erase_part(repository, record, part.first); }); });
  attempts.rethrow();
}

// How many of the contexts that the case kept have been dropped since.
uint64_t count_kept_and_gone(Repository& repository, const Case& record) {
  return std::ranges::count_if(cases::parts_of(repository.store(), record.id), [&](auto& part) {
    return part.second[Tally::kContextsKept] > 0 &&
           !repository.summary_of(part.first, Hidden::kInclude);
  });
}

// A case stays `erasing` for as long as a backup folder's ledger lacks it.
void complete(Repository& repository, std::span<Case> records) {
  if (records.empty()) return;
  purge_pending(repository);
  backup::update_ledgers(repository, backup::IfBusy::kWait);
  std::vector<std::string> ledgers;
  for (const backup_folders::Folder& folder : backup::known_folders(repository)) {
    if (!folder.problem.empty()) return;
    ledgers.push_back(folder.path);
  }
  const std::string log_position = repository.store().log_position();
  for (Case& each : records) {
    if (each.status != Status::kErasing) continue;
    const uint64_t gone = count_kept_and_gone(repository, each);
    update(repository, each, [&](Case& it, storage::Batch&) {
      it.tally[Tally::kContextsKept] -= gone;
      it.tally[Tally::kContextsRemoved] += gone;
      it.status = it.was_interrupted ? Status::kInterrupted : Status::kErased;
      it.settled_at = repository.clock().now();
      it.ledgers = ledgers;
      it.log_position = log_position;
    });
  }
  backup::update_ledgers(repository, backup::IfBusy::kLeaveForLater);
}

void restore_parts(Repository& repository, Case& record, std::vector<Receipt>& receipts) {
  // The grace period may end in the middle. The certificate then counts what was too late.
  Tally erased;
  const std::map<ContextId, Tally> stored = cases::parts_of(repository.store(), record.id);
  std::vector<std::pair<ContextId, Tally>> parts(stored.begin(), stored.end());
  // A subgraph comes back under its thread, whose name must be settled first.
  std::stable_partition(parts.begin(), parts.end(), [&](const auto& part) {
    const auto context = repository.summary_of(part.first, Hidden::kInclude);
    return !context || !context->is_subgraph;
  });
  for (const auto& part : parts) {
    bool is_back = false;
    repository.resuming([&] {
      std::optional<Transaction> transaction = repository.open(part.first, Hidden::kInclude);
      if (!transaction) return;
      if (const auto serial = pending_serial_of(**transaction, record.id))
        receipts.push_back(undo_erasure(*transaction, *serial));
      is_back = std::ranges::none_of((*transaction)->erasures(), [&](const Erasure& it) {
        return it.id == record.id && it.status == Erasure::Status::kErased;
      });
    });
    if (!is_back) erased += part.second;
  }
  update(repository, record, [&](Case& it, storage::Batch&) {
    it.status = Status::kRestored;
    it.settled_at = repository.clock().now();
    it.tally = erased;
  });
  backup::update_ledgers(repository, backup::IfBusy::kLeaveForLater);
}

// Nothing is kept of an erased person's id. So a request that is made a second time would find only
// another tenant's person with that id, and could not tell that it is the wrong one.
void require_tenant_if_ids_repeat(Repository& repository, const SubjectQuery& query,
                                  const Person& person) {
  if (!query.tenant.empty() ||
      (!query.prefix.empty() && person.tenant == normal_tenant(query.prefix)))
    return;
  cases::for_each(repository.store(), std::nullopt, [&](const Case& it) {
    if (!it.had_namesakes || it.status == Status::kRestored) return true;
    refuse(
        "a person whose id another tenant also used has been forgotten in this store, so an id "
        "alone may now mean someone else; if you mean the person of {0}, give {0} as `{1}`{2}",
        in_quotes(person.tenant.empty() ? "/" : person.tenant),
        person.tenant.empty() ? "tenant" : "prefix",
        person.tenant.empty() ? "" : ", which also limits the search for copies");
  });
}

}  // namespace

OpenedCase open_case(Repository& repository, const CaseRequest& request) {
  check(request);
  CasePlan plan{.scope = std::string(request.subject.scope()),
                .tenant = std::string(normal_tenant(request.subject.scope())),
                .bounds = request.bounds,
                .given = {request.texts.begin(), request.texts.end()}};
  std::vector<LeftValue> left;
  Person person;
  if (request.has_subject) {
    person = require_person(repository, request.subject);
    require_tenant_if_ids_repeat(repository, request.subject, person);
    plan.subject = SubjectId(request.subject.id).text();
    left = plan_for(repository, person, plan);
  }

  const Time now = repository.clock().now();
  OpenedCase opened{{.id = cases::new_id(repository.random(), now),
                     .has_subject = request.has_subject,
                     .has_prefix = !plan.scope.empty(),
                     .had_namesakes = person.has_namesakes,
                     .requested_at = now,
                     .erase_at = now + request.grace,
                     .due = request.waits ? lease_end(repository) : now}};
  Case& record = opened.record;
  describe(record, request, plan, left);
  record.tally[Tally::kPersonalValuesLeft] = left.size();
  CaseFindings& findings = opened.findings;
  if (request.dry_run) {
    findings = hide_all(repository, record, plan, true, [&](size_t searched, size_t in_scope) {
      record.contexts_searched = searched;
      record.contexts_in_scope = in_scope;
    });
    record.tally += findings.tally;
    record.tally += tally_outside_parts(findings);
  } else {
    storage::Batch batch;
    cases::put_plan(batch, record.id, plan.encode());
    CHECK(cases::replace(repository.store(), repository.random(), nullptr, record, batch));
    repository.sync();
  }
  if (!request.dry_run && request.waits) {
    try {
      findings = run_search(repository, record, plan, {});
      if (request.grace == Duration::zero() && record.status != Status::kSearching) {
        erase_parts(repository, record);
        complete(repository, {&record, 1});
      } else {
        backup::update_ledgers(repository, backup::IfBusy::kLeaveForLater);
      }
    } catch (const Error& error) {
      fail(ErrorCode::kOutcomeUnknown,
           "the request is stored as the certificate {}, and the daemon keeps trying: {}",
           record.id.hex(), error.what());
    }
  }
  for (auto& [receipt, affected] : findings.forgotten.receipts) {
    if (receipt.id == Serial::kNone || record.status < Status::kErasing) continue;
    receipt.status = record.is_final() ? Receipt::Status::kErased : Receipt::Status::kErasing;
    receipt.settled_at = record.settled_at;
  }
  std::ranges::move(left, std::back_inserter(findings.left));
  const privacy::Redactor texts(plan.texts(), plan.bounds);
  for (LeftValue& each : findings.left) {
    if (!request.dry_run) each.key = without_copies(each.key, texts);
    if (!request.dry_run || plan.hidden.contains(each.text)) each.text.clear();
  }
  return opened;
}

Case require_case(Repository& repository, std::string_view id, std::string_view tenant) {
  const std::optional<std::string> bytes = from_hex(id);
  std::optional<Case> found;
  if (bytes && bytes->size() == sizeof(ErasureId))
    found = cases::find(repository.store(), Decoder(*bytes).id<ErasureId>());
  if (!found || !covers(normal_tenant(tenant), found->tenant)) {
    fail(ErrorCode::kNotFound, "there is no certificate {}; `certificate/list` has their ids",
         in_quotes(id));
  }
  return std::move(*found);
}

Case case_hiding(Repository& repository, const SubjectQuery& query) {
  std::optional<ErasureId> newest;
  for (const auto& each : find_person(repository, query, Hidden::kInclude).contexts) {
    const View view = repository.view(each.context.id, Hidden::kInclude);
    if (!view) continue;
    for (const PendingErasure& pending : view->values().pending_erasures()) {
      const std::vector<LabelId>& labels = pending.erasure.names.labels;
      if (std::ranges::find_first_of(labels, each.labels) != labels.end() &&
          (!newest || pending.erasure.id.view() > newest->view()))
        newest = pending.erasure.id;
    }
  }
  if (!newest) fail(ErrorCode::kNotFound, "no `forget` of that subject is in its grace period");
  Case record = require_case(repository, newest->hex(), "");
  if (!covers(normal_tenant(query.tenant), record.tenant)) {
    fail(ErrorCode::kDenied,
         "that `forget` was not made for the tenant {}; ask whoever made it to restore it",
         in_quotes(query.tenant));
  }
  return record;
}

Case restore_case(Repository& repository, Case record, std::vector<Receipt>& receipts) {
  if (record.status == Status::kHidden && repository.clock().now() < record.erase_at) {
    update(repository, record, [&](Case& it, storage::Batch&) {
      it.status = Status::kRestoring;
      it.due = lease_end(repository);
    });
  }
  if (record.status == Status::kRestoring) restore_parts(repository, record, receipts);
  if (record.status == Status::kRestored) return record;
  if (record.status == Status::kSearching)
    fail(ErrorCode::kUnavailable,
         "that `forget` is still searching; restore it once it is `hidden`");
  fail(ErrorCode::kNotFound, "the grace period of that `forget` ended at {}",
       format_time(record.erase_at));
}

void advance_cases(Repository& repository, const std::stop_token& stop) {
  std::vector<Case> erased;
  Attempts attempts;
  for (const auto& [id, time] : cases::list_open(repository.store())) {
    if (time > repository.clock().now() || stop.stop_requested()) continue;
    std::optional<Case> record = cases::find(repository.store(), id);
    if (!record || record->is_final()) continue;
    attempts.run([&] {
      std::vector<Receipt> receipts;
      if (record->status == Status::kSearching) resume_search(repository, *record, stop);
      if (record->status == Status::kRestoring) restore_parts(repository, *record, receipts);
      if ((record->status != Status::kHidden && record->status != Status::kErasing) ||
          record->erase_at > repository.clock().now())
        return;
      erase_parts(repository, *record);
      erased.push_back(std::move(*record));
    });
  }
  complete(repository, erased);
  if (!repository.is_synced()) repository.sync();
  attempts.rethrow();
}

}  // namespace ctxvc
