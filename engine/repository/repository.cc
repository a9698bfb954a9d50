#include "engine/repository/repository.h"

#include <utility>

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/catalog/child_index.h"
#include "engine/repository/catalog/erasure_index.h"
#include "engine/repository/catalog/peers.h"
#include "engine/repository/format/format.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/job_locks.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/restore_generation.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/history/journal_row.h"
#include "engine/repository/history/labels.h"
#include "engine/repository/history/reply_index.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

// An id starts with its creation time, so that new contexts sort after old ones and compactions
// don't rewrite the old ones.
ContextId new_context_id(Random& random, Time now) {
  constexpr size_t kTimeBytes = 6;
  auto id = random.draw<ContextId>();
  Encoder().fixed(now.time_since_epoch().count() << 8).take().copy(id.bytes.data(), kTimeBytes);
  return id;
}

// RocksDB re-sorts all recent range deletions after each new one, which would make dropping many
// contexts quadratic. So a small context's rows are erased key by key.
void erase_range(storage::Store& store, storage::Batch& batch, storage::Range range) {
  constexpr size_t kRowsMax = 512;
  constexpr size_t kBytesMax = 256 * 1024;
  std::vector<std::string> found;
  size_t bytes = 0;
  bool is_small = !store.is_shared();
  const auto note = [&](std::string_view key, std::string_view row) {
    found.emplace_back(key);
    bytes += row.size();
    return is_small = found.size() <= kRowsMax && bytes <= kBytesMax;
  };
  try {
    if (is_small) store.scan(range, note);
  } catch (const Error&) {
    is_small = false;  // A range deletion also removes the rows that can't be read.
  }
  if (!is_small) return batch.erase(std::move(range));
  for (std::string& key : found) batch.erase(std::move(key));
}

// Whether callers who watch the context's children should be woken. A shared store needs no check,
// because watchers there poll again soon anyway.
bool may_have_watched_children(Repository& repository, const Context& context) {
  try {
    return !repository.is_shared() && repository.children().has_any(context);
  } catch (const Error&) {
    return true;  // Damage elsewhere must not stop an erasure or a drop.
  }
}

}  // namespace

// The alerts in the context's unsaved batch. Those with an older time came in a bundle, and are
// left out.
std::vector<Notice> unsaved_alerts(Context& context, Time now) {
  const std::string journal = keys::of(context.id(), keys::Row::kJournal);
  std::vector<Notice> alerts;
  for (const auto& [kind, key, row] : context.batch().writes) {
    if (kind != storage::Batch::Write::kPut || !key.starts_with(journal)) continue;
    const JournalEntry entry = decode_journal(Serial{keys::last_number(key)}, row);
    if (entry.time < now) continue;
    for (Notice& notice : notices_of(context, entry)) {
      if (notice.is_alert()) alerts.push_back(std::move(notice));
    }
  }
  return alerts;
}

Transaction::Transaction(Repository& repository, ContextCache::Lock lock, bool may_presume)
    : repository_(repository), lock_(std::move(lock)), now_(repository.clock_.now()) {
  if (*this && repository.is_shared_) check_cached(may_presume);
  if (*this) {
    ++repository.cache_hits_;
  } else {
    load();
  }
  if (*this && is_confirmed_) repository.peers_->mark_checked(lock_.name());
  if (*this) saved_ = (*this)->save_version();
  if (*this) ReadSet::add((*this)->id());
  if (!*this || now_ < std::min((*this)->lease().expires_at(), (*this)->header().drop_at)) return;
  try {
    // The backups' ledgers needn't record the end of a lease, since it has expired in a restored
    // store too.
    remove_rows(/*tells_backups=*/(*this)->header().drop_at != kNever);
  } catch (const ConcurrentChange&) {
    if (repository.is_shared_) throw;  // Another daemon may have renewed it.
  } catch (const Error& error) {
    // The context is still gone for this caller, so reads work while the store refuses writes.
    if (error.code() != ErrorCode::kUnavailable) throw;
  }
}

void Transaction::check_cached(bool may_presume) {
  Context& context = **this;
  if (!context.is_intact()) return lock_.context().reset();
  const Peers::Call* call = repository_.peers_->call();
  if (call != nullptr && now_ < context.lease().expires_at()) {
    if (call->checked.contains(lock_.name())) return;
    is_confirmed_ = !may_presume || call->has_lost || !context.is_left_alone();
    if (!is_confirmed_) return;
  }
  if (context.catch_up()) return;
  repository_.announce({ChangeNotice::Kind::kRewritten, context.id(), context.name(), true}, false);
  lock_.context().reset();
}

void Transaction::load() {
  const auto id = repository_.names_.find(lock_.name());
  if (!id) return;
  ++repository_.cache_misses_;
  lock_.context() =
      Context::load(repository_.store_, repository_.random_, *id, Context::Access::kLocked);
  if (*this) return;
  if (repository_.is_shared_ && (repository_.names_.find(lock_.name()) != id ||
                                 repository_.view(*id, Hidden::kInclude) != nullptr)) {
    throw ConcurrentChange();
  }
  fail(ErrorCode::kDamaged, "a context's header is missing; run `verify`");
}

void Transaction::require() const {
  if (*this) return;
  fail(ErrorCode::kNotFound, "there is no context {}; `ls` lists them", in_quotes(lock_.name()));
}

void Transaction::create() { create(new_context_id(repository_.random_, now_)); }

void Transaction::create(const ContextId& id) {
  Random& random = repository_.random_;
  lock_.context() = std::make_unique<Context>(
      repository_.store_, random, id,
      Header{.name = lock_.name(), .version = {.epoch_salt = random.draw<Salt>()}});
}

void Transaction::save() {
  Context& context = **this;
  const bool is_new = context.is_new();
  // `assign` reads the name's bucket for its compare-and-swap, and only then is the name looked up.
  // So a context of the same name that is created meanwhile is either found here, or makes the
  // batch fail.
  if (is_new) repository_.names_.assign(context.batch(), context.name(), context.id());
  if (is_new && repository_.names_.find(context.name())) {
    if (repository_.is_shared_) throw ConcurrentChange();
    fail(ErrorCode::kUnavailable,
         "an expired context of this name is yet to be dropped; try again");
  }
  repository_.peers_->respect_reservation(context.batch(), context.id());
  const std::vector<Notice> alerts = unsaved_alerts(context, now_);
  const bool has_new_epoch = saved_.epoch != context.epoch();
  const bool concerns_children = has_new_epoch && may_have_watched_children(repository_, context);
  context.save();
  has_saved_ = is_confirmed_ = true;
  repository_.peers_->wrote(context.id());
  repository_.peers_->mark_checked(context.name());
  const SaveVersion before = std::exchange(saved_, context.save_version());
  const bool only_grew = is_new || saved_.only_grew_since(before);
  repository_.announce({only_grew ? ChangeNotice::Kind::kGrew : ChangeNotice::Kind::kRewritten,
                        context.id(), context.name(), has_new_epoch, alerts},
                       concerns_children);
}

void Transaction::save_as(const std::string& name) {
  Context& context = **this;
  ContextCache::Lock other = repository_.cache_.try_lock(name, std::chrono::seconds(1));
  repository_.names_.rename(context.batch(), context.name(), name, context.id());
  if (!other.held() || repository_.names_.find(name)) throw ConcurrentChange();
  const std::string old_name = std::exchange(context.edit_header().name, name);
  other.context() = std::move(lock_.context());
  lock_.swap(other);
  context.announce_rewrite();
  save();
  repository_.announce({ChangeNotice::Kind::kDropped, context.id(), old_name, true}, false);
}

void Transaction::save_in_passing() {
  save();
  if (Peers::Call* call = repository_.peers_->call()) --call->saves;
}

void Transaction::save_derived() {
  Context& context = **this;
  context.save();
  saved_ = context.save_version();
  const ChangeNotice notice{ChangeNotice::Kind::kDerived, context.id(), context.name()};
  for (const auto& listener : repository_.listeners_) listener(notice);
}

void Transaction::drop() {
  const ContextId id = (*this)->id();
  remove_rows(/*tells_backups=*/true);
  repository_.peers_->wrote(id);
}

void Transaction::remove_rows(bool tells_backups) {
  const std::unique_ptr<Context> context = std::move(lock_.context());
  storage::Batch batch{.owner = std::string(context->id().view()), .makes_room = true};
  if (repository_.is_shared_) {
    batch.require(keys::of(context->id(), keys::Row::kHeader), context->stored_header());
    batch.erase(keys::reservation(context->id()));
  }
  repository_.names_.assign(batch, context->name(), std::nullopt);
  erase_range(repository_.store_, batch, keys::under(keys::of_context(context->id())));
  if (const Time due = context->header().due; due != kNever) {
    batch.erase(keys::due(due, context->id()));
  }
  batch.put(keys::purge(context->id(), next(context->last_serial())),
            repository_.names_.key_of(context->name()));
  erasure_index::drop(repository_.store_, batch, context->id());
  subject_index::remove(batch, context->id(), labels_of(*context));
  reply_index::remove(batch, context->id(), context->header().reply_tags);
  if (tells_backups)
    backup_folders::add_reminder(batch, repository_.random_, context->id(), Serial::kNone);
  const bool concerns_children = may_have_watched_children(repository_, *context);
  if (!repository_.store_.write(batch)) throw ConcurrentChange(context->id());
  repository_.announce({ChangeNotice::Kind::kDropped, context->id(), context->name(), true},
                       concerns_children);
}

Repository::Repository(storage::Store& store, const Clock& clock, Random& random, Options options)
    : store_(store),
      is_shared_(store.is_shared()),
      clock_(clock),
      random_(random),
      options_(std::move(options)),
      salt_(open_format(store, random)),
      memory_budget_(options_.memory_budget_bytes),
      names_(store, salt_, memory_budget_),
      requests_(store, salt_),
      cache_(options_.cache_bytes, [this] { return bytes_lent(); }),
      job_locks_(std::make_unique<JobLocks>()),
      peers_(std::make_unique<Peers>(store, random, options_.wake)) {}

Repository::~Repository() = default;

uint32_t Repository::format_version() { return kFormatVersion; }

View Repository::view(const ContextId& id, Hidden hidden) const {
  ReadSet::add(id);
  View view = Context::load(store_, random_, id, Context::Access::kUnlocked);
  if (view && hidden == Hidden::kSkip && is_hidden_name(view->name())) view.reset();
  if (view) view->charge_to(memory_budget_);
  return view;
}

std::optional<Repository::Summary> Repository::summary_of(const ContextId& id,
                                                          Hidden hidden) const {
  std::vector<Summary> found = summaries_of({id}, hidden);
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

std::vector<Repository::Summary> Repository::summaries_of(const std::vector<ContextId>& ids,
                                                          Hidden hidden) const {
  std::vector<std::string> headers;
  headers.reserve(ids.size());
  for (const ContextId& id : ids) {
    ReadSet::add(id);
    headers.push_back(keys::of(id, keys::Row::kHeader));
  }
  std::ranges::sort(headers);
  std::vector<Summary> found;
  store_.get_many(headers, [&](std::string_view key, std::string_view row) {
    Header header = Header::decode(row);
    if (hidden == Hidden::kSkip && is_hidden_name(header.name)) return true;
    found.push_back({keys::context_of(key), std::move(header.name), header.lease, header.version,
                     header.is_inherited, header.is_graph_thread, header.is_subgraph,
                     std::move(header.labels)});
    return true;
  });
  return found;
}

std::optional<Time> Repository::last_forget(const ContextId& id) const {
  return erasure_index::last_forget(store_, id);
}

void Repository::subscribe(std::function<void(const ChangeNotice&)> listener) {
  listeners_.push_back(std::move(listener));
}

void Repository::announce(const ChangeNotice& notice, bool concerns_children) {
  for (const auto& listener : listeners_) listener(notice);
  wake(concerns_children ? "" : notice.name);
}

void Repository::wake(std::string_view name) const {
  if (options_.wake) options_.wake(name);
}

void Repository::ping() const { store_.get(keys::only_row_of(keys::Table::kFormat)); }

void Repository::sync() { store_.sync(); }
bool Repository::is_synced() const { return store_.is_synced(); }
bool Repository::is_synced(const ReadSet& seen) const {
  const auto is_durable = [&](const ContextId& id) { return store_.is_synced_for(id.view()); };
  // Even a call that read no context may have read rows of the store as a whole.
  if (seen.has_absence || seen.contexts.empty()) return is_synced();
  return std::ranges::all_of(seen.contexts, is_durable);
}
std::optional<std::string> Repository::write_obstacle() const { return store_.write_obstacle(); }
uint64_t Repository::disk_bytes() const { return store_.disk_bytes(); }
uint64_t Repository::restore_generation() const { return restore_generation_of(store_); }

size_t Repository::bytes_lent() const {
  return options_.bytes_lent() + store_.names_memory_bytes();
}

Repository::CacheUse Repository::cache_use() {
  return {cache_.memory_bytes() + bytes_lent(), cache_hits_, cache_misses_};
}

Transaction Repository::lock(std::string_view name) {
  require_name(name, "the context's name");
  return {*this, cache_.lock(name)};
}

Transaction Repository::lock_to_write(std::string_view name) {
  require_name(name, "the context's name");
  return {*this, cache_.lock(name), is_shared_ && requests_.conditions_suffice(clock_.now())};
}

void Repository::retrying(const std::function<void()>& work) { peers_->repeat(work, false); }
void Repository::resuming(const std::function<void()>& work) { peers_->repeat(work, true); }

void Repository::follow(const Context& context) {
  if (is_shared_) peers_->follow(context.id(), context.name());
}

std::optional<Transaction> Repository::try_lock(std::string_view name, Duration wait) {
  ContextCache::Lock lock = cache_.try_lock(name, wait);
  if (!lock.held()) return std::nullopt;
  return Transaction(*this, std::move(lock));
}

Transaction Repository::open(std::string_view name) {
  Transaction transaction = lock(name);
  transaction.require();
  return transaction;
}

std::optional<Transaction> Repository::open(const ContextId& id, Hidden hidden) {
  const std::optional<Summary> summary = summary_of(id, hidden);
  if (!summary) return std::nullopt;
  Transaction transaction(*this, cache_.lock(summary->name));
  if (!transaction && names_.find(summary->name) == id) {
    fail(ErrorCode::kUnavailable, "an expired context can't be dropped yet; try again");
  }
  if (transaction && transaction->id() == id) return transaction;
  // It has been dropped, or else hidden or restored while this waited for the lock.
  if (summary_of(id, hidden)) throw ConcurrentChange();
  return std::nullopt;
}

}  // namespace ctxvc
