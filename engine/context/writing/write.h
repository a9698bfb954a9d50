#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/context/engine.h"
#include "engine/context/reading/journal_views.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/repository/history/conflict.h"
#include "engine/repository/history/labels.h"

// The one path by which a caller's change becomes a commit.
namespace ctxvc {

struct WriteOptions {
  std::string_view branch;
  std::string_view message;
  std::string_view author;
  std::string_view metadata;
  std::string_view expect;
  std::string_view request_id;
  bool force = false;
  bool sandboxed = false;  // Refuse if another context inherits from the branch.
  Subjects subjects;
};

struct Committed {
  CommitId commit;
  uint64_t turn = 0;
  std::vector<MessageId> message_ids;
  bool replayed = false;
  bool unchanged = false;
  std::vector<DecisionView> lost;  // The first page of the offers that lost or wait.
};

// The result of an edit that has changed its draft.
struct Edited {
  std::string default_message;
  RuledDraft::Checks checks = RuledDraft::Checks::kOneStep;
  std::optional<std::string> metadata;  // Instead of the caller's.
};
struct Unchanged {};
using EditResult = std::variant<Edited, Unchanged, Conflict>;

struct Write {
  std::string_view context;
  WriteOptions options;
  bool may_create = false;
  bool is_observed = true;  // Whether `ContextHooks::observe_write` is called for it.
  // The request's contents, which tell a retry from a different request with the same request id.
  std::vector<std::string_view> identity;
  // If given, it returns the branch to commit on, in place of that in `options`. It runs under the
  // context's lock, and may add to its batch.
  std::function<std::string(Transaction&)> choose_branch;
  // Makes the write's changes. It runs under the context's lock, and may throw. It doesn't run if
  // the request id shows that the write was already done.
  std::function<EditResult(RuledDraft&)> edit;
  // May add more to the batch that has the new commit.
  std::function<void(Context&, const Version&)> before_save;
  // Runs before each attempt, with no lock held.
  std::function<void()> prepare;
  // Runs once the write has succeeded, under the same lock. It must not throw.
  std::function<void(const Transaction&)> then;
};

Outcome<Committed> perform(Engine& engine, const Write& write);

}  // namespace ctxvc
