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

Context::Refs read_refs(storage::Reader& store, const ContextId& id) {
  Context::Refs refs;
  store.scan(keys::under(keys::of(id, Row::kRef)), [&](std::string_view key, std::string_view ref) {
    const Ref decoded = Ref::decode(Serial{keys::last_number(key)}, ref);
    refs.emplace(decoded.name, decoded);
    return true;
  });
  return refs;
}

// Leaves in `header` the row that the refs belong with, or nothing if the context has gone.
Context::Refs read_refs_with(storage::Store& store, const ContextId& id,
                             std::optional<std::string>& header) {
  if (!store.is_shared()) return read_refs(store, id);
  constexpr int kTriesMax = 6;
  const std::string key = keys::of(id, Row::kHeader);
  for (int tries = 0; tries < kTriesMax; ++tries) {
    if (!header) return {};
    Context::Refs refs = read_refs(store, id);
    const auto before = std::exchange(header, store.get(key));
    if (header == before) return refs;
  }
  // This costs more, but another daemon may never pause.
  const auto snapshot = store.snapshot();
  header = snapshot->get(key);
  return read_refs(*snapshot, id);
}

}  // namespace

std::unique_ptr<Context> Context::load(storage::Store& store, Random& random, const ContextId& id) {
  auto row = store.get(keys::of(id, Row::kHeader));
  if (!row) return nullptr;
  Refs refs = read_refs_with(store, id, row);
  if (!row) return nullptr;
  auto context = std::make_unique<Context>(store, random, id, Header());
  context->adopt(std::move(*row), std::move(refs));
  context->draw_veils();
  return context;
}

Context::Context(storage::Store& store, Random& random, const ContextId& id, Header header)
    : fence_(store.is_shared() ? std::make_unique<Fence>(store, id) : nullptr),
      store_(fence_ ? *fence_ : store),
      random_(random),
      id_(id),
      header_(std::move(header)),
      values_(store_, id) {}

Context::~Context() = default;

void Context::adopt(std::string header_row, Refs refs) {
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
  quiet_checks_ = 0;
  Refs refs = read_refs_with(store, id_, row);
  if (!row || !Header::decode(*row).only_grew_since(header_)) return false;
  adopt(std::move(*row), std::move(refs));
  return true;
}

bool Context::is_left_alone() const { return quiet_checks_ >= kQuietChecksMin; }

bool Context::is_intact() const { return !fence_ || !fence_->is_breached(); }

const Ref* Context::find_ref(std::string_view name, Time now) const {
  const auto found = refs_.find(name);
  return found != refs_.end() && now < found->second.lease.expires_at() ? &found->second : nullptr;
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
  CommitLog log = commits();
  auto version = std::make_shared<Version>(Version{.commit = log.get(serial), .family = serial});
  version->state = log.rebuild(version->commit, [&](Serial ancestor) -> const State* {
    const VersionPtr known = versions_.find(ancestor);
    if (!known) return nullptr;
    // After a long replay there is little left in common.
    const uint64_t distance = version->commit->depth - known->commit->depth;
    if (8 * distance < known->state.size()) version->family = known->family;
    return &known->state;
  });
  for (const Serial parent : version->commit->parents) {
    version->parents.push_back(commit(parent)->id);
  }
  versions_.keep_landmark(version);
  return version;
}

Erasure Context::erasure(Serial serial) const {
  const auto row = store_.get(keys::of(id_, Row::kErasure, serial));
  if (!row) fail(ErrorCode::kDamaged, "erasure {} is missing; run `ctxvc verify`", raw(serial));
  return Erasure::decode(serial, *row);
}

void Context::draw_veils() {
  try {
    std::vector<Veil> veils;
    for (const Serial serial : header_.hidden_erasures) {
      Veil& veil = veils.emplace_back(Veil{erasure(serial)});
      std::vector<std::string> texts;
      values_.for_each_stored(veil.erasure.texts, [&](ValueId, const Value& text) {
        if (!text.gone()) texts.push_back(json::View(text.bytes).text());
      });
      if (!texts.empty()) veil.redactor = std::make_shared<const privacy::Redactor>(texts);
    }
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
  const auto [entry, added] = refs_.try_emplace(ref.name);
  if (!added && entry->second.serial != ref.serial) {
    batch_.erase(keys::of(id_, Row::kRef, entry->second.serial));
  }
  entry->second = std::move(ref);
}

void Context::erase_ref(const Ref& ref) {
  batch().erase(keys::of(id_, Row::kRef, ref.serial));
  refs_.erase(refs_.find(ref.name));
}

void Context::wake_by(Time time) {
  // Keys hold times as unsigned numbers.
  if (time < header_.due) edit_header().due = std::max(time, Time());
}

storage::Batch& Context::batch() {
  unsaved_ = true;
  return batch_;
}

void Context::save() {
  wake_by(std::min(header_.lease.expires_at(), header_.upkeep));
  if (header_.due != stored_due_) {
    if (stored_due_ != kNever) batch_.erase(keys::due(stored_due_, id_));
    if (header_.due != kNever) batch_.put(keys::due(header_.due, id_), "");
  }
  const bool rewrites =
      stored_header_ && count_rewrite(store_, id_, Header::decode(*stored_header_), batch_);
  if (fence_) {
    stamp(header_, rewrites, fence_->life(), Decoder(random_.draw<Salt>().view()).fixed());
  }
  std::string header = header_.encode();
  const std::string key = keys::of(id_, Row::kHeader);
  // The lock rules out this daemon's other writers, and this rules out other daemons.
  batch_.require(key, stored_header_);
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
  constexpr size_t kRefBytes = 256;
  return sizeof(Context) + 4 * header_.name.size() + refs_.size() * kRefBytes +
         values_.memory_bytes() + versions_.memory_bytes();
}

void Context::shrink() {
  const bool states_dominate = versions_.memory_bytes() > values_.memory_bytes();
  values_.clear();
  const auto main = refs_.find(kMainBranch);
  if (states_dominate && main != refs_.end()) versions_.keep_only(main->second.head);
}

}  // namespace ctxvc
