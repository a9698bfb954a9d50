#include "engine/repository/graph/thread.h"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "engine/repository/graph/format_1.h"
#include "engine/repository/graph/packing.h"
#include "engine/repository/history/merge_base.h"
#include "engine/repository/history/notes.h"
#include "engine/repository/history/revision.h"

namespace ctxvc::graph {
namespace {

CommitPtr commit_named(Context& context, json::View id) {
  const std::optional<CommitId> parsed = parse_commit_id(id.text());
  return parsed ? find_commit(context, *parsed) : nullptr;
}

// The position that LangGraph gives a task's write, which is negative for its own channels.
int position_of(std::string_view channel, int in_call) {
  constexpr std::array<std::string_view, 4> kOwn = {"__error__", "__scheduled__", "__interrupt__",
                                                    "__resume__"};
  const auto* found = std::ranges::find(kOwn, channel);
  return found == kOwn.end() ? in_call : -1 - static_cast<int>(found - kOwn.begin());
}

// Whether a fact that the graph has never written could be a key of its state.
bool may_be_channel(const std::string& key, const Fact& fact) {
  return fact.authority >= Authority::kApi &&
         std::ranges::all_of(key, [](unsigned char it) { return std::isalnum(it) || it == '_'; });
}

}  // namespace

// It is cached with the context's values, and extended by what the branch has gained since.
struct Thread::Index {
  void extend(Context& context, std::set<Serial, std::greater<>> frontier) const {
    std::vector<CommitPtr> added;
    std::vector<ValueId> records;
    CommitLog log = context.commits();
    while (!frontier.empty()) {
      const Serial serial = frontier.extract(frontier.begin()).value();
      if (visited.contains(serial)) continue;
      const VersionPtr cached = context.versions().find(serial);
      const CommitPtr& commit = added.emplace_back(cached ? cached->commit : log.get(serial));
      frontier.insert(commit->parents.begin(), commit->parents.end());
      for (const Change& change : commit->changes) {
        if (const auto* set = std::get_if<DocumentChange>(&change)) records.push_back(set->value);
      }
    }
    context.values().prefetch(records);
    for (auto commit = added.rbegin(); commit != added.rend(); ++commit) add(context, *commit);
  }

  void add(Context& context, const CommitPtr& commit) const {
    const json::View record = record_written_by(context, *commit);
    Key key{record["id"].text(), record["ns"].text()};
    if (const auto old = record ? std::nullopt : checkpoint_of(context, commit))
      key = {old->id, old->ns};
    for (const json::View each : record["deleted"].elements()) {
      const Key gone{each.at_pointer("/0").text(), each.at_pointer("/1").text()};
      if (const auto entry = commits.extract(gone)) by_ns[gone.second].erase(entry.mapped());
    }
    if (!key.first.empty()) {
      Serial& place = commits[key];
      by_ns[key.second].erase(place);
      by_ns[key.second].insert(place = std::max(place, commit->serial));
    }
    visited.insert(commit->serial);
  }

  size_t memory_bytes() const { return 256 * visited.size(); }

  mutable std::unordered_set<Serial> visited;
  mutable Commits commits;
  mutable std::map<std::string, std::set<Serial>, std::less<>> by_ns;
};

Thread::Thread(Context& context, std::string_view branch, Time now)
    : context_(context), branch_(branch.empty() ? kMainBranch : branch), now_(now) {
  context.branch(branch_, now);
}

const Thread::Index& Thread::index() {
  if (index_) return *index_;
  const Ref& ref = context_.branch(branch_, now_);
  std::set<Serial, std::greater<>> heads = {ref.head};
  for (const auto& [side, checkpoint] : running_subgraphs()) heads.insert(side.head);
  const std::string recipe =
      fmt::format("checkpoints {} {}", raw(ref.serial), context_.save_version().rewrite_count);
  index_ = context_.values().derived<Index>(ValueId::kNone, recipe, [&] {
    auto made = std::make_shared<const Index>();
    made->extend(context_, heads);
    return made;
  });
  index_->extend(context_, heads);
  return *index_;
}

std::optional<Checkpoint> Thread::at(Serial commit) const {
  return checkpoint_of(context_, context_.commit(commit));
}

std::optional<Checkpoint> Thread::latest(std::string_view ns) {
  if (is_outer(ns)) return checkpoint_at(context_, context_.branch(branch_, now_).head);
  const auto found = index().by_ns.find(ns);
  if (found == index().by_ns.end() || found->second.empty()) return std::nullopt;
  return at(*found->second.rbegin());
}

std::optional<Checkpoint> Thread::find(std::string_view ns, std::string_view id) {
  if (auto last = latest(ns); last && last->id == id) return last;
  const auto found = all().find({std::string(id), std::string(ns)});
  return found != all().end() ? at(found->second) : std::nullopt;
}

const Thread::Commits& Thread::all() { return index().commits; }

std::vector<std::pair<Ref, Checkpoint>> Thread::running_subgraphs() {
  const std::string prefix = side_branch_prefix(branch_);
  std::vector<std::pair<Ref, Checkpoint>> running;
  for (auto ref = context_.refs().lower_bound(prefix);
       ref != context_.refs().end() && ref->first.starts_with(prefix); ++ref) {
    auto checkpoint = checkpoint_at(context_, ref->second.head);
    if (checkpoint && !is_outer(checkpoint->ns) && context_.find_ref(ref->first, now_) != nullptr)
      running.emplace_back(ref->second, std::move(*checkpoint));
  }
  return running;
}

Thread::Channels Thread::channels_of(const Checkpoint& checkpoint) {
  Values& values = context_.values();
  const std::optional<Checkpoint> last = latest(checkpoint.ns);
  const bool is_latest = last && last->commit->serial == checkpoint.commit->serial;
  const VersionPtr outer = head();
  Channels channels{
      is_latest && is_outer(checkpoint.ns) ? outer : context_.version(checkpoint.commit->serial)};
  for (const auto& [name, value] : checkpoint["channels"].members())
    channels.values[name] = value.raw();
  Unpacker unpacker(context_, checkpoint.commit->serial, checkpoint["lifted"]);
  for (const auto& [name, value] : json::View(checkpoint.texts)["c"].members())
    channels.values[name] = unpacker.unpack(value);

  std::set<std::string> versioned;
  for (auto& each : checkpoint["fields"]["channel_versions"].members())
    versioned.insert(std::move(each.key));
  const Moment moment{channels.version->commit->turn, is_latest ? now_ : checkpoint.commit->time};
  const auto add = [&](const std::string& key, const Fact& fact) {
    if (const ValuePtr value = is_live(fact, moment) ? values.readable(fact.value) : nullptr)
      channels.values[key] = format_1::current_spelling(checkpoint, value->bytes, false);
  };
  for (const auto& [key, fact] : channels.version->state.facts()) {
    // A subgraph's state still has the channels of the outer graph that it started from.
    if (versioned.contains(key) || (is_outer(checkpoint.ns) && may_be_channel(key, *fact)))
      add(key, *fact);
  }
  const VersionPtr own = context_.version(checkpoint.commit->serial);
  for (const std::string& key : versioned) {
    const Fact* fact = is_latest && !is_outer(checkpoint.ns) ? outer->state.fact(key) : nullptr;
    if (fact != nullptr && !is_channel(values, *fact) &&
        writer_of(fact->value) > checkpoint.commit->serial)
      add(key, *fact);
    if (!channels.values.contains(key) &&
        (own->state.fact(key) != nullptr || checkpoint["removed"][key]))
      channels.removed.insert(key);
  }
  return channels;
}

void Thread::add_writes(const Checkpoint& checkpoint, std::vector<TaskWrites>& all) {
  Values& values = context_.values();
  const Serial commit = checkpoint.commit->serial;
  const auto append = [&](std::vector<TaskWrites> more) {
    std::ranges::move(more, std::back_inserter(all));
  };
  const bool may_be_old = has_format_1_checkpoints(context_);
  if (may_be_old) append(format_1::writes_in_metadata(values.text(checkpoint.commit->metadata)));
  std::vector<Note> notes;
  std::vector<ValueId> ids;
  read_notes(context_, commit, Serial::kNone, [&](Serial, const Note& note) {
    notes.push_back(note);
    ids.insert(ids.end(), {note.content, note.structure});
    return true;
  });
  values.prefetch(ids);
  for (const Note& note : notes) {
    const json::View content(values.text(note.content));
    const json::View structure(values.text(note.structure));
    if (!structure) {
      if (may_be_old) append(format_1::writes_in_note(content));
      continue;
    }
    if (structure["on"]) {
      const CommitPtr on = commit_named(context_, structure["on"]);
      if (!on || !is_ancestor(context_, on->serial, head()->commit->serial)) continue;
    }
    TaskWrites& task = all.emplace_back(
        TaskWrites{structure["task"].text(), structure["path"].text(), {}, note.labels});
    Unpacker unpacker(context_, commit, structure["lifted"]);
    const std::vector<json::View> channels = structure["channels"].elements();
    for (const json::View value : content.elements()) {
      if (task.writes.size() == channels.size()) break;
      task.writes.push_back({channels[task.writes.size()].text(), unpacker.unpack(value)});
    }
  }
}

std::vector<TaskWrites> Thread::writes_of(const Checkpoint& checkpoint) {
  // A checkpoint that was put again keeps the writes that it had.
  std::vector<Checkpoint> copies = {checkpoint};
  while (const CommitPtr earlier = commit_named(context_, copies.back()["replaces"])) {
    auto copy = checkpoint_of(context_, earlier);
    if (!copy) break;
    copies.push_back(std::move(*copy));
  }
  std::vector<TaskWrites> calls;
  for (auto copy = copies.rbegin(); copy != copies.rend(); ++copy) add_writes(*copy, calls);

  std::map<std::pair<std::string, int>, TaskWrites> standing;
  for (TaskWrites& call : calls) {
    for (int in_call = 0; TaskWrites::Write & write : call.writes) {
      const int position = position_of(write.channel, in_call++);
      if (position >= 0 && standing.contains({call.task, position})) continue;
      standing[{call.task, position}] = {call.task, call.path, {std::move(write)}, call.labels};
    }
  }
  std::vector<TaskWrites> result;
  result.reserve(standing.size());
  for (auto& [place, write] : standing) result.push_back(std::move(write));
  std::ranges::stable_sort(result, {}, &TaskWrites::path);
  return result;
}

std::string side_branch_prefix(std::string_view branch) {
  return fmt::format("{}/subgraph-", branch);
}

CommitPtr last_graph_commit(Context& context, Serial head) {
  if (!is_thread(context)) return nullptr;
  const ValueId record = context.version(head)->state.document(Document::kGraph);
  if (record != ValueId::kNone) return context.find_commit(writer_of(record));
  if (!has_format_1_checkpoints(context)) return nullptr;
  for (std::set<Serial, std::greater<>> frontier = {head}; !frontier.empty();) {
    CommitPtr commit = context.commit(frontier.extract(frontier.begin()).value());
    if (format_1::fields_in(context.values().text(commit->metadata))) return commit;
    frontier.insert(commit->parents.begin(), commit->parents.end());
  }
  return nullptr;
}

std::optional<Checkpoint> checkpoint_at(Context& context, Serial head) {
  CommitPtr commit = last_graph_commit(context, head);
  if (const json::View instead =
          commit ? record_written_by(context, *commit)["latest"] : json::View())
    commit = commit_named(context, instead);
  return commit ? checkpoint_of(context, std::move(commit)) : std::nullopt;
}

CommitPtr forked_from(Context& context, const Commit& commit) {
  const bool is_fork = commit.parents.size() > 1 && record_written_by(context, commit)["is_fork"];
  return is_fork ? context.commit(commit.parents[1]) : nullptr;
}

bool have_rival_checkpoints(Context& context, Serial ours, Serial theirs) {
  const CommitPtr one = last_graph_commit(context, ours);
  const CommitPtr other = one ? last_graph_commit(context, theirs) : nullptr;
  return other && !is_ancestor(context, std::min(one->serial, other->serial),
                               std::max(one->serial, other->serial));
}

std::set<Serial> commits_to_resume_from(Context& context, Time now) {
  std::set<Serial> needed;
  if (!is_thread(context)) return needed;
  for (const Ref& ref : context.branches(now)) {
    if (const CommitPtr last = last_graph_commit(context, ref.head)) needed.insert(last->serial);
    Thread thread(context, ref.name, now);
    const std::optional<Checkpoint> outer = thread.latest("");
    std::set<std::string> namespaces = {""};
    for (const auto& [key, commit] : thread.all()) namespaces.insert(key.second);
    for (const std::string& ns : namespaces) {
      const std::optional<Checkpoint> latest = thread.latest(ns);
      if (!latest) continue;
      // A namespace that has a task's id is for one run, which is over once the outer graph moves
      // on.
      const json::View started_from = (*latest)["metadata"]["parents"][""];
      const bool is_over = ns.find(':') != std::string::npos && started_from && outer &&
                           started_from.text() != outer->id;
      if (!is_over) needed.insert(latest->commit->serial);
    }
  }
  return needed;
}

}  // namespace ctxvc::graph
