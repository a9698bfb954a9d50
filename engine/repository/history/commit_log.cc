#include "engine/repository/history/commit_log.h"

#include <algorithm>
#include <bit>

#include "engine/repository/format/keys.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

using keys::Row;

constexpr size_t kWindowMax = 512;
// Enough to tell commits apart almost always; the row itself has the whole id.
constexpr size_t kIndexedIdBytes = 6;

}  // namespace

CommitPtr CommitLog::find(Serial serial) {
  if (raw(serial) - raw(window_first_) < window_.size()) {
    ++window_hits_;
    return from_window(serial);
  }
  // Grow the read-ahead window while the walk continues just below it and has used at least a
  // quarter of it.
  const bool dense = raw(window_first_) - raw(serial) <= 4 && 4 * window_hits_ >= window_.size();
  const size_t size = std::min({dense ? 4 * window_.size() : 1, kWindowMax, raw(serial)});
  if (size == 0) return nullptr;
  window_first_ = Serial{raw(serial) + 1 - size};
  window_.assign(size, {});
  window_hits_ = 1;
  const auto keep = [&](std::string_view key, std::string_view row) {
    window_.at(keys::last_number(key) - raw(window_first_)).row = row;
    return true;
  };
  const std::string first = keys::of(context_, Row::kCommit, window_first_);
  if (size > 1) {
    store_.scan({first, keys::of(context_, Row::kCommit, next(serial))}, keep);
  } else if (const auto row = store_.get(first)) {
    keep(first, *row);
  }
  return from_window(serial);
}

CommitPtr CommitLog::from_window(Serial serial) {
  auto& [row, commit] = window_[raw(serial) - raw(window_first_)];
  if (row && !commit) commit = std::make_shared<const Commit>(decode_commit(serial, *row));
  return commit;
}

CommitPtr CommitLog::get(Serial serial) {
  CommitPtr commit = find(serial);
  if (!commit) fail(ErrorCode::kDamaged, "commit {} is missing; run `verify`", raw(serial));
  return commit;
}

std::vector<CommitPtr> CommitLog::with_id_prefix(std::string_view digits) {
  const size_t whole_bytes = std::min(digits.size() / 2, kIndexedIdBytes);
  const std::string prefix =
      keys::of(context_, Row::kIdIndex) + from_hex(digits.substr(0, 2 * whole_bytes)).value();
  std::vector<CommitPtr> matches;
  store_.scan(keys::under(prefix), [&](std::string_view key, std::string_view) {
    CommitPtr commit = get(Serial{keys::last_number(key)});
    if (commit->id.hex().starts_with(digits)) matches.push_back(std::move(commit));
    return matches.size() < 2;
  });
  return matches;
}

CommitPtr CommitLog::search_back(CommitPtr start,
                                 const std::function<bool(const Commit&)>& reached) {
  if (reached(*start)) return start;
  for (size_t level = kShortcutSpans.size(); level-- > 0;) {
    while (start->shortcuts[level] != Serial::kNone) {
      CommitPtr landmark = find(start->shortcuts[level]);  // Null if it has been trimmed.
      if (!landmark || reached(*landmark)) break;
      start = std::move(landmark);
    }
  }
  while (!start->parents.empty()) {
    start = get(start->first_parent());
    if (reached(*start)) return start;
  }
  return nullptr;
}

CommitPtr CommitLog::skip_housekeeping(CommitPtr start) {
  while (start->origin == Origin::kHousekeeping) start = get(start->first_parent());
  return start;
}

void CommitLog::for_each(Serial start, Serial last,
                         const std::function<void(const Commit&)>& visit) {
  // Scan in chunks, because an open scan delays the purging of files.
  for (uint64_t first = raw(start); first <= raw(last); first += kWindowMax) {
    const uint64_t end = std::min(first + kWindowMax, raw(last) + 1);
    store_.for_each(
        {keys::of(context_, Row::kCommit, first), keys::of(context_, Row::kCommit, end)},
        [&](std::string_view key, std::string_view row) {
          visit(decode_commit(Serial{keys::last_number(key)}, row));
        });
  }
}

State CommitLog::rebuild(CommitPtr commit, const std::function<const State*(Serial)>& known,
                         const std::function<void(const CommitPtr&, const State&)>& passing) {
  State state;
  std::vector<CommitPtr> line = {std::move(commit)};
  while (!line.back()->parents.empty()) {
    const Serial parent = line.back()->first_parent();
    if (const State* start = known(parent)) {
      state = *start;
      break;
    }
    if (line.back()->follows_checkpoint) {
      const auto row = store_.get(keys::of(context_, Row::kCheckpoint, parent));
      if (!row) fail(ErrorCode::kDamaged, "a checkpoint is missing; run `verify`");
      state = State::decode(parent, *row);
      break;
    }
    line.push_back(get(parent));
  }
  for (; !line.empty(); line.pop_back()) {
    for (const Change& change : line.back()->changes) state.apply(change);
    const size_t left = line.size() - 1;
    if (passing && left > 1 && std::has_single_bit(left) && std::countr_zero(left) % 2 == 0) {
      passing(line.back(), state);
    }
  }
  return state;
}

std::string CommitLog::index_key(const ContextId& context, const Commit& commit) {
  return Encoder()
      .bytes(keys::of(context, Row::kIdIndex))
      .bytes(commit.id.view().substr(0, kIndexedIdBytes))
      .fixed(raw(commit.serial))
      .take();
}

}  // namespace ctxvc
