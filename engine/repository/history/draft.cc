#include "engine/repository/history/draft.h"

#include <algorithm>
#include <span>

#include "base/check.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/checkpoint.h"

namespace ctxvc {
namespace {

using keys::Row;

// A context with more distinct authors and sources than this mostly uses each once, as with URLs,
// so sharing them would save nothing.
constexpr size_t kSharedValuesMax = 32;
// Larger ones are seldom read again, and would crowd out what is read on every turn.
constexpr size_t kCachedBlobBytesMax = 1024;

// Prefetches the values that the commit takes from earlier commits. Its id needs the digest of
// each, and a merge, revert or rollback may refer to many that are not in memory.
void load_earlier_values(Values& values, const Commit& commit) {
  constexpr size_t kStretch = 1024;
  std::vector<ValueId> ids;
  const auto note = [&](ValueId id) {
    if (writer_of(id) != commit.serial) ids.push_back(id);
  };
  for (const Change& change : commit.changes) {
    if (const auto* set = std::get_if<FactChange>(&change); set && set->fact) {
      note(set->fact->value);
    } else if (const auto* put = std::get_if<MessageChange>(&change); put && put->message) {
      note(put->message->value);
    }
  }
  std::ranges::sort(ids);
  for (size_t first = 0; first < ids.size(); first += kStretch) {
    values.prefetch(std::span(ids).subspan(first, std::min(kStretch, ids.size() - first)));
  }
}

}  // namespace

NewValues::~NewValues() {
  for (const ValueId id : blobs_) context_.values().remove(id);
  for (uint64_t slot = 0; slot < count_; ++slot) context_.values().remove(value_id(serial_, slot));
}

ValueId NewValues::add(std::string bytes, Value::Kind kind) {
  if (bytes.empty()) return ValueId::kNone;
  CHECK(count_ >> kSlotBits == 0);
  const ValueId id = value_id(serial_, count_++);
  context_.values().add(
      id, {.kind = kind, .salt = context_.random().draw<Salt>(), .bytes = std::move(bytes)});
  return id;
}

ValueId NewValues::share(std::string_view text) {
  if (text.empty()) return ValueId::kNone;
  for (const auto* ids : {&context_.header().shared_values, &std::as_const(shared_)}) {
    for (const ValueId id : *ids) {
      const Value& value = *context_.values().get(id);
      if (value.status == Value::Status::kPresent && value.bytes == text) return id;
    }
  }
  const ValueId id = add(std::string(text));
  if (shared_.size() < kSharedValuesMax) shared_.push_back(id);
  return id;
}

void NewValues::withdraw(ValueId id) {
  context_.values().remove(id);
  withdrawn_.insert(id);
}

Serial NewValues::keep() {
  CHECK(serial_ == next(context_.last_serial()));
  for (uint64_t slot = 0; slot < count_; ++slot) {
    const ValueId id = value_id(serial_, slot);
    if (withdrawn_.contains(id)) continue;
    const ValuePtr& value = context_.values().get(id);
    context_.batch().put(keys::of(context_.id(), Row::kValue, id), value->encode());
    if (value->kind == Value::Kind::kBlob && value->bytes.size() > kCachedBlobBytesMax)
      blobs_.push_back(id);
  }
  count_ = 0;
  std::vector<ValueId>& shared = context_.edit_header().shared_values;
  for (const ValueId id : shared_) {
    if (shared.size() < kSharedValuesMax) shared.push_back(id);
  }
  return context_.take_serial();
}

Draft::Draft(Context& context, std::string_view branch, Time now)
    : context_(context), values_(context) {
  commit_.time = now;
  if (context.ref_table().empty() && branch == kMainBranch) {
    branch_.name = branch;
    return;
  }
  branch_ = context.branch(branch, now);
  parent_ = context.version(branch_.head);
  parent_ids_.push_back(parent_->commit->id);
  state_ = parent_->state;
  commit_.turn = parent_->commit->turn;
}

void Draft::apply(Change change) {
  state_.apply(change);
  commit_.changes.push_back(std::move(change));
}

MessageId Draft::append(std::string message) {
  const MessageKey key{state_.next_position(), context_.random().draw<MessageId>()};
  replace(key, std::move(message));
  if (std::get<MessageChange>(commit_.changes.back()).message->role == Role::kUser) ++commit_.turn;
  return key.id;
}

void Draft::replace(const MessageKey& key, std::string message) {
  const Role role = messages::role_of(json::View(message));
  apply(MessageChange{key, Message{values_.add(std::move(message)), role}});
}

void Draft::prefetch_values() { load_earlier_values(context_.values(), commit_); }

void Draft::raise_turn_to(uint64_t turn) { commit_.turn = std::max(commit_.turn, turn); }

void Draft::add_parent(const Commit& parent) {
  commit_.parents.push_back(parent.serial);
  parent_ids_.push_back(parent.id);
  raise_turn_to(parent.turn);
}

void Draft::describe(Origin origin, std::string_view author, std::string message,
                     std::string metadata) {
  commit_.origin = origin;
  commit_.author = values_.share(author);
  commit_.message = values_.add(std::move(message));
  commit_.metadata = values_.add(std::move(metadata));
}

// A history that only appends never needs a checkpoint. Other branches wait twice as long as
// `main`, so that many branches from one commit don't each write their own.
void Draft::checkpoint_parent_if_due() {
  commit_.follows_checkpoint =
      parent_ &&
      checkpoint_if_due(context_, *parent_, parent_->commit->replay_cost,
                        branch_.name == kMainBranch ? kCheckpointSlack : 2 * kCheckpointSlack);
}

VersionPtr Draft::finish(Time due) {
  commit_.serial = values_.keep();
  commit_.salt = context_.random().draw<Salt>();
  checkpoint_parent_if_due();
  link_to_parent(commit_, parent_ ? parent_->commit.get() : nullptr);
  prefetch_values();
  commit_.id =
      compute_id(commit_, parent_ids_, [&](ValueId id) { return context_.values().digest_of(id); });
  context_.batch().put(keys::of(context_.id(), Row::kCommit, commit_.serial), encode(commit_));
  context_.batch().put(CommitLog::index_key(context_.id(), commit_), "");

  CHECK(commit_.serial > branch_.head);
  if (!parent_) branch_.serial = commit_.serial;
  branch_.head = commit_.serial;
  branch_.due = std::min(due, state_.next_lapse(commit_.turn));
  if (commit_.origin == Origin::kCaller) {
    branch_.lease.renewed_at = context_.edit_header().lease.renewed_at = commit_.time;
  }
  context_.put_ref(branch_);

  const Serial family = parent_ ? parent_->family : commit_.serial;
  const uint64_t drift = branch_.name == kMainBranch ? 0 : parent_->drift + commit_.changes.size();
  auto version = std::make_shared<const Version>(
      Version{std::make_shared<const Commit>(std::move(commit_)), std::move(state_),
              std::move(parent_ids_), family, drift});
  context_.versions().keep_head(branch_.serial, version);
  return version;
}

}  // namespace ctxvc
