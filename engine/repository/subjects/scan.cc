#include "engine/repository/subjects/scan.h"

#include <algorithm>

#include "engine/repository/format/restore_generation.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/history/journal_row.h"

namespace ctxvc {
namespace {

using keys::Row;

// Starting a scan costs about as much as reading a small context.
constexpr size_t kContextsPerScanMax = 256;

bool may_name(const Commit& commit, const privacy::Redactor& texts) {
  const auto holds = [&](const auto* change) {
    return change != nullptr && change->fact &&
           (texts.may_find_in(change->key) || texts.may_find_in(change->fact->kind));
  };
  return std::ranges::any_of(commit.changes, [&](const Change& it) {
    return holds(std::get_if<FactChange>(&it)) || holds(std::get_if<ClaimChange>(&it));
  });
}

bool needs_a_look(std::string_view key, std::string_view row, const privacy::Redactor& texts) {
  const Row kind = keys::row_of(key);
  if (kind == Row::kValue) {
    const Value value = Value::decode(row);
    return !value.gone() && (value.kind == Value::Kind::kBlob || texts.may_find_in(value.bytes));
  }
  if (kind == Row::kCommit)
    return may_name(decode_commit(Serial{keys::last_number(key)}, row), texts);
  if (kind == Row::kRef) return texts.may_find_in(Ref::decode({}, row).name);
  if (kind == Row::kJournal) return texts.may_find_in(decode_journal({}, row).branch);
  return kind == Row::kRewriteCount;
}

// Returns nothing if a row is damaged, since any of the contexts may then need a look.
std::optional<std::set<ContextId>> contexts_to_look_into(storage::Store& store,
                                                         const storage::Range& rows,
                                                         const privacy::Redactor& texts) {
  std::set<ContextId> found;
  try {
    store.for_each(rows, [&](std::string_view key, std::string_view row) {
      if (needs_a_look(key, row, texts)) found.insert(keys::context_of(key));
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamaged) throw;
    return std::nullopt;
  }
  return found;
}

}  // namespace

std::vector<ContextId> scan_for(Repository& repository, std::span<const Names::Entry> contexts,
                                const privacy::Redactor& texts,
                                const std::function<void(size_t)>& on_progress) {
  storage::Store& store = repository.store();
  const bool is_restored = restore_generation_of(store) != 0;
  // One scan of neighbours also reads the other contexts between them, so it must be mostly these.
  const size_t step = 2 * contexts.size() > repository.names().count() ? kContextsPerScanMax : 1;
  std::vector<ContextId> found;
  for (size_t first = 0; first < contexts.size(); first += step) {
    const auto some = contexts.subspan(first, std::min(step, contexts.size() - first));
    const storage::Range rows{keys::of_context(some.front().id),
                              keys::under(keys::of_context(some.back().id)).end};
    const auto holding = is_restored ? std::nullopt : contexts_to_look_into(store, rows, texts);
    for (const auto& [name, id] : some) {
      if (!holding || holding->contains(id) || texts.may_find_in(own_name(name)))
        found.push_back(id);
    }
    on_progress(first + some.size());
  }
  return found;
}

}  // namespace ctxvc
