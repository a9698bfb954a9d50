#include <unordered_set>

#include "base/limits.h"
#include "engine/context/graph/restart.h"
#include "engine/database/database.h"
#include "engine/repository/collection/retain.h"
#include "engine/repository/history/abandoned.h"
#include "engine/repository/history/page.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

// Locks the context that has the namespace's checkpoints. It is empty if there is none.
Transaction lock_thread(Repository& repository, const CheckpointQuery& query) {
  return repository.lock(graph::context_for(repository, query.context, query.ns.value_or("")));
}

// Gives the copy of a thread the labels of the original, so that it goes with the same people.
class LabelCopier {
 public:
  // Throws kInvalid if the copy would lie outside the tenant of a label.
  LabelCopier(Context& from, std::string_view to) : from_(from) {
    std::vector<LabelId> first;
    for (const Label& label : labels_of(from)) {
      if (!covers(tenant_of(label), to)) {
        refuse("the thread is about a subject of the tenant {}; give the copy a name under that",
               in_quotes(tenant_of(label)));
      }
      if (first.empty()) first.push_back(label.id);
    }
    has_been_shared_ = has_been_shared(from, first);
  }

  void label(Context& copy) const {
    for (const Label& label : labels_of(from_)) {
      if (!label.is_hidden) copy_label(copy, label, tenant_of(label));
    }
  }

  // The labels for the copy of a checkpoint. That also stores what other commits have written
  // since the last one, so if several people may have, it gets a label that is nobody's.
  std::vector<LabelId> labels_for(const Commit& commit, const State& state) {
    bool is_mixed = authors_labels(commit).empty();
    const auto see = [&](ValueId id) {
      if (!has_been_shared_ || !copied_.insert(id).second) return;
      const CommitPtr writer = from_.find_commit(writer_of(id));
      is_mixed = is_mixed || !writer || authors_labels(*writer) != commit.labels;
    };
    for (const auto& [key, message] : state.messages()) see(message.value);
    for (const auto& [key, fact] : state.facts()) see(fact->value);
    return has_been_shared_ && is_mixed ? std::vector{LabelId()} : authors_labels(commit);
  }

 private:
  std::string_view tenant_of(const Label& label) const {
    return std::string_view(from_.name()).substr(0, label.tenant_length);
  }

  Context& from_;
  bool has_been_shared_ = false;
  std::unordered_set<ValueId> copied_;
};

void copy_checkpoint(Engine& engine, graph::Thread& from, const graph::Checkpoint& checkpoint,
                     std::string_view to, LabelCopier& copier) {
  graph::Loaded loaded = graph::load(from, checkpoint, {}, SIZE_MAX);
  std::vector<LabelId> labels =
      copier.labels_for(*checkpoint.commit, from.channels_of(checkpoint).version->state);
  graph::Put put{.place = {to, checkpoint.ns, checkpoint.id},
                 .parent = checkpoint.parent,
                 .fields = loaded.heading.fields,
                 .metadata = loaded.heading.metadata,
                 .values = loaded.values,
                 .writes = graph::by_task(std::move(loaded.writes)),
                 .copy_labels = [&](Context& copy) {
                   copier.label(copy);
                   return labels;
                 }};
  if (loaded.messages) put.messages.emplace();
  for (const ValueId id : loaded.messages.value_or(std::vector<ValueId>()))
    put.messages->add.emplace_back(loaded.bodies.at(id));
  if (const auto outcome = graph::put(engine, put);
      const auto* conflict = std::get_if<Conflict>(&outcome))
    refuse("{}", conflict->message);
}

}  // namespace

std::optional<graph::Loaded> Database::get_checkpoint(const CheckpointQuery& query,
                                                      const graph::Holding& holding) {
  return engine_.run([&]() -> std::optional<graph::Loaded> {
    const Transaction transaction = lock_thread(*repository_, query);
    if (!transaction) return std::nullopt;
    graph::Thread thread(*transaction, query.branch, transaction.now());
    const std::string_view ns = query.ns.value_or("");
    const auto found = query.id.empty() ? thread.latest(ns) : thread.find(ns, query.id);
    if (!found) return std::nullopt;
    return graph::load(thread, *found, holding, limits::kPageBytes);
  });
}

CheckpointList Database::list_checkpoints(const CheckpointQuery& query) {
  return engine_.run([&] {
    CheckpointList list;
    const Transaction transaction = lock_thread(*repository_, query);
    if (!transaction) return list;
    graph::Thread thread(*transaction, query.branch, transaction.now());
    const graph::Thread::Commits& all = thread.all();
    auto next =
        query.before.empty() ? all.begin() : all.upper_bound({std::string(query.before), ""});
    if (!query.page.empty()) {
      const std::string place = read_name_cursor(query.page);
      const size_t space = std::min(place.find('\0'), place.size());
      next = all.lower_bound(
          {place.substr(0, space), place.substr(std::min(space + 1, place.size()))});
    }
    for (PageBudget budget; next != all.end(); ++next) {
      const auto& [id, ns] = next->first;
      if (ns != query.ns.value_or(ns) || (!query.id.empty() && id != query.id)) continue;
      if (budget.full() || (query.limit > 0 && list.checkpoints.size() == query.limit)) {
        list.next = name_cursor(fmt::format("{}{}{}", id, '\0', ns));
        break;
      }
      const auto checkpoint = graph::checkpoint_of(*transaction, transaction->commit(next->second));
      if (!checkpoint) continue;
      const graph::Heading& heading = list.checkpoints.emplace_back(graph::heading_of(*checkpoint));
      budget.spend(heading.fields.size() + heading.metadata.size());
    }
    return list;
  });
}

Outcome<graph::Saved> Database::put_checkpoint(const graph::Put& request) {
  return engine_.run([&] { return graph::put(engine_, request); });
}

Outcome<bool> Database::put_writes(const graph::Place& place, const WriteOptions& options,
                                   std::span<const graph::TaskWrites> writes,
                                   std::span<const std::string_view> cursors) {
  return engine_.run([&] { return graph::put_writes(engine_, place, options, writes, cursors); });
}

size_t Database::copy_thread(std::string_view context, std::string_view to) {
  require_name(to, "the copy's name");
  if (context == to) refuse("a thread can't be copied to itself; give another name");
  size_t count = 0;
  engine_.run([&] {
    repository_->resuming([&] {
      const std::optional<ContextId> id = repository_->names().find(context);
      const View source = id ? repository_->view(*id) : nullptr;
      if (!source || source->lease().expires_at() <= clock().now()) return;
      graph::Thread thread(*source, kMainBranch, clock().now());
      LabelCopier copier(*source, to);
      std::map<Serial, graph::Thread::Key> in_order;
      for (const auto& [key, serial] : thread.all()) in_order[serial] = key;
      for (const auto& [serial, key] : in_order) {
        // A copy that was cut short goes on where it stopped.
        if (!list_checkpoints({.context = to, .ns = key.second, .id = key.first})
                 .checkpoints.empty())
          continue;
        const auto checkpoint = graph::checkpoint_of(*source, source->commit(serial));
        if (checkpoint) copy_checkpoint(engine_, thread, *checkpoint, to, copier);
        ++count;
      }
    });
  });
  return count;
}

size_t Database::delete_runs(std::string_view context, std::span<const std::string_view> runs) {
  return engine_.run([&] {
    size_t count = 0;
    if (const Transaction it = repository_->lock(context); !it || !graph::is_thread(*it))
      return count;
    perform(engine_, {.context = context, .edit = [&](RuledDraft& ruled) -> EditResult {
                        count = graph::delete_runs(ruled, runs);
                        if (count == 0) return Unchanged{};
                        return Edited{"Delete the checkpoints of a run", RuledDraft::Checks::kNone};
                      }});
    return count;
  });
}

size_t Database::prune_thread(std::string_view context) {
  return engine_.run([&]() -> size_t {
    Names::Entry entry{std::string(context)};
    {
      Transaction transaction = repository_->lock(context);
      if (!transaction || !graph::is_thread(*transaction)) return 0;
      if (transaction->find_ref(kKeepHistoryBranch, transaction.now()) != nullptr) return 0;
      entry.id = transaction->id();
      for (const Ref& ref : transaction->branches(transaction.now())) {
        if (ref.name.starts_with(kAbandonedPrefix)) transaction->erase_ref(ref);
      }
      if (transaction->has_unsaved_changes()) transaction.save_in_passing();
    }
    const Retained done = trim_to_heads(*repository_, entry);
    if (!done.contexts.empty() && done.contexts[0].action == Retained::Action::kSpared) {
      fail(ErrorCode::kDamaged, "{} was not pruned: {}", in_quotes(context),
           done.contexts[0].reason);
    }
    return done.commits_removed;
  });
}

}  // namespace ctxvc
