#include "engine/repository/erasure/forget.h"

#include <algorithm>

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/catalog/cases.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/erasure/search_texts.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/history/attachments.h"
#include "engine/repository/objects/input.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/finder.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

void check(const ForgetRequest& request) {
  if (int{!request.key.empty()} + int{!request.text.empty()} + int{request.everything} +
          int{!request.attachment.empty()} !=
      1) {
    refuse("say what to forget: a key, a text, an attachment or everything, and only one of them");
  }
  if (request.context.empty() == request.prefix.empty()) {
    refuse("say where to forget: in a context or under a prefix, and only one of them");
  }
  if (!request.attachment.empty() && !parse_attachment_id(request.attachment)) {
    refuse("{} is not an attachment's id; `attachments` lists them", in_quotes(request.attachment));
  }
  if (!request.text.empty()) require_forgettable(request.text);
  require_optional_name(request.key, "the key");
  require_optional_name(request.reason, "the reason");
  require_optional_name(request.author, "the author");
  require_duration(request.grace, "the grace period");
}

// Calls `visit` with a transaction on each context under the prefix, or else on the one named.
template <typename Visit>
void for_each_chosen(Repository& repository, std::string_view context, std::string_view prefix,
                     Visit visit) {
  if (prefix.empty()) {
    return repository.retrying([&] {
      Transaction transaction = repository.open(context);
      visit(transaction);
    });
  }
  bool found = false;
  for (const Names::Entry& entry : repository.names().in_stored_order(prefix, Hidden::kInclude)) {
    repository.retrying([&] {
      // A hidden context may yet be restored, so it is searched too.
      if (std::optional<Transaction> transaction = repository.open(entry.id, Hidden::kInclude)) {
        found = true;
        visit(*transaction);
      }
    });
  }
  if (!found) fail_as_empty_prefix(prefix);
}

// Finishes an erasure that was hidden, but then lost a race with another daemon before it could be
// erased. That daemon may have erased it already.
void finish_erasure(Repository& repository, const ContextId& context, Serial serial) {
  repository.resuming([&] {
    std::optional<Transaction> transaction = repository.open(context, Hidden::kInclude);
    if (!transaction) return;
    const Erasure::Status status = (*transaction)->erasure(serial).status;
    if (status == Erasure::Status::kHidden) erase(*transaction, serial);
    if (status == Erasure::Status::kRestored) {
      fail(ErrorCode::kOutcomeUnknown,
           "it was restored before it could be erased; forget it again");
    }
  });
}

bool has_been_trimmed(const Context& context) {
  bool has_seal = false;
  if (may_have_lost_values(context)) {
    context.commits().for_each(context.last_serial(),
                               [&](const Commit& commit) { has_seal = has_seal || commit.seal; });
  }
  return has_seal;
}

// The texts to look for. Under a prefix, a key's value in one context is looked for in all of them.
class TextsToFind {
 public:
  // What reading the key's versions found in one context.
  struct Versions {
    Serial read_up_to{};
    std::set<std::pair<ValueId, uint64_t>> common_texts;
    bool may_be_trimmed = false;
  };

  TextsToFind(Repository& repository, const ForgetRequest& request) {
    privacy::Finder texts(request.bounds, kForgotten);
    privacy::Finder short_texts(privacy::Bounds::kWholeWords, kForgotten);
    if (!request.text.empty()) texts.add(request.text);
    if (!request.key.empty()) add_texts_of_key(repository, request, texts, short_texts);
    texts_.emplace(std::move(texts));
    short_texts_.emplace(std::move(short_texts));
  }

  const privacy::Redactor& texts() const { return *texts_; }
  // Texts that are too short or too common to identify a copy. Their matches are counted, not cut.
  const privacy::Redactor& short_texts() const { return *short_texts_; }
  size_t short_text_count() const { return short_hashes_.size(); }

  const Versions& versions_in(const ContextId& context) { return versions_[context]; }
  size_t trimmed_count() const {
    return std::ranges::count_if(versions_, [](auto& each) { return each.second.may_be_trimmed; });
  }

 private:
  void add_texts_of_key(Repository& repository, const ForgetRequest& request,
                        privacy::Finder& texts, privacy::Finder& short_texts) {
    PolicyWords policies;
    for_each_chosen(repository, request.context, request.prefix, [&](Transaction& transaction) {
      policies.add_policies_of(repository, *transaction);
    });
    for_each_chosen(repository, request.context, request.prefix, [&](Transaction& transaction) {
      Versions& versions =
          versions_[transaction->id()] = {.read_up_to = transaction->last_serial(),
                                          .may_be_trimmed = has_been_trimmed(*transaction)};
      const auto add_version = [&](ValueId id, const Value& value) {
        for_each_search_text(value.bytes, [&](const SearchText& search_text) {
          if (search_text.is_distinctive && !policies.include(search_text.text))
            return texts.add(search_text.text);
          if (search_text.is_distinctive) versions.common_texts.insert({id, search_text.number});
          if (short_hashes_.insert(std::hash<std::string_view>()(search_text.text)).second)
            short_texts.add(search_text.text);
        });
      };
      transaction->values().for_each_stored(versions_of_key(*transaction, request.key),
                                            add_version);
    });
  }

  std::optional<privacy::Redactor> texts_;
  std::optional<privacy::Redactor> short_texts_;
  std::unordered_set<size_t> short_hashes_;
  std::map<ContextId, Versions> versions_;
};

// Carries out one `forget`, a context at a time.
class Forgetter {
 public:
  Forgetter(Repository& repository, const ForgetRequest& request)
      : repository_(repository),
        request_(request),
        texts_(repository, request),
        reason_(filtered_reason()) {}

  Forgotten run() && {
    for_each_chosen(repository_, request_.context, request_.prefix,
                    [&](Transaction& transaction) { forget_in(transaction); });
    for (const auto& [context, serial] : unfinished_) finish_erasure(repository_, context, serial);
    result_.short_values = texts_.short_text_count();
    result_.trimmed = texts_.trimmed_count();
    if (request_.dry_run) return std::move(result_);

    // Purge even if nothing was found, since an earlier call may have been cut off before its
    // purge.
    if (is_at_once()) purge_pending(repository_);
    return std::move(result_);
  }

 private:
  bool is_at_once() const { return request_.grace == Duration::zero(); }

  // The reason without the forgotten text, which people often repeat in it.
  std::string filtered_reason() const {
    std::string reason = without_copies(request_.reason, texts_.texts());
    reason = without_copies(reason, texts_.short_texts());
    return request_.everything ? without_detections(reason) : reason;
  }

  void forget_in(Transaction& transaction) {
    const TextsToFind::Versions& versions = texts_.versions_in(transaction->id());
    const std::optional<AttachmentId> attachment = parse_attachment_id(request_.attachment);
    if (attachment && !attachment_values(*transaction, *attachment)) return;
    ForgetTarget target{request_.everything    ? Erasure::Scope::kContext
                        : attachment           ? Erasure::Scope::kAttachment
                        : request_.key.empty() ? Erasure::Scope::kText
                                               : Erasure::Scope::kKey,
                        request_.key, &texts_.texts(), &texts_.short_texts(), attachment};
    // A version that was written after the key's texts were read counts as a write after this
    // `forget`, since its copies are not being searched for.
    target.is_later = [&](ValueId id) {
      return !request_.key.empty() && writer_of(id) > versions.read_up_to;
    };
    Erasure erasure{.id = id_,
                    .key = std::string(request_.key),
                    .requested_at = began_at_,
                    .erase_at = began_at_ + request_.grace,
                    .bounds = request_.bounds,
                    .common_texts = versions.common_texts,
                    .prefix_length = request_.prefix.size()};
    AffectedValues affected = plan_erasure(repository_, *transaction, target, erasure);

    Receipt receipt = receipt_of(*transaction, erasure);
    receipt.status = Receipt::Status::kPlanned;
    receipt.reason = reason_;
    receipt.author = request_.author;
    for (std::string* text : {&receipt.context, &receipt.prefix, &receipt.key, &receipt.author}) {
      *text = without_copies(*text, texts_.texts());
    }
    if (!request_.dry_run) carry_out(transaction, erasure, receipt);
    result_.attachments_unsearched += affected.attachments_unsearched;
    if (erasure.has_effect() || !affected.names.empty() || affected.copies_left > 0)
      result_.add(std::move(receipt), std::move(affected));
  }

  void carry_out(Transaction& transaction, Erasure& erasure, Receipt& receipt) {
    try {
      begin_erasure(transaction, erasure, receipt.author, receipt.reason);
      if (!erasure.has_effect()) return;
      if (is_at_once()) erase(transaction, erasure.serial);
    } catch (const ConcurrentChange&) {
      if (!transaction.has_saved()) throw;
      if (is_at_once()) unfinished_.emplace_back(transaction->id(), erasure.serial);
    }
    receipt.id = erasure.serial;
    receipt.status = is_at_once() ? Receipt::Status::kErased : Receipt::Status::kHidden;
    if (is_at_once()) receipt.settled_at = transaction.now();
  }

  Repository& repository_;
  const ForgetRequest& request_;
  const Time began_at_ = repository_.clock().now();
  const ErasureId id_ = repository_.random().draw<ErasureId>();
  TextsToFind texts_;
  const std::string reason_;
  std::vector<std::pair<ContextId, Serial>> unfinished_;  // Hidden, but not yet erased.
  Forgotten result_;
};

// Undoes the context's pending erasures for which `is_chosen` holds.
void unhide_chosen(Transaction& transaction,
                   const std::function<bool(const PendingErasure&)>& is_chosen,
                   std::vector<Receipt>& restored) {
  erase_due(transaction);  // The grace period ends on time, however late the scheduler is.
  std::vector<Serial> chosen;
  for (const PendingErasure& pending : transaction->values().pending_erasures()) {
    if (is_chosen(pending)) chosen.push_back(pending.erasure.serial);
  }
  for (const Serial serial : chosen) restored.push_back(undo_erasure(transaction, serial));
}

}  // namespace

void require_forgettable(std::string_view text) {
  using privacy::kTextBytesMin;
  require_text(text, "the text");
  // An accent counts as one more byte, since a short text matches only with its own accents.
  const size_t bytes =
      text::fold(text, text::Spacing::kNone).size() + (text::accent_signature(text) != 0 ? 1 : 0);
  if (bytes < kTextBytesMin) {
    refuse("the text is so short that it would be cut out of much else; give at least {} bytes",
           kTextBytesMin);
  }
}

void Forgotten::add(Receipt receipt, AffectedValues affected) {
  ++contexts;
  if (budget_.full()) return;
  budget_.spend(sizeof(Receipt) + receipt.context.size() + receipt.reason.size());
  for (const auto* names : {&affected.keys, &affected.names}) {
    for (const std::string& name : *names) budget_.spend(name.size());
  }
  for (const std::string& passage : affected.passages) budget_.spend(passage.size());
  receipts.emplace_back(std::move(receipt), std::move(affected));
}

void Forgotten::sort_receipts() {
  std::ranges::stable_sort(
      receipts, {}, [](const auto& each) -> const std::string& { return each.first.context; });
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
  if (result.contexts == 0 && !request.attachment.empty()) {
    fail(ErrorCode::kNotFound,
         "no attachment {} is stored there; `attachments` lists those that are",
         in_quotes(request.attachment));
  }
  result.sort_receipts();
  return result;
}

void count_backups_behind(Repository& repository, Forgotten& forgotten) {
  storage::Store& store = repository.store();
  const std::vector<backup_folders::Folder> folders = backup_folders::list(store);
  if (folders.empty()) return;
  forgotten.backups_behind =
      std::ranges::count_if(folders, [](const auto& it) { return !it.problem.empty(); });
  for (auto& [receipt, affected] : forgotten.receipts) {
    if (receipt.id == Serial::kNone) continue;
    // The lookup can fail, because the forgotten text may have been cut out of the receipt's name.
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
      const Transaction transaction = repository.open(request.context);
      for (const PendingErasure& pending : transaction->values().pending_erasures()) {
        if (pending.erasure.serial == request.receipt) id = pending.erasure.id;
      }
    });
  }
  if (id && cases::find(repository.store(), *id)) {
    refuse(
        "receipt {} is a part of the certificate {}; restore that as a whole, with `certificate`",
        raw(request.receipt), id->hex());
  }
  const auto is_chosen = [&](const PendingErasure& pending) {
    return pending.hides_key(request.key) || pending.erasure.id == id;
  };
  std::vector<Receipt> restored;
  if (request.prefix.empty()) {
    repository.resuming([&] {
      Transaction transaction = repository.open(request.context);
      unhide_chosen(transaction, is_chosen, restored);
    });
    return restored;
  }
  auto [entries, charge] = repository.names().in_stored_order(request.prefix, Hidden::kInclude);
  std::ranges::sort(entries, {}, &Names::Entry::name);
  // The receipt's own context comes last, so that a call that is cut short can be repeated.
  std::stable_partition(entries.begin(), entries.end(),
                        [&](const Names::Entry& it) { return it.name != request.context; });
  for (const Names::Entry& entry : entries) {
    repository.resuming([&] {
      if (std::optional<Transaction> transaction = repository.open(entry.id, Hidden::kInclude))
        unhide_chosen(*transaction, is_chosen, restored);
    });
  }
  return restored;
}

}  // namespace ctxvc
