#include "engine/repository/transfer/upgrade/upgrade.h"

#include <algorithm>

#include "base/json_view.h"
#include "engine/repository/catalog/erasure_index.h"
#include "engine/repository/children/inherited.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/format/format.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/history/journal_row.h"
#include "engine/repository/history/revoked_links.h"

namespace ctxvc {
namespace {

using keys::Row;

// Each step finds nothing to do if it has been done.
class ContextUpgrade {
 public:
  ContextUpgrade(Repository& repository, Context& context)
      : repository_(repository), context_(context) {}

  void run() {
    replace_texts_by_cuts();
    move_keys_out_of_alerts();
    list_revoked_links();
    mark_imports();
    context_.commits().for_each(context_.last_serial(), [&](const Commit& commit) {
      if (!graph::is_thread(context_))
        graph::mark_if_format_1_checkpoint(context_, context_.values().text(commit.metadata));
    });
    note_what_forgetting_missed();
    if (context_.has_unsaved_changes()) save();
    list_as_child(repository_, context_);
    if (context_.has_unsaved_changes()) save();
  }

 private:
  void save() {
    context_.use_disk_reserve();
    context_.save();
  }

  // Format 1 kept the texts of a hidden erasure as values, and found them inside words too.
  static std::vector<ValueId> texts_in(std::string_view erasure) {
    Decoder in(erasure);
    in.id<ErasureId>(), in.number(), in.number(), in.text(), in.number(), in.number();
    in.time(), in.time(), in.time();
    std::vector<ValueId> texts(in.count());
    for (ValueId& id : texts) id = ValueId{in.number()};
    return texts;
  }

  void replace_texts_by_cuts() {
    Values& values = context_.values();
    for (const PendingErasure& pending : values.pending_erasures()) {
      Erasure erasure = pending.erasure;
      const std::vector<ValueId> ids = texts_in(
          context_.rows().get(keys::of(context_.id(), Row::kErasure, erasure.serial)).value());
      if (ids.empty()) continue;
      std::vector<std::string> texts;
      values.for_each_stored(ids, [&](ValueId id, const Value& text) {
        if (!text.gone()) texts.push_back(json::View(text.bytes).text());
        context_.batch().erase(keys::of(context_.id(), Row::kValue, id));
      });
      erasure.bounds = privacy::Bounds::kInsideWords;
      erasure.pending_cuts.clear();
      const privacy::Redactor redactor(texts, erasure.bounds);
      values.for_each_stored(erasure.partial, [&](ValueId id, const Value& value) {
        if (auto found = redactor.redact_with_fragments(value.bytes)) {
          erasure.pending_cuts[id] = to_original(std::move(found->cuts), values.cuts_made_in(id));
        }
      });
      put_erasure(context_, erasure);
      context_.batch().put(keys::purge(context_.id(), context_.take_serial()), "");
    }
  }

  void move_keys_out_of_alerts() {
    std::vector<JournalEntry> entries;
    read_journal(context_, Serial::kNone, context_.last_serial(), [&](const auto& entry) {
      const auto has_key = [](const Notice& it) { return it.is_alert() && !it.key.empty(); };
      if (std::ranges::any_of(entry.notices, has_key)) entries.push_back(entry);
      return true;
    });
    for (JournalEntry& entry : entries) {
      const std::vector<Notice> before = entry.notices;
      const CommitPtr commit = context_.commits().find(entry.serial);
      const auto metadata = commit ? context_.values().stored(commit->metadata) : std::nullopt;
      point_into_metadata(entry, commit ? commit->metadata : ValueId::kNone,
                          metadata ? metadata->bytes : "");
      if (entry.notices == before) continue;
      write_journal(context_, entry);
      context_.batch().put(keys::purge(context_.id(), entry.serial), "");
    }
  }

  // Format 1 had each parent with the last serial at its removal.
  void list_revoked_links() {
    const std::string key = keys::of(context_.id(), Row::kFormat1Links);
    const std::optional<std::string> row = context_.store().get(key);
    if (!row) return;
    LinkRevocations removals;
    for (Decoder in(*row); !in.done();) {
      const std::string parent(in.text());
      const Serial last{in.number()};
      const CommitPtr removal = context_.commits().find(next(last));
      if (removal) removals[parent].time = removal->time;
      for (const auto& [list, time] : lists_naming(context_, parent)) {
        if (writer_of(list) <= last) removals[parent].lists.insert(list);
      }
    }
    put_link_revocations(context_, removals);
    context_.batch().erase(key);
  }

  // Nothing says when an imported message was said.
  void mark_imports() {
    constexpr size_t kWritesPerBatchMax = 4096;
    if (!context_.header().import_has_added) return;
    std::set<Serial> writers;
    context_.rows().for_each(keys::under(keys::of(context_.id(), Row::kImported)),
                             [&](std::string_view, std::string_view row) {
                               Decoder in(row);
                               in.fixed();
                               writers.insert(writer_of(ValueId{in.number()}));
                             });
    CommitLog log = context_.commits();
    for (auto serial = writers.rbegin(); serial != writers.rend(); ++serial) {
      const CommitPtr stored = log.find(*serial);
      if (!stored || stored->happened_at) continue;
      Commit commit = *stored;
      commit.happened_at = kNever;
      context_.batch().put(keys::of(context_.id(), Row::kCommit, *serial), encode(commit));
      if (context_.batch().writes.size() >= kWritesPerBatchMax) save();
    }
  }

  // Format 1 didn't note which commits it removed, so any from before its last write may be one.
  void note_what_forgetting_missed() {
    if (!context_.rewrite_count().row) return;
    const std::optional<Time> forgot_at =
        erasure_index::last_forget(context_.store(), context_.id());
    if (forgot_at) {
      erasure_index::add_removal(context_, *forgot_at);
      save();
      erasure_index::add_unseen(context_);
      save();
    }
    erasure_index::add_removal(context_, context_.lease().renewed_at);
  }

  Repository& repository_;
  Context& context_;
};

// By their rows rather than their names, which a store under repair may have lost.
std::optional<ContextId> next_context(storage::Reader& store,
                                      const std::optional<ContextId>& after) {
  storage::Range rest = keys::all_of(keys::Table::kContexts);
  if (after) rest.first = keys::under(keys::of_context(*after)).end;
  std::optional<ContextId> found;
  store.scan(rest, [&](std::string_view key, std::string_view) {
    found = keys::context_of(key);
    return false;
  });
  return found;
}

void finish_upgrade(Repository& repository, const std::function<void(const std::string&)>& inform) {
  constexpr size_t kContextsPerReport = 5000;
  size_t done = 0;
  for (auto id = next_context(repository.store(), {}); id;
       id = next_context(repository.store(), id)) {
    try {
      repository.resuming([&] {
        if (const auto context = repository.view(*id)) ContextUpgrade(repository, *context).run();
      });
    } catch (const Error& error) {
      // What is hidden in a damaged context stays hidden, and `verify` reports the damage.
      if (error.code() != ErrorCode::kDamaged) throw;
    }
    if (++done % kContextsPerReport == 0) inform(fmt::format("{} contexts are upgraded", done));
  }
  end_upgrade(repository.store());
}

}  // namespace

std::unique_ptr<Repository> open_repository(storage::Store& store, const Clock& clock,
                                            Random& random, Repository::Options options,
                                            const std::function<void(const std::string&)>& inform) {
  auto repository = std::make_unique<Repository>(store, clock, random, std::move(options));
  if (is_being_upgraded(store)) {
    inform("upgrading the store from format 1 to format 2");
    finish_upgrade(*repository, inform);
    inform("the store is upgraded");
  }
  return repository;
}

}  // namespace ctxvc
