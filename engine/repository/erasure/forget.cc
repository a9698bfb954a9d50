#include "engine/repository/erasure/forget.h"

#include <algorithm>

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/catalog/trail.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/erasure/traces.h"
#include "engine/repository/format/era.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/page.h"
#include "engine/repository/objects/input.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/finder.h"

namespace ctxvc {
namespace {

// A job may have made something from the text, and no write may follow to wake it.
void wake_jobs(Handle& handle) {
  const VersionPtr main = handle->version(handle->branch(kMainBranch, handle.now()).head);
  const bool may_have_policy = main->state.document(Document::kPolicy) != ValueId::kNone ||
                               main->state.document(Document::kInherits) != ValueId::kNone;
  if (may_have_policy) handle->run_jobs_by(handle.now());
}

void check(const ForgetRequest& request) {
  using privacy::kTextBytesMin;
  if (int{!request.key.empty()} + int{!request.text.empty()} + int{request.everything} != 1) {
    refuse("say what to forget: a key, a text, or everything, and only one of them");
  }
  if (request.context.empty() == request.prefix.empty()) {
    refuse("say where to forget: in a context or under a prefix, and only one of them");
  }
  require_text(request.text, "the text");
  // An accent counts, since a short text is found only with its own accents.
  const size_t bytes = text::fold(request.text, text::Spacing::kNone).size() +
                       (text::accent_signature(request.text) != 0 ? 1 : 0);
  if (!request.text.empty() && bytes < kTextBytesMin) {
    refuse("the text is so short that it would be cut out of much else; give at least {} bytes",
           kTextBytesMin);
  }
  require_label(request.key, "the key");
  require_label(request.reason, "the reason");
  require_label(request.author, "the author");
  require_duration(request.grace, "the grace period");
}

// Calls `visit` with the handle of each context under the prefix, or else of the one named.
template <typename Visit>
void for_each_chosen(Repository& repository, std::string_view context, std::string_view prefix,
                     Visit visit) {
  if (prefix.empty()) {
    return repository.retrying([&] {
      Handle handle = repository.open(context);
      visit(handle);
    });
  }
  bool found = false;
  for (const Names::Entry& entry : repository.names().in_stored_order(prefix)) {
    repository.retrying([&] {
      if (Handle handle = repository.lock(entry.name)) {
        found = true;
        visit(handle);
      }
    });
  }
  if (!found) {
    fail(ErrorCode::kNotFound, "there is no context under {}; a prefix matches whole segments",
         in_quotes(prefix));
  }
}

// After another daemon has come between hiding and erasing. It may have been to erase.
void finish_erasure(Repository& repository, const ContextId& context, Serial serial) {
  repository.resuming([&] {
    std::optional<Handle> handle = repository.open(context);
    if (!handle) return;
    const Erasure::Status status = (*handle)->erasure(serial).status;
    if (status == Erasure::Status::kHidden) erase(*handle, serial);
    if (status == Erasure::Status::kRestored) {
      fail(ErrorCode::kOutcomeUnknown,
           "it was restored before it could be erased; forget it again");
    }
  });
}

// Whether a backup or a copy may hold values of the context that the store no longer does.
bool may_have_lost_values(const Context& context) {
  return context.rewrite_guard().row || era_of(context.store()) != 0;
}

bool has_been_trimmed(const Context& context) {
  bool has_seal = false;
  if (may_have_lost_values(context)) {
    context.commits().for_each(context.last_serial(),
                               [&](const Commit& commit) { has_seal = has_seal || commit.seal; });
  }
  return has_seal;
}

std::string without_copies(std::string_view text, const privacy::Redactor& redactor) {
  auto cut = redactor.redact(text);
  return cut ? std::move(cut->bytes) : std::string(text);
}

// The texts to look for. Under a prefix, a key's value in one context is looked for in all of them.
class Sought {
 public:
  // What was read of the key in one context.
  struct Versions {
    Serial read_up_to{};
    std::set<std::pair<ValueId, uint64_t>> common_traces;
    bool may_be_trimmed = false;
  };

  Sought(Repository& repository, const ForgetRequest& request) {
    privacy::Finder texts(request.bounds, kForgotten);
    privacy::Finder short_texts(privacy::Bounds::kWholeWords, kForgotten);
    if (!request.text.empty()) texts.add(request.text);
    if (!request.key.empty()) add_traces_of_key(repository, request, texts, short_texts);
    texts_.emplace(std::move(texts));
    short_texts_.emplace(std::move(short_texts));
  }

  const privacy::Redactor& texts() const { return *texts_; }
  // These could as well be something else, so their copies are left.
  const privacy::Redactor& short_texts() const { return *short_texts_; }
  size_t short_text_count() const { return short_hashes_.size(); }

  const Versions& versions_in(const ContextId& context) { return versions_[context]; }
  size_t trimmed_count() const {
    return std::ranges::count_if(versions_, [](auto& each) { return each.second.may_be_trimmed; });
  }

 private:
  void add_traces_of_key(Repository& repository, const ForgetRequest& request,
                         privacy::Finder& texts, privacy::Finder& short_texts) {
    PolicyWords policies;
    for_each_chosen(repository, request.context, request.prefix,
                    [&](Handle& handle) { policies.add_policies_of(repository, *handle); });
    for_each_chosen(repository, request.context, request.prefix, [&](Handle& handle) {
      Versions& versions = versions_[handle->id()] = {.read_up_to = handle->last_serial(),
                                                      .may_be_trimmed = has_been_trimmed(*handle)};
      const auto add_version = [&](ValueId id, const Value& value) {
        for_each_trace(value.bytes, [&](const Trace& trace) {
          if (trace.is_distinctive && !policies.include(trace.text)) return texts.add(trace.text);
          if (trace.is_distinctive) versions.common_traces.insert({id, trace.number});
          if (short_hashes_.insert(std::hash<std::string_view>()(trace.text)).second)
            short_texts.add(trace.text);
        });
      };
      handle->values().for_each_stored(versions_of_key(*handle, request.key), add_version);
    });
  }

  std::optional<privacy::Redactor> texts_;
  std::optional<privacy::Redactor> short_texts_;
  std::unordered_set<size_t> short_hashes_;
  std::map<ContextId, Versions> versions_;
};

// One `forget`, from context to context.
class Forgetter {
 public:
  Forgetter(Repository& repository, const ForgetRequest& request)
      : repository_(repository),
        request_(request),
        sought_(repository, request),
        reason_(screened_reason()) {}

  Forgotten run() && {
    for_each_chosen(repository_, request_.context, request_.prefix,
                    [&](Handle& handle) { forget_in(handle); });
    for (const auto& [context, serial] : unfinished_) finish_erasure(repository_, context, serial);
    result_.short_values = sought_.short_text_count();
    result_.trimmed = sought_.trimmed_count();
    if (request_.dry_run) return std::move(result_);

    // Even if nothing was found: an earlier call may have been cut off before these steps.
    if (is_at_once()) purge_pending(repository_);
    return std::move(result_);
  }

 private:
  bool is_at_once() const { return request_.grace == Duration::zero(); }

  // People write what they forget into their reason for it.
  std::string screened_reason() const {
    std::string reason = without_copies(request_.reason, sought_.texts());
    reason = without_copies(reason, sought_.short_texts());
    if (!request_.everything) return reason;
    std::vector<std::string> detected;
    for (auto& found : privacy::detect(reason, privacy::Detectors().set())) {
      detected.push_back(std::move(found.text));
    }
    return without_copies(reason, privacy::Redactor(detected, privacy::Bounds::kInsideWords));
  }

  void forget_in(Handle& handle) {
    const Sought::Versions& versions = sought_.versions_in(handle->id());
    Quarry quarry{request_.everything    ? Erasure::Scope::kContext
                  : request_.key.empty() ? Erasure::Scope::kText
                                         : Erasure::Scope::kKey,
                  request_.key, &sought_.texts(), &sought_.short_texts()};
    // Nothing was looking for the copies of a version that is newer than the reading of the key. It
    // is a write that came after this `forget`.
    quarry.is_later = [&](ValueId id) {
      return !request_.key.empty() && writer_of(id) > versions.read_up_to;
    };
    Reach reach = reach_of(*handle, quarry);

    Erasure erasure{.id = id_,
                    .scope = quarry.scope,
                    .key = std::string(request_.key),
                    .requested_at = began_at_,
                    .erase_at = began_at_ + request_.grace,
                    .whole = std::move(reach.whole),
                    .pending_cuts = std::move(reach.partial),
                    .bounds = request_.bounds,
                    .common_traces = versions.common_traces,
                    .prefix_length = request_.prefix.size()};
    for (const auto& [id, cuts] : erasure.pending_cuts) erasure.partial.push_back(id);
    const bool found = !erasure.whole.empty() || !erasure.partial.empty();
    if (!request_.dry_run) leave_trail(handle, found);
    if (!found && reach.names.empty() && reach.copies_left == 0) return;

    Receipt receipt = receipt_of(*handle, erasure);
    receipt.status = Receipt::Status::kPlanned;
    receipt.reason = reason_;
    receipt.author = request_.author;
    for (std::string* text : {&receipt.context, &receipt.prefix, &receipt.key, &receipt.author}) {
      *text = without_copies(*text, sought_.texts());
    }
    if (found && !request_.dry_run) carry_out(handle, erasure, receipt);
    report(std::move(receipt), std::move(reach));
  }

  // A backup or a copy may hold what this `forget` was meant for, even if the store doesn't.
  void leave_trail(Handle& handle, bool found) {
    if (!found && !may_have_lost_values(*handle)) return;
    trail::add_forget(*handle, began_at_);
    trail::add_unseen(*handle);
    if (found) return;
    backup_folders::add_mark(handle->batch(), repository_.random(), handle->id(), Serial::kNone);
    handle.save();
  }

  void carry_out(Handle& handle, Erasure& erasure, Receipt& receipt) {
    wake_jobs(handle);
    try {
      hide(handle, erasure, receipt.author, receipt.reason);
      if (is_at_once()) erase(handle, erasure.serial);
    } catch (const Overtaken&) {
      if (!handle.has_saved()) throw;
      if (is_at_once()) unfinished_.emplace_back(handle->id(), erasure.serial);
    }
    receipt.id = erasure.serial;
    receipt.status = is_at_once() ? Receipt::Status::kErased : Receipt::Status::kHidden;
    if (is_at_once()) receipt.settled_at = handle.now();
  }

  void report(Receipt receipt, Reach reach) {
    ++result_.contexts;
    if (budget_.full()) return;
    budget_.spend(sizeof(Receipt) + receipt.context.size() + receipt.reason.size());
    for (const auto* names : {&reach.keys, &reach.names}) {
      for (const std::string& name : *names) budget_.spend(name.size());
    }
    result_.receipts.emplace_back(std::move(receipt), std::move(reach));
  }

  Repository& repository_;
  const ForgetRequest& request_;
  const Time began_at_ = repository_.clock().now();
  const ErasureId id_ = repository_.random().draw<ErasureId>();
  Sought sought_;
  const std::string reason_;
  std::vector<std::pair<ContextId, Serial>> unfinished_;  // Hidden, but not yet erased.
  PageBudget budget_;
  Forgotten result_;
};

// Undoes those of the context's erasures in their grace period for which `is_chosen` holds.
void unhide_chosen(Repository& repository, Handle& handle,
                   const std::function<bool(const Veil&)>& is_chosen,
                   std::vector<Receipt>& restored) {
  erase_due(handle);  // The grace period ends on time, however late the scheduler is.
  std::vector<Receipt> chosen;
  for (const Veil& veil : handle->values().veils()) {
    if (!is_chosen(veil)) continue;
    Receipt& one = chosen.emplace_back(receipt_of(*handle, veil.erasure));
    one.status = Receipt::Status::kRestored;
    one.settled_at = handle.now();
  }
  for (Receipt& one : chosen) {
    wake_jobs(handle);
    unhide(handle, one.id);
    restored.push_back(std::move(one));
  }
}

}  // namespace

Receipt receipt_of(Context& context, const Erasure& erasure) {
  using Status = Receipt::Status;
  const uint64_t backups_behind =
      backup_folders::count_behind(context.store(), context.id(), erasure.serial);
  Status status = erasure.status == Erasure::Status::kHidden ? Status::kHidden : Status::kRestored;
  if (erasure.status == Erasure::Status::kErased) {
    const bool in_files =
        context.store().get(keys::purge(context.id(), erasure.serial)).has_value();
    status = in_files || backups_behind > 0 ? Status::kErasing : Status::kErased;
  }
  return {.context = context.name(),
          .prefix = context.name().substr(0, erasure.prefix_length),
          .id = erasure.serial,
          .scope = erasure.scope,
          .status = status,
          .key = erasure.key,
          .reason = std::string(context.values().text(erasure.reason)),
          .author = std::string(context.values().text(erasure.author)),
          .requested_at = erasure.requested_at,
          .erase_at = erasure.erase_at,
          .settled_at = erasure.settled_at,
          .values_removed = erasure.whole.size(),
          .values_redacted = erasure.partial.size(),
          .backups_behind = backups_behind,
          .reaches_files = !context.store().is_shared()};
}

Forgotten forget(Repository& repository, const ForgetRequest& request) {
  check(request);
  Forgotten result = Forgetter(repository, request).run();
  if (result.contexts == 0 && !request.key.empty()) {
    fail(ErrorCode::kNotFound,
         "no version of a fact {} is stored there; `audit` lists what "
         "has been erased{}",
         in_quotes(request.key),
         result.trimmed == 0 ? "" : ". If it was trimmed, forget its copies with `text`");
  }
  std::ranges::sort(result.receipts, {},
                    [](const auto& each) -> const std::string& { return each.first.context; });
  return result;
}

void count_backups_behind(Repository& repository, Forgotten& forgotten) {
  storage::Store& store = repository.store();
  const std::vector<backup_folders::Folder> folders = backup_folders::list(store);
  if (folders.empty()) return;
  forgotten.backups_behind =
      std::ranges::count_if(folders, [](const auto& it) { return !it.problem.empty(); });
  for (auto& [receipt, reach] : forgotten.receipts) {
    if (receipt.id == Serial::kNone) continue;
    // A receipt's name may have been cut.
    const auto context = repository.names().find(receipt.context);
    receipt.backups_behind = context ? backup_folders::count_behind(store, *context, receipt.id)
                                     : forgotten.backups_behind;
    if (receipt.status == Receipt::Status::kErased && receipt.backups_behind > 0) {
      receipt.status = Receipt::Status::kErasing;
    }
  }
}

std::vector<Receipt> unforget(Repository& repository, const UnforgetRequest& request) {
  std::optional<ErasureId> id;
  if (request.receipt != Serial::kNone) {
    repository.retrying([&] {
      const Handle handle = repository.open(request.context);
      for (const Veil& veil : handle->values().veils()) {
        if (veil.erasure.serial == request.receipt) id = veil.erasure.id;
      }
    });
  }
  const auto is_chosen = [&](const Veil& veil) {
    return veil.hides_key(request.key) || veil.erasure.id == id;
  };
  std::vector<std::string> names;
  if (request.prefix.empty()) {
    names.emplace_back(request.context);
  } else {
    repository.names().for_each(request.prefix,
                                [&](const auto& entry) { names.push_back(entry.name); });
    // The receipt's own context comes last, so that a call that is cut short can be repeated.
    std::stable_partition(names.begin(), names.end(),
                          [&](const auto& name) { return name != request.context; });
  }
  std::vector<Receipt> restored;
  for (const std::string& name : names) {
    repository.resuming([&] {
      Handle handle = repository.lock(name);
      if (request.prefix.empty()) handle.require();
      if (handle) unhide_chosen(repository, handle, is_chosen, restored);
    });
  }
  return restored;
}

}  // namespace ctxvc
