#include "engine/repository/history/context.h"

#include <algorithm>
#include <utility>

#include "engine/repository/format/erasure_rows.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/format/version_checked_reader.h"
#include "engine/repository/history/derived_rows.h"
#include "engine/repository/objects/concurrent_change.h"

namespace ctxvc {

using keys::Row;

namespace {

// How many checks in a row must find no other writer before a write skips the check. It is high
// because a wrong guess costs a reload, while a check costs only a round trip.
constexpr uint64_t kQuietChecksMin = 8;
constexpr size_t kIndexedAttachmentBytes = 200;
constexpr size_t kReplayStepBytes = 512;
constexpr size_t kLargeReplayBytes = size_t{8} << 20;

RefTable read_all_refs(storage::Reader& store, const ContextId& id) {
  RefTable refs(store, id);
  refs.all();
  return refs;
}

// Reads the refs and a header that is consistent with them, by optimistic retry. Leaves that
// header's row in `header`, or nothing if the context has been dropped.
RefTable read_refs_with(storage::Store& store, const ContextId& id,
                        std::optional<std::string>& header) {
  constexpr int kTriesMax = 6;
  const std::string key = keys::of(id, Row::kHeader);
  for (int tries = 0; tries < kTriesMax; ++tries) {
    if (!header) return {};
    RefTable refs = read_all_refs(store, id);
    const auto before = std::exchange(header, store.get(key));
    if (header == before) return refs;
  }
  // Fall back on a snapshot. It costs more, but another daemon may never stop writing.
  const auto snapshot = store.snapshot();
  header = snapshot->get(key);
  return read_all_refs(*snapshot, id);
}

}  // namespace

std::unique_ptr<Context> Context::load(storage::Store& store, Random& random, const ContextId& id,
                                       Access access) {
  std::optional<std::string> row;
  std::optional<std::string> rewrite_count;
  store.get_many(std::array{keys::of(id, Row::kRewriteCount), keys::of(id, Row::kHeader)},
                 [&](std::string_view key, std::string_view found) {
                   (Row{key.back()} == Row::kHeader ? row : rewrite_count) = found;
                   return true;
                 });
  if (!row) return nullptr;
  auto context = std::make_unique<Context>(store, random, id, Header::decode(*row), access);
  context->rewrite_count_.row = std::move(rewrite_count);
  context->stored_header_ = row;
  if (context->checked_) context->checked_->start_from(context->save_version());
  // On a shared store, other daemons can move refs at any time, so all refs are read now, together
  // with their header.
  RefTable refs = store.is_shared() ? read_refs_with(store, id, row) : RefTable(context->rows_, id);
  if (!row) return nullptr;
  if (!context->adopt(std::move(*row), std::move(refs))) throw ConcurrentChange();
  context->load_pending_erasures();
  return context;
}

Context::Context(storage::Store& store, Random& random, const ContextId& id, Header header,
                 Access access)
    : store_(store),
      checked_(store.is_shared() || access == Access::kUnlocked
                   ? std::make_unique<VersionCheckedReader>(store, id)
                   : nullptr),
      rows_(checked_ ? *checked_ : static_cast<storage::Reader&>(store)),
      random_(random),
      id_(id),
      header_(std::make_unique<Header>(std::move(header))),
      values_(rows_, id),
      batch_(std::make_unique<storage::Batch>()),
      rewrite_count_{id},
      quiet_checks_(kQuietChecksMin) {}  // A context's creator is usually its next writer.

Context::~Context() = default;

bool Context::adopt(std::string header_row, RefTable refs) {
  if (header_row != stored_header_) {
    Header later = Header::decode(header_row);
    if (!later.version.only_grew_since(header_->version)) return false;
    *header_ = std::move(later);
  }
  quiet_checks_ = 0;
  refs_ = std::move(refs);
  stored_header_ = std::move(header_row);
  stored_due_ = header_->due;
  if (checked_) checked_->start_from(header_->version);
  return true;
}

bool Context::catch_up() {
  auto row = store_.get(keys::of(id_, Row::kHeader));
  if (row == stored_header_) {
    ++quiet_checks_;
    return true;
  }
  RefTable refs = read_refs_with(store_, id_, row);
  return row && adopt(std::move(*row), std::move(refs));
}

bool Context::is_left_alone() const { return quiet_checks_ >= kQuietChecksMin; }

bool Context::is_intact() const { return !checked_ || !checked_->has_failed(); }

const std::string& Context::name() const { return header_->name; }
const Lease& Context::lease() const { return header_->lease; }
Serial Context::last_serial() const { return header_->last_serial; }
const SaveVersion& Context::save_version() const { return header_->version; }
bool Context::epoch_rose_after(Serial serial) const { return serial <= header_->epoch_began_at; }
bool Context::is_inherited() const { return header_->is_inherited; }

std::vector<Ref> Context::branches(Time now) const {
  std::vector<Ref> branches;
  for (const auto& [name, ref] : refs()) {
    if (ref.kind == RefKind::kBranch && now < ref.lease.expires_at()) branches.push_back(ref);
  }
  // In this order, each head's state is a short replay from the one before.
  std::ranges::sort(branches, {}, &Ref::head);
  return branches;
}

const Ref* Context::find_ref(std::string_view name, Time now) const {
  const Ref* ref = refs_.find(name);
  return ref != nullptr && now < ref->lease.expires_at() ? ref : nullptr;
}

const Ref& Context::branch(std::string_view name, Time now) const {
  const Ref* ref = find_ref(name, now);
  if (ref == nullptr) {
    fail(ErrorCode::kNotFound, "context {} has no branch {}; `branch` lists and creates them",
         in_quotes(header_->name), in_quotes(name));
  }
  if (ref->kind != RefKind::kBranch) {
    refuse("{} is a tag, which never moves; make a branch from it", in_quotes(name));
  }
  return *ref;
}

CommitPtr Context::find_commit(Serial serial) const {
  const VersionPtr cached = versions_.find(serial);
  return cached ? cached->commit : commits().find(serial);
}

CommitPtr Context::commit(Serial serial) const {
  const VersionPtr cached = versions_.find(serial);
  return cached ? cached->commit : commits().get(serial);
}

VersionPtr Context::version(Serial serial) {
  if (VersionPtr cached = versions_.find(serial)) return cached;
  VersionPtr latest;  // The last version that the replay started from or passed.
  uint64_t drift = 0;
  const auto known = [&](Serial ancestor) -> const State* {
    latest = versions_.find(ancestor);
    if (!latest) return nullptr;
    versions_.keep_landmark(latest);
    return &latest->state;
  };
  const auto keep = [&](const CommitPtr& reached, State state) {
    Version version{.commit = reached, .state = std::move(state), .family = reached->serial};
    // After a long replay, the two states share little memory, so a new family starts.
    const uint64_t distance = latest ? reached->depth - latest->commit->depth : 0;
    const bool is_related = latest && 8 * distance < latest->state.size();
    if (is_related) version.family = latest->family;
    version.drift = drift = is_related ? drift + distance : 0;
    for (const Serial parent : reached->parents) version.parents.push_back(commit(parent)->id);
    versions_.keep_landmark(latest = std::make_shared<const Version>(std::move(version)));
  };
  // A caller who reads a branch or an old commit usually reads its neighbours next. So some of the
  // versions that the replay passes are cached. A neighbour's replay then starts about as far back
  // from it as it is from this commit.
  const Ref* main = refs_.find(kMainBranch);
  const bool is_main = main != nullptr && main->head == serial;
  CommitLog log = commits();
  const CommitPtr wanted = log.get(serial);
  // For the head of `main`, cache only nearby versions, and only after a long replay. Without them,
  // the head's parent would be rebuilt separately and share no structure with the head, so
  // comparing the two would walk both states in full.
  const auto passing = [&](const CommitPtr& reached, const State& state) {
    constexpr uint64_t kNearCostMax = 2000;
    const bool is_near = wanted->replay_cost - reached->replay_cost <= kNearCostMax;
    if (!is_main || (is_near && reached->replay_cost > kNearCostMax)) keep(reached, state);
  };
  // The estimate stops many large replays from starting at once, before any of them is counted.
  const size_t estimate =
      std::max(versions_charge_.bytes(), wanted->replay_cost * kReplayStepBytes);
  refuses_large_replays_&& estimate >= kLargeReplayBytes ? versions_charge_.resize(estimate)
                                                         : versions_charge_.force(estimate);
  keep(wanted, log.rebuild(wanted, known, passing));
  versions_charge_.force(versions_.memory_bytes());
  return latest;
}

Erasure Context::erasure(Serial serial) const {
  const auto row = rows_.get(keys::of(id_, Row::kErasure, serial));
  if (!row) fail(ErrorCode::kDamaged, "erasure {} is missing; run `verify`", raw(serial));
  return Erasure::decode(serial, *row);
}

std::vector<Erasure> Context::erasures() const { return read_erasures(rows_, id_); }

void Context::load_pending_erasures() {
  try {
    std::vector<PendingErasure> pending_erasures;
    for (const Serial serial : header_->pending_erasures)
      pending_erasures.push_back({erasure(serial)});
    values_.set_pending_erasures(std::move(pending_erasures));
  } catch (...) {
    unsaved_ = true;  // Have this object discarded, since it would show hidden values.
    throw;
  }
}

Header& Context::edit_header() {
  unsaved_ = true;
  return *header_;
}

Serial Context::take_serial() { return edit_header().last_serial = next(header_->last_serial); }
void Context::set_lease(const Lease& lease) { edit_header().lease = lease; }
void Context::mark_inherited() { edit_header().is_inherited = true; }
void Context::run_jobs_by(Time time) { edit_header().jobs_due = std::min(header_->jobs_due, time); }
void Context::put_off_jobs_until(Time time) { edit_header().jobs_due = time; }
void Context::use_disk_reserve() { batch().makes_room = true; }

void Context::require_kept(const RewriteCount& parent, const Commit* pinned) {
  batch().require(keys::of(parent.context, Row::kRewriteCount), parent.row);
  if (pinned != nullptr) batch_->require(CommitLog::index_key(parent.context, *pinned), "");
}

void Context::put_ref(Ref ref) {
  wake_by(std::min(ref.due, ref.lease.expires_at()));
  batch().put(keys::of(id_, Row::kRef, ref.serial), ref.encode());
  const Serial serial = ref.serial;
  const Serial replaced = refs_.put(std::move(ref));
  if (replaced != Serial::kNone && replaced != serial) {
    batch_->erase(keys::of(id_, Row::kRef, replaced));
  }
}

void Context::erase_ref(const Ref& ref) {
  batch().erase(keys::of(id_, Row::kRef, ref.serial));
  versions_.release_head(ref.serial);
  refs_.erase(ref);
}

void Context::wake_by(Time time) {
  // Clamp the time to 1970, because keys hold times as unsigned numbers.
  if (time < header_->due) edit_header().due = std::max(time, Time());
}

storage::Batch& Context::batch() {
  unsaved_ = true;
  return *batch_;
}

void Context::announce_rewrite() {
  announces_rewrite_ = true;
  batch().makes_room = true;
}

void Context::save() {
  wake_by(std::min({header_->lease.expires_at(), header_->jobs_due, header_->drop_at}));
  if (header_->due != stored_due_) {
    if (stored_due_ != kNever) batch_->erase(keys::due(stored_due_, id_));
    if (header_->due != kNever) batch_->put(keys::due(header_->due, id_), "");
  }
  SaveVersion& version = header_->version;
  const auto stored =
      stored_header_ ? std::optional(Header::decode(*stored_header_)) : std::nullopt;
  if (stored && (std::exchange(announces_rewrite_, false) ||
                 stored->pending_erasures != header_->pending_erasures ||
                 keys::is_rewrite(id_, *stored, *batch_))) {
    attachment_index_ = {};
    derived::erase_outdated(*this, *stored);
    // Format 1 counted rewrites only in the count's own row, unless the store was shared.
    const uint64_t in_row = rewrite_count_.row ? Decoder(*rewrite_count_.row).number() : 0;
    version.rewrite_count = std::max(version.rewrite_count, in_row) + 1;
    rewrite_count_.row = Encoder().number(version.rewrite_count).take();
    batch_->put(keys::of(id_, Row::kRewriteCount), *rewrite_count_.row);
  }
  const std::string key = keys::of(id_, Row::kHeader);
  if (store_.is_shared()) {
    ++version.saves;
    version.server_run_id = store_.server_run_id();
    version.nonce = random_.draw<uint32_t>() >> 8;
  }
  // The lock rules out this daemon's other writers, and this compare-and-swap rules out the rest.
  if (checked_) batch_->require(key, stored_header_);
  std::string header = header_->encode();
  batch_->put(key, header);
  batch_->owner = id_.view();
  unsaved_ = true;
  if (!store_.write(*batch_)) throw ConcurrentChange(is_new() ? std::nullopt : std::optional(id_));
  if (checked_) checked_->start_from(version);
  *batch_ = {};
  stored_header_ = std::move(header);
  stored_due_ = header_->due;
  unsaved_ = false;
}

void Context::charge_to(MemoryBudget& budget) {
  versions_charge_ = MemoryCharge::for_this_call(budget);
  values_.charge_to(budget);
}

size_t Context::memory_bytes() const {
  return sizeof(Context) + sizeof(Header) + sizeof(storage::Batch) + 4 * header_->name.size() +
         refs_.memory_bytes() + values_.memory_bytes() + versions_.memory_bytes() +
         attachment_index_.by_id.size() * kIndexedAttachmentBytes;
}

void Context::shrink() {
  const bool states_dominate = versions_.memory_bytes() > values_.memory_bytes();
  values_.clear();
  const Ref* main = refs_.find(kMainBranch);
  if (states_dominate && main != nullptr) versions_.keep_only(main->head);
  versions_charge_.force(versions_.memory_bytes());
}

}  // namespace ctxvc
