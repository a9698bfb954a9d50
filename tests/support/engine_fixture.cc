#include "tests/support/engine_fixture.h"

#include <algorithm>

#include "base/json.h"
#include "base/paths.h"
#include "engine/database/database.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/scheduling/sweep.h"
#include "engine/repository/verification/verify.h"
#include "storage/rocksdb/rocks_store.h"

namespace ctxvc::testing {

void SeededRandom::fill(std::span<char> out) {
  const std::lock_guard lock(mutex_);
  for (char& byte : out) byte = static_cast<char>(generator_());
}

void EngineTest::restart(Database::Options options) {
  database_.reset();
  store_.reset();
  store_ = storage::open_rocks_store({folder_.path()});
  database_ = std::make_unique<Database>(*store_, clock_, random_, std::move(options));
}

void EngineTest::sweep_all() {
  constexpr int kSweepsMax = 100;
  for (int i = 0; i < kSweepsMax; ++i) {
    const SweepReport report = database().sweep();
    ASSERT_EQ(report.failures, 0);
    if (report.contexts == 0) return purge_pending(repository());
  }
  FAIL() << "due work never runs out";
}

Outcome<Committed> EngineTest::try_commit(CommitRequest request) {
  if (request.context.empty()) request.context = kContext;
  return database().commit(request);
}

Committed EngineTest::write(CommitRequest request) {
  return committed(try_commit(std::move(request)));
}

Committed EngineTest::say(std::string_view text, const WriteOptions& options) {
  return write({.options = options, .append = {user_message(text)}});
}

Committed EngineTest::set(FactInput fact, const WriteOptions& options) {
  return write({.options = options, .set = {std::move(fact)}});
}

Outcome<Committed> EngineTest::try_merge(std::string_view rev, std::string_view into,
                                         Strategy strategy) {
  return database().merge({kContext, rev, {.branch = into}, strategy});
}

void EngineTest::branch(std::string_view name, std::string_view rev, Duration ttl) {
  std::get<RefList>(database().refs({RefKind::kBranch, kContext, name, rev, ttl}));
}

void EngineTest::tag(std::string_view name, std::string_view rev) {
  std::get<RefList>(database().refs({RefKind::kTag, kContext, name, rev}));
}

void EngineTest::delete_branch(std::string_view name) {
  database().refs({.kind = RefKind::kBranch, .context = kContext, .name = name, .remove = true});
}

Snapshot EngineTest::read(std::string_view rev, std::string_view context) {
  return database().show({.context = context, .rev = rev});
}

Strings EngineTest::contents(std::string_view rev, std::string_view context) {
  Strings texts;
  for (const MessageView& message : read(rev, context).messages) {
    texts.push_back(json::View(message.value->bytes)["content"].text());
  }
  return texts;
}

Rows EngineTest::facts(std::string_view rev, std::string_view context) {
  Rows values;
  for (const FactView& fact : read(rev, context).facts) values[fact.key] = fact.value->bytes;
  return values;
}

std::vector<CommitInfo> EngineTest::history(std::string_view rev) {
  std::vector<CommitInfo> commits;
  std::string page;
  do {
    const Log some = database().log({.context = kContext, .rev = rev, .page = page});
    commits.insert(commits.end(), some.commits.begin(), some.commits.end());
    page = some.next;
  } while (!page.empty());
  return commits;
}

Strings EngineTest::context_names(std::string_view prefix) {
  Strings names;
  std::string page;
  do {
    const ContextList some = database().list_contexts(prefix, page);
    for (const ContextInfo& info : some.contexts) names.push_back(info.name);
    page = some.next;
  } while (!page.empty());
  return names;
}

Strings EngineTest::damage() {
  Strings problems;
  for (const auto& each : database().verify("").damage) problems.push_back(each.problem);
  return problems;
}

Rows EngineTest::rows(const std::string& prefix) {
  Rows found;
  store().scan(keys::under(prefix), [&](std::string_view key, std::string_view value) {
    found.emplace(key, value);
    return true;
  });
  return found;
}

void EngineTest::put_row(const std::string& key, const std::string& value) {
  storage::Batch batch;
  batch.put(key, value);
  ASSERT_TRUE(store().write(batch));
}

bool EngineTest::any_row_holds(std::string_view text) {
  return std::ranges::any_of(rows(), [&](const auto& row) {
    return (row.first + row.second).find(text) != std::string::npos;
  });
}

std::string user_message(std::string_view text) {
  return R"({"role":"user","content":)" + json::quote(text) + "}";
}

Committed committed(Outcome<Committed> outcome) {
  if (const auto* conflict = std::get_if<Conflict>(&outcome)) {
    throw std::runtime_error(conflict->message);
  }
  return std::get<Committed>(std::move(outcome));
}

}  // namespace ctxvc::testing
