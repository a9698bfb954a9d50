#include "engine/history/context.h"

#include <algorithm>
#include <utility>

#include "engine/history/fence.h"
#include "engine/history/keys.h"
#include "engine/history/overtaken.h"
#include "engine/history/rewrites.h"
#include "engine/history/stamp.h"

namespace ctxvc {

using keys::Row;

namespace {

// A write that wrongly counts on being alone costs a reload, and a check only a round trip.
constexpr uint64_t kQuietChecksMin = 8;

RefTable read_all_refs(storage::Reader& store, const ContextId& id) {
  RefTable refs(store, id);
  refs.all();
  return refs;
}

// Leaves in `header` the row that the refs belong with, or nothing if the context has gone.
RefTable read_refs_with(storage::Store& store, const ContextId& id,
                        std::optional<std::string>& header) {
  if (!store.is_shared()) return {store, id};
  constexpr int kTriesMax = 6;
  const std::string key = keys::of(id, Row::kHeader);
  for (int tries = 0; tries < kTriesMax; ++tries) {
    if (!header) return {};
    RefTable refs = read_all_refs(store, id);
    const auto before = std::exchange(header, store.get(key));
    if (header == before) return refs;
  }
  // This costs more, but another daemon may never pause.
  const auto snapshot = store.snapshot();
  header = snapshot->get(key);
  return read_all_refs(*snapshot, id);
}

}  // namespace

std::unique_ptr<Context> Context::load(storage::Store& store, Random& random, const ContextId& id) {
  std::optional<std::string> row;
  std::optional<std::string> rewrite_count;
  store.get_many(std::array{keys::of(id, Row::kRewrites), keys::of(id, Row::kHeader)},
                 [&](std::string_view key, std::string_view found) {
                   (Row{key.back()} == Row::kHeader ? row : rewrite_count) = found;
                   return true;
                 });
  if (!row) return nullptr;
  const std::string counted = *row;
  RefTable refs = read_refs_with(store, id, row);
  if (!row) return nullptr;
  if (*row != counted && !Header::decode(*row).only_grew_since(Header::decode(counted))) {
    throw Overtaken();
  }
  auto context = std::make_unique<Context>(store, random, id, Header());
  context->adopt(std::move(*row), std::move(refs));
  context->rewrite_count_ = std::move(rewrite_count);
  context->draw_veils();
  return context;
}

Context::Context(storage::Store& store, Random& random, const ContextId& id, Header header)
    : fence_(store.is_shared() ? std::make_unique<Fence>(store, id) : nullptr),
      store_(fence_ ? *fence_ : store),
      random_(random),
      id_(id),
      header_(std::move(header)),
      values_(store_, id),
      quiet_checks_(kQuietChecksMin) {}  // Whoever creates a context mostly writes to it next.

Context::~Context() = default;

void Context::adopt(std::string header_row, RefTable refs) {
  quiet_checks_ = 0;
  header_ = Header::decode(header_row);
  refs_ = std::move(refs);
  stored_header_ = std::move(header_row);
  stored_due_ = header_.due;
  if (fence_) fence_->stand_at(header_);
}

bool Context::catch_up() {
  storage::Store& store = fence_->unfenced();
  auto row = store.get(keys::of(id_, Row::kHeader));
  if (row == stored_header_) {
    ++quiet_checks_;
    return true;
  }
  RefTable refs = read_refs_with(store, id_, row);
  if (!row || !Header::decode(*row).only_grew_since(header_)) return false;
  adopt(std::move(*row), std::move(refs));
  return true;
}

bool Context::is_left_alone() const { return quiet_checks_ >= kQuietChecksMin; }

bool Context::is_intact() const { return !fence_ || !fence_->is_breached(); }

const Ref* Context::find_ref(std::string_view name, Time now) const {
  const Ref* ref = refs_.find(name);
  return ref != nullptr && now < ref->lease.expires_at() ? ref : nullptr;
}

const Ref& Context::branch(std::string_view name, Time now) const {
  const Ref* ref = find_ref(name, now);
  if (ref == nullptr) {
    fail(ErrorCode::kNotFound, "context {} has no branch {}; `ctxvc branch` lists and creates them",
         in_quotes(header_.name), in_quotes(name));
  }
  if (ref->kind != RefKind::kBranch) {
    refuse("{} is a tag, which never moves; make a branch from it", in_quotes(name));
  }
  return *ref;
}

CommitPtr Context::commit(Serial serial) const {
  const VersionPtr cached = versions_.find(serial);
  return cached ? cached->commit : commits().get(serial);
}

VersionPtr Context::version(Serial serial) {
  if (VersionPtr cached = versions_.find(serial)) return cached;
  VersionPtr latest;  // On the way there.
  uint64_t drift = 0;
  const auto known = [&](Serial ancestor) -> const State* {
    latest = versions_.find(ancestor);
    if (!latest) return nullptr;
    versions_.keep_landmark(latest);
    return &latest->state;
  };
  const auto keep = [&](const CommitPtr& reached, State state) {
    Version version{.commit = reached, .state = std::move(state), .family = reached->serial};
    // After a long replay there is little left in common.
    const uint64_t distance = latest ? reached->depth - latest->commit->depth : 0;
    const bool is_related = latest && 8 * distance < latest->state.size();
    if (is_related) version.family = latest->family;
    version.drift = drift = is_related ? drift + distance : 0;
    for (const Serial parent : reached->parents) version.parents.push_back(commit(parent)->id);
    versions_.keep_landmark(latest = std::make_shared<const Version>(std::move(version)));
  };
  // Whoever reads a branch or an old commit mostly goes on to its neighbours. Versions kept on
  // the way let their replays start about as far back as they are apart.
  const Ref* main = refs_.find(kMainBranch);
  const bool is_main = main != nullptr && main->head == serial;
  CommitLog log = commits();
  const CommitPtr wanted = log.get(serial);
  // On `main`, only near ones and only after a long replay. Without them its parent would be built
  // apart and share nothing with it, so that comparing the two took a walk through both.
  const auto passing = [&](const CommitPtr& reached, const State& state) {
    constexpr uint64_t kNearCostMax = 2000;
    const bool is_near = wanted->replay_cost - reached->replay_cost <= kNearCostMax;
    if (!is_main || (is_near && reached->replay_cost > kNearCostMax)) keep(reached, state);
  };
  keep(wanted, log.rebuild(wanted, known, passing));
  return latest;
}

Erasure Context::erasure(Serial serial) const {
  const auto row = store_.get(keys::of(id_, Row::kErasure, serial));
  if (!row) fail(ErrorCode::kDamaged, "erasure {} is missing; run `ctxvc verify`", raw(serial));
  return Erasure::decode(serial, *row);
}

void Context::draw_veils() {
  try {
    std::vector<Veil> veils;
    for (const Serial serial : header_.hidden_erasures) veils.push_back({erasure(serial)});
    values_.set_veils(std::move(veils));
  } catch (...) {
    unsaved_ = true;  // So that this copy, which would show what is hidden, is thrown away.
    throw;
  }
}

Header& Context::edit_header() {
  unsaved_ = true;
  return header_;
}

void Context::put_ref(Ref ref) {
  wake_by(std::min(ref.due, ref.lease.expires_at()));
  batch().put(keys::of(id_, Row::kRef, ref.serial), ref.encode());
  const Serial serial = ref.serial;
  const Serial replaced = refs_.put(std::move(ref));
  if (replaced != Serial::kNone && replaced != serial) {
    batch_.erase(keys::of(id_, Row::kRef, replaced));
  }
}

void Context::erase_ref(const Ref& ref) {
  batch().erase(keys::of(id_, Row::kRef, ref.serial));
  versions_.release_head(ref.serial);
  refs_.erase(ref);
}

void Context::wake_by(Time time) {
  // Keys hold times as unsigned numbers.
  if (time < header_.due) edit_header().due = std::max(time, Time());
}

storage::Batch& Context::batch() {
  unsaved_ = true;
  return batch_;
}

void Context::announce_rewrite() {
  announces_rewrite_ = true;
  batch().makes_room = true;
}

void Context::save() {
  wake_by(std::min(header_.lease.expires_at(), header_.upkeep));
  if (header_.due != stored_due_) {
    if (stored_due_ != kNever) batch_.erase(keys::due(stored_due_, id_));
    if (header_.due != kNever) batch_.put(keys::due(header_.due, id_), "");
  }
  const bool rewrites =
      stored_header_ && (std::exchange(announces_rewrite_, false) ||
                         is_rewrite(id_, Header::decode(*stored_header_), batch_));
  if (rewrites) {
    const uint64_t count = rewrite_count_ ? Decoder(*rewrite_count_).number() : 0;
    rewrite_count_ = Encoder().number(count + 1).take();
    batch_.put(keys::of(id_, Row::kRewrites), *rewrite_count_);
  }
  if (fence_) {
    stamp(header_, rewrites, fence_->life(), Decoder(random_.draw<Salt>().view()).fixed());
  }
  std::string header = header_.encode();
  const std::string key = keys::of(id_, Row::kHeader);
  // The lock rules out this daemon's other writers, and this rules out other daemons.
  if (fence_) batch_.require(key, stored_header_);
  batch_.put(key, header);
  batch_.owner = id_.view();
  unsaved_ = true;
  if (!store_.write(batch_)) throw Overtaken(is_new() ? std::nullopt : std::optional(id_));
  if (fence_) fence_->stand_at(header_);
  batch_ = {};
  stored_header_ = std::move(header);
  stored_due_ = header_.due;
  unsaved_ = false;
}

size_t Context::memory_bytes() const {
  return sizeof(Context) + 4 * header_.name.size() + refs_.memory_bytes() + values_.memory_bytes() +
         versions_.memory_bytes();
}

void Context::shrink() {
  const bool states_dominate = versions_.memory_bytes() > values_.memory_bytes();
  values_.clear();
  const Ref* main = refs_.find(kMainBranch);
  if (states_dominate && main != nullptr) versions_.keep_only(main->head);
}

}  // namespace ctxvc
