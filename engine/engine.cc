#include "engine/engine.h"

#include <utility>

#include "engine/catalog/format.h"
#include "engine/catalog/heirs.h"
#include "engine/catalog/peers.h"
#include "engine/catalog/upgrade.h"
#include "engine/forgetting/backup_folders.h"
#include "engine/forgetting/trail.h"
#include "engine/health/tallies.h"
#include "engine/history/keys.h"
#include "engine/history/revision.h"
#include "engine/input.h"

namespace ctxvc {
namespace {

// Time leads, so that new contexts sort after old ones and compaction leaves the old alone.
ContextId new_context_id(Random& random, Time now) {
  constexpr size_t kTimeBytes = 6;
  auto id = random.draw<ContextId>();
  Encoder().fixed(now.time_since_epoch().count() << 8).take().copy(id.bytes.data(), kTimeBytes);
  return id;
}

// RocksDB sorts all recently erased ranges again after each new one, which makes dropping many
// contexts quadratic. So the few rows of a small one are erased by their keys.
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
    is_small = false;  // Rows that can't be read must go too.
  }
  if (!is_small) return batch.erase(std::move(range));
  for (std::string& key : found) batch.erase(std::move(key));
}

// On a shared store, watchers look again soon anyway.
bool may_have_watching_heirs(Engine& engine, const Context& context) {
  try {
    return !engine.is_shared() && Heirs(engine.store(), engine.names()).has_any(context);
  } catch (const Error&) {
    return true;  // Damage elsewhere must not stop an erasure or a drop.
  }
}

}  // namespace

Handle::Handle(Engine& engine, ContextCache::Lock lock, bool may_presume)
    : engine_(engine), lock_(std::move(lock)), now_(engine.clock_.now()) {
  if (*this && engine.is_shared_) check_cached(may_presume);
  if (*this) {
    ++engine.cache_hits_;
  } else {
    load();
  }
  if (Peers::Call* call = engine.is_shared_ ? engine.peers_->call() : nullptr) {
    if (*this && is_confirmed_) call->mark_checked(lock_.name());
  }
  if (*this) saved_epoch_ = (*this)->header().epoch;
  if (!*this || now_ < (*this)->header().lease.expires_at()) return;
  try {
    remove_rows(/*tells_backups=*/false);  // Its time has run out in a restored store too.
  } catch (const Overtaken&) {
    if (engine.is_shared_) throw;  // Another daemon may have renewed it.
  } catch (const Error& error) {
    // It is gone for this caller all the same, so reads go on while writes can't.
    if (error.code() != ErrorCode::kUnavailable) throw;
  }
}

void Handle::check_cached(bool may_presume) {
  Context& context = **this;
  if (!context.is_intact()) return lock_.context().reset();
  const Peers::Call* call = engine_.peers_->call();
  if (call != nullptr && now_ < context.header().lease.expires_at()) {
    if (call->checked.contains(lock_.name())) return;
    is_confirmed_ = !may_presume || call->has_lost || !context.is_left_alone();
    if (!is_confirmed_) return;
  }
  if (context.catch_up()) return;
  engine_.tallies_->alerts.forget_keys(context.name());
  engine_.indexes_.discard(context.id());
  lock_.context().reset();
}

void Handle::load() {
  const auto id = engine_.names_.find(lock_.name());
  if (!id) return;
  ++engine_.cache_misses_;
  lock_.context() = Context::load(engine_.store_, engine_.random_, *id);
  if (*this) return;
  if (engine_.is_shared_ &&
      (engine_.names_.find(lock_.name()) != id || engine_.load_copy(*id) != nullptr)) {
    throw Overtaken();
  }
  fail(ErrorCode::kDamaged, "a context's header is missing; run `ctxvc verify`");
}

void Handle::require() const {
  if (*this) return;
  fail(ErrorCode::kNotFound, "there is no context {}; `ctxvc ls` lists them",
       in_quotes(lock_.name()));
}

void Handle::create() { create(new_context_id(engine_.random_, now_)); }

void Handle::create(const ContextId& id) {
  Random& random = engine_.random_;
  lock_.context() =
      std::make_unique<Context>(engine_.store_, random, id,
                                Header{.name = lock_.name(), .request_salt = random.draw<Salt>()});
}

void Handle::save() {
  Context& context = **this;
  const bool is_new = context.is_new();
  // Before the look, so that the batch's condition covers whatever happens after it.
  if (is_new) engine_.names_.assign(context.batch(), context.name(), context.id());
  if (is_new && engine_.names_.find(context.name())) {
    if (engine_.is_shared_) throw Overtaken();
    fail(ErrorCode::kUnavailable,
         "an expired context of this name is yet to be dropped; try again");
  }
  if (engine_.is_shared_) engine_.peers_->respect_claim(context.batch(), context.id());
  std::vector<health::Alert> alerts = health::Alerts::in_unsaved(context, now_);
  const bool concerns_heirs =
      saved_epoch_ != context.header().epoch && may_have_watching_heirs(engine_, context);
  context.save();
  has_saved_ = is_confirmed_ = true;
  if (engine_.is_shared_) {
    engine_.peers_->wrote(context.id());
    if (Peers::Call* call = engine_.peers_->call()) call->mark_checked(context.name());
  }
  for (health::Alert& alert : alerts) engine_.tallies_->alerts.raise(std::move(alert));
  if (std::exchange(saved_epoch_, context.header().epoch) == context.header().epoch) {
    engine_.indexes_.mark_behind(context.id());
  } else {
    engine_.indexes_.discard(context.id());
    engine_.tallies_->alerts.forget_keys(context.name());
  }
  if (is_new) engine_.names_.changed(context.name(), context.id());
  if (engine_.options_.on_change) engine_.options_.on_change(concerns_heirs ? "" : context.name());
}

void Handle::save_in_passing() {
  Peers::Call* call = engine_.is_shared_ ? engine_.peers_->call() : nullptr;
  save();
  if (call != nullptr) --call->saves;
}

void Handle::drop() {
  const ContextId id = (*this)->id();
  remove_rows(/*tells_backups=*/true);
  if (engine_.is_shared_) engine_.peers_->wrote(id);
}

void Handle::remove_rows(bool tells_backups) {
  const std::unique_ptr<Context> context = std::move(lock_.context());
  storage::Batch batch{.owner = std::string(context->id().view()), .makes_room = true};
  if (engine_.is_shared_) {
    batch.require(keys::of(context->id(), keys::Row::kHeader), context->stored_header());
    batch.erase(keys::claim(context->id()));
  }
  engine_.names_.assign(batch, context->name(), std::nullopt);
  erase_range(engine_.store_, batch, keys::under(keys::of_context(context->id())));
  if (const Time due = context->header().due; due != kNever) {
    batch.erase(keys::due(due, context->id()));
  }
  batch.put(keys::purge(context->id(), next(context->header().last_serial)),
            engine_.names_.key_of(context->name()));
  trail::drop(engine_.store_, batch, context->id());
  if (tells_backups) backup_folders::add_mark(batch, engine_.random_, context->id(), Serial::kNone);
  const bool concerns_heirs = may_have_watching_heirs(engine_, *context);
  if (!engine_.store_.write(batch)) throw Overtaken(context->id());
  engine_.names_.changed(context->name(), std::nullopt);
  engine_.policies_.clear();
  engine_.tallies_->activity.drop(context->name());
  engine_.tallies_->alerts.drop(context->name());
  engine_.indexes_.discard(context->id());
  if (engine_.options_.on_change) engine_.options_.on_change(concerns_heirs ? "" : context->name());
}

Engine::Engine(storage::Store& store, const Clock& clock, Random& random, Options options)
    : store_(store),
      is_shared_(store.is_shared()),
      clock_(clock),
      random_(random),
      options_(std::move(options)),
      tokenizer_(options_.vocabulary_path),
      salt_(open_format(store, random)),
      names_(store, salt_),
      requests_(store, salt_),
      indexes_(options_.cache_bytes / 2),
      cache_(options_.cache_bytes, [this] { return indexes_.memory_bytes(); }),
      tallies_(std::make_unique<Tallies>()),
      peers_(is_shared_ ? std::make_unique<Peers>(store, random, options_.on_change) : nullptr) {
  finish_upgrade(*this);
}

Engine::~Engine() = default;

Handle Engine::lock(std::string_view name) {
  require_name(name, "the context's name");
  return {*this, cache_.lock(name)};
}

Handle Engine::lock_to_write(std::string_view name) {
  require_name(name, "the context's name");
  return {*this, cache_.lock(name), is_shared_ && requests_.conditions_suffice(clock_.now())};
}

void Engine::repeat(const std::function<void()>& work, bool resumes) {
  if (is_shared_) return peers_->repeat(work, resumes);
  // Here a batch fails only for what another context's writer has done, so nothing of it is saved.
  constexpr int kAttemptsMax = 32;
  for (int attempt = 1; attempt < kAttemptsMax; ++attempt) {
    try {
      return work();
    } catch (const Overtaken&) {
      continue;
    }
  }
  work();
}

void Engine::follow(const Context& context) {
  if (is_shared_) peers_->follow(context.id(), context.name());
}

std::optional<Handle> Engine::try_lock(std::string_view name, Duration wait) {
  ContextCache::Lock lock = cache_.try_lock(name, wait);
  if (!lock.held()) return std::nullopt;
  return Handle(*this, std::move(lock));
}

Handle Engine::open(std::string_view name) {
  Handle handle = lock(name);
  handle.require();
  return handle;
}

std::optional<Handle> Engine::open(const ContextId& id) {
  const auto row = store_.get(keys::of(id, keys::Row::kHeader));
  if (!row) return std::nullopt;
  Handle handle = lock(Header::decode(*row).name);
  if (!handle && names_.find(Header::decode(*row).name) == id) {
    fail(ErrorCode::kUnavailable, "an expired context can't be dropped yet; try again");
  }
  if (!handle || handle->id() != id) return std::nullopt;
  return handle;
}

bool Engine::is_at_hand(std::string_view name, std::string_view branch, std::string_view since) {
  // About a millisecond's work.
  constexpr uint64_t kReplayCostMax = 2500;
  if (is_shared_) return false;
  const std::optional<Handle> locked = try_lock(name, Duration::zero());
  if (!locked) return false;
  const Handle& handle = *locked;
  if (!handle) return true;
  const Ref* ref = handle->find_ref(branch.empty() ? kMainBranch : branch, handle.now());
  if (ref == nullptr) return false;
  if (handle->commit(ref->head)->replay_cost <= kReplayCostMax) return true;
  const auto held = parse_commit_id(since);
  return handle->versions().find(ref->head) &&
         (since.empty() || (held && handle->versions().find(*held)));
}

}  // namespace ctxvc
