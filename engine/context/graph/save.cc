#include "engine/context/graph/save.h"

#include <algorithm>

#include "base/text.h"
#include "engine/context/graph/channel_edit.h"
#include "engine/context/graph/cursor.h"
#include "engine/context/graph/record.h"
#include "engine/context/graph/side_branches.h"
#include "engine/context/writing/note.h"
#include "engine/repository/children/inherited.h"
#include "engine/repository/graph/format_1.h"
#include "engine/repository/graph/packing.h"
#include "engine/repository/history/abandoned.h"
#include "engine/repository/history/merge_base.h"
#include "engine/repository/objects/input.h"

namespace ctxvc::graph {
namespace {

using json::Raw;
using json::View;

constexpr size_t kRecentMax = 8;

// Thrown before anything is written, so that the saver sends the checkpoint whole.
struct StaleCursor {};

Conflict stale_cursor() {
  return {"the thread has changed since the saver read it; send the messages whole"};
}

bool pauses(std::span<const TaskWrites> calls) {
  return std::ranges::any_of(calls, [](const TaskWrites& call) {
    return std::ranges::any_of(call.writes, [](const TaskWrites::Write& it) {
      return is_among(it.channel, {"__interrupt__", "__error__"});
    });
  });
}

// `on` is a commit that a reader's branch must have to see the writes, or empty.
void attach_writes(Engine& engine, Context& context, Time now, const Version& version,
                   const TaskWrites& call, const std::vector<LabelId>& labels,
                   std::string_view on) {
  Packer packer(context, version.state);
  json::Array channels;
  json::Array values;
  for (const auto& [channel, value] : call.writes) {
    channels.add(channel);
    values.add(Raw{packer.pack_write(channel, View(value))});
  }
  const json::Object structure = json::Object()
                                     .add("task", call.task)
                                     .add_if_any("path", call.path)
                                     .add("channels", channels)
                                     .add_if_any("lifted", packer.lifted())
                                     .add_if_any("on", on);
  attach_note(engine, context, version.commit->serial, now,
              {.content = values.json(), .structure = structure.json(), .labels = labels});
}

// The nodes that have run since the parent.
json::Array nodes_between(const std::optional<Checkpoint>& parent, View fields) {
  const View before = parent ? (*parent)["fields"]["versions_seen"] : View();
  json::Array nodes;
  for (const auto& [node, seen] : fields["versions_seen"].members()) {
    if (!node.starts_with("__") && !json::equivalent(before[node], seen)) nodes.add(node);
  }
  return nodes;
}

// One attempt at a `put`, in the three steps that `Write` has.
class Saver {
 public:
  Saver(Engine& engine, const Put& request) : engine_(engine), request_(request) {}

  std::string choose_branch(Transaction& transaction) {
    const auto& [name, ns, id] = request_.place;
    Context& context = *transaction;
    now_ = transaction.now();
    const bool is_new = context.ref_table().empty();
    if (!is_new) thread_.emplace(context, request_.options.branch, now_);
    require_origin(context);
    if (request_.is_copy && is_thread(context)) require_only_copies(context);
    held_ = check_cursors(context, request_.cursors);
    if (is_new && ns.empty() && held_ != Held::kInvalid) return std::string(kMainBranch);
    if (thread_) {
      latest_ = thread_->latest(ns);
      if (!request_.parent.empty()) parent_ = thread_->find(ns, request_.parent);
      if (latest_ && id <= latest_->id) earlier_ = thread_->find(ns, id);
    }
    const bool needs_parent = !request_.parent.empty() && !request_.cursors.empty();
    if (held_ == Held::kInvalid || (needs_parent && !parent_)) throw StaleCursor();
    if (is_new) {
      commit_nothing(context, kMainBranch, now_, "Start a thread");
      thread_.emplace(context, kMainBranch, now_);
    }
    if (parent_) inherited_ = thread_->channels_of(*parent_);
    std::vector<std::pair<Ref, Checkpoint>> running = thread_->running_subgraphs();
    for (const auto& [ref, checkpoint] :
         std::span(running).first(std::min(running.size(), kRecentMax)))
      note_recent(context, ref.head);
    if (!thread_->is_outer(ns)) {
      note_recent(context, context.branch(thread_->branch(), now_).head);
      return open_side_branch(*thread_, ns, now_);
    }

    // A subgraph that this very checkpoint starts may be stored before it, and is still running.
    for (auto& [ref, checkpoint] : running) {
      if (pauses(request_.writes) || checkpoint["metadata"]["parents"][""].text() < id)
        returned_.push_back(std::move(ref));
    }
    // The checkpoint's own commit has room for one more parent.
    for (const size_t kept = is_fork(latest_) ? 0 : 1; returned_.size() > kept;
         returned_.pop_back())
      close_side_branch(*thread_, returned_.back(), now_);
    return thread_->branch();
  }

  EditResult edit(RuledDraft& ruled) {
    Draft& draft = ruled.draft();
    Context& context = ruled.context();
    const bool is_outer = !thread_ || thread_->is_outer(request_.place.ns);
    // Only a retry can refer to the parent's messages once the checkpoint itself is stored.
    if (earlier_ && request_.messages && request_.messages->drop && is_latest(*earlier_))
      return Unchanged{};
    labels_ = request_.copy_labels ? request_.copy_labels(context)
                                   : add_labels(context, request_.options.subjects);
    draft.set_labels(labels_);
    const auto last = draft.parent() ? checkpoint_at(context, draft.branch().head) : std::nullopt;

    // `update_state` has only just read the thread, so what it changes is meant.
    const bool keeps_cuts = View(request_.metadata)["source"].text() != "update";
    edit_message_list(ruled, last, is_outer, keeps_cuts);
    ChannelEditor channels(ruled, parent_ ? &*parent_ : nullptr, inherited_.values, keeps_cuts);
    if (auto conflict =
            channels.edit({View(request_.fields)["channel_versions"], View(request_.values),
                           View(request_.unchanged), request_.options.force, is_outer}))
      return std::move(*conflict);

    // LangGraph needs these members in order to work. Any other may be a user's.
    const json::MemberNames own_fields = {"v", "ts", "channel_versions", "versions_seen",
                                          "updated_channels"};
    const json::MemberNames own_metadata = {"source", "step", "parents", "run_id",
                                            "counters_since_delta_snapshot"};
    const json::Object fields = only_members(View(request_.fields), own_fields);
    const json::Object metadata = only_members(View(request_.metadata), own_metadata);
    Packer packer(context, draft.state());
    json::Object aside;
    for (const auto& [name, value] : channels.aside())
      aside.add(name, Raw{packer.pack_write(name, View(value))});
    const std::string texts =
        json::Object()
            .add_if_any("md", without_members(View(request_.metadata), own_metadata))
            .add_if_any("c", aside)
            .add_if_any("x", without_members(View(request_.fields), own_fields))
            .add_if_any("receipt", Raw{request_.receipt})
            .json();
    json::Object record = json::Object()
                              .add("id", request_.place.id)
                              .add_if_any("ns", request_.place.ns)
                              .add_if_any("parent", request_.parent)
                              .add("fields", fields)
                              .add("metadata", metadata)
                              .add_if_any("channels", channels.structure())
                              .add_if_any("has_messages", request_.messages.has_value())
                              .add_if_any("cuts", channels.cuts_seen())
                              .add_if_any("removed", still_removed())
                              .add_if_any("is_copy", request_.is_copy)
                              .add_if_any("lifted", packer.lifted())
                              .add_if_any("nodes", nodes_between(parent_, View(request_.fields)));
    if (earlier_ && is_latest(*earlier_) && draft.changes().empty() &&
        (*earlier_)["fields"].raw() == fields.json() &&
        (*earlier_)["metadata"].raw() == metadata.json() &&
        (earlier_->texts.empty() ? "{}" : earlier_->texts) == texts)
      return Unchanged{};
    if (earlier_) record.add("replaces", earlier_->commit->id.hex());
    if (is_fork(last) && parent_->commit->serial != draft.branch().head) {
      draft.add_parent(*parent_->commit);
      record.add("is_fork", true);
    } else if (!returned_.empty()) {
      draft.add_parent(*context.commit(returned_[0].head));
    }
    if (is_outer && is_fork(last) && !(earlier_ && is_latest(*earlier_)))
      abandoned_ = draft.branch();
    ruled.enter_steps();
    set_record(draft, record);
    return Edited{.metadata = texts == "{}" ? "" : texts};
  }

  void before_save(Context& context, const Version& version) {
    mark_as_thread(context);
    for (const Ref& ref : returned_) context.erase_ref(ref);
    if (abandoned_) keep_as_abandoned(context, *abandoned_, next_abandoned_name(context));
    // A delta channel is rebuilt from old checkpoints, so retention must not trim them.
    if (View(request_.metadata)["counters_since_delta_snapshot"] &&
        context.find_ref(kKeepHistoryBranch, now_) == nullptr) {
      context.put_ref({context.take_serial(), std::string(kKeepHistoryBranch), RefKind::kBranch,
                       context.branch(kMainBranch, now_).head});
    }
    for (const TaskWrites& call : request_.writes)
      attach_writes(engine_, context, now_, version, call,
                    request_.copy_labels ? call.labels : labels_, "");
    saved_.cursor = make_cursor(context, *version.commit, held_);
  }

  Saved result(Committed committed) && {
    saved_.committed = std::move(committed);
    return std::move(saved_);
  }

 private:
  bool is_latest(const Checkpoint& it) const {
    return it.commit->serial == latest_->commit->serial;
  }
  bool is_fork(const std::optional<Checkpoint>& last) const {
    return parent_ && (!last || last->commit->serial != parent_->commit->serial);
  }

  // A graph that was running when a channel was removed still has a version for it.
  json::Object still_removed() const {
    json::Object names;
    for (const std::string& name : inherited_.removed) {
      if (View(request_.fields)["channel_versions"][name] && !View(request_.values)[name])
        names.add(name, true);
    }
    return names;
  }

  // A copy from another saver must not undo what has been done here: a run, or an erasure.
  void require_only_copies(Context& context) {
    const std::optional<Checkpoint> last = thread_->latest("");
    const CommitPtr newest =
        last_graph_commit(context, context.branch(thread_->branch(), now_).head);
    const bool was_pruned = last && request_.place.ns.empty() && request_.place.id < last->id;
    if (!last || !(*last)["is_copy"] || newest->serial != last->commit->serial || was_pruned)
      refuse("{} has changed since it was copied", in_quotes(context.name()));
  }

  // A graph and its subgraph save at the same time, so both may send the same new message whole.
  void note_recent(Context& context, Serial head) {
    const VersionPtr version = context.version(head);
    const State::Messages& all = version->state.messages();
    for (size_t i = all.size() - std::min(all.size(), kRecentMax); i < all.size(); ++i)
      recent_.push_back(all.at_index(i).value.value);
  }

  void require_origin(Context& context) {
    const auto& [name, ns, id] = request_.comes_from;
    // The outer graph of such a subgraph is in another context.
    if (id.empty() || (ns.empty() && is_subgraph(context)) || (thread_ && thread_->find(ns, id)))
      return;
    fail(ErrorCode::kNotFound, "context {} has no checkpoint {} any more",
         in_quotes(context.name()), in_quotes(id));
  }

  void edit_message_list(RuledDraft& ruled, const std::optional<Checkpoint>& last, bool is_outer,
                         bool keeps_cuts) {
    // A subgraph leaves the outer graph's messages in its state, where its input refers to them.
    if (!request_.messages && !(is_outer && last && (*last)["has_messages"])) return;
    const MessageEdit edit = request_.messages.value_or(MessageEdit());
    const bool inherits = parent_ && (*parent_)["has_messages"];
    // If they all go, any that the draft has can be found among the new ones.
    const State::Messages base = inherits    ? inherited_.version->state.messages()
                                 : edit.drop ? State::Messages()
                                             : ruled.draft().state().messages();
    const bool is_drafts_own = inherits && !is_fork(last);
    EditedMessages edited = edit_messages(ruled, base, is_drafts_own, edit, keeps_cuts, recent_);
    saved_.added = std::move(edited.added);
    if (!edited.are_as_given) held_ = Held::kOutdated;
  }

  Engine& engine_;
  const Put& request_;
  Time now_;
  std::optional<Thread> thread_;  // Empty while the context has no commit.
  std::optional<Checkpoint> latest_;
  std::optional<Checkpoint> parent_;
  std::optional<Checkpoint> earlier_;  // One with the same id.
  Thread::Channels inherited_;
  std::vector<Ref> returned_;  // The side branches that this checkpoint closes.
  std::vector<ValueId> recent_;
  std::optional<Ref> abandoned_;
  std::vector<LabelId> labels_;
  Held held_ = Held::kCurrent;
  Saved saved_;
};

void check_place(const Place& place) {
  require_name(place.id, "the checkpoint's id");
  require_optional_name(place.ns, "the checkpoint's namespace");
}

}  // namespace

std::string context_for(Repository& repository, std::string_view thread, std::string_view ns) {
  if (ns.empty()) return std::string(thread);
  if (const Transaction it = repository.lock(thread);
      !it || !has_format_1_checkpoints(*it) || is_subgraph(*it))
    return std::string(thread);
  const std::string name = format_1::subgraph_context(thread, ns);
  const std::optional<ContextId> id = repository.names().find(name);
  const auto summary = id ? repository.summary_of(*id) : std::nullopt;
  return summary && summary->is_subgraph ? name : std::string(thread);
}

Outcome<Saved> put(Engine& engine, const Put& request) {
  check_place(request.place);
  require_optional_name(request.parent, "the parent's id");
  std::optional<Saver> saver;
  const std::string context =
      context_for(engine.repository, request.place.context, request.place.ns);
  Write write{
      .context = context,
      .options = request.options,
      .may_create = true,
      .choose_branch = [&](Transaction& it) { return saver->choose_branch(it); },
      .edit = [&](RuledDraft& it) { return saver->edit(it); },
      .before_save = [&](Context& it, const Version& made) { saver->before_save(it, made); },
      .prepare = [&] { saver.emplace(engine, request); }};
  // A side branch is the subgraph's own, so nobody else's fact can stand in its way there.
  write.options.force = request.options.force || !request.place.ns.empty();
  try {
    Outcome<Committed> outcome = perform(engine, write);
    if (auto* conflict = std::get_if<Conflict>(&outcome)) return std::move(*conflict);
    return std::move(*saver).result(std::get<Committed>(std::move(outcome)));
  } catch (const StaleCursor&) {
    return stale_cursor();
  }
}

Outcome<bool> put_writes(Engine& engine, const Place& place, const WriteOptions& options,
                         std::span<const TaskWrites> writes,
                         std::span<const std::string_view> cursors) {
  check_place(place);
  Transaction transaction =
      engine.repository.lock(context_for(engine.repository, place.context, place.ns));
  if (!transaction) return false;
  Context& context = *transaction;
  const Time now = transaction.now();
  Thread thread(context, options.branch, now);
  if (options.sandboxed) require_not_followed(engine.repository, context.name(), thread.branch());
  const std::optional<Checkpoint> checkpoint = thread.find(place.ns, place.id);
  if (!checkpoint) return false;
  if (check_cursors(context, cursors) == Held::kInvalid) return stale_cursor();

  const VersionPtr version = context.version(checkpoint->commit->serial);
  if (thread.is_outer(place.ns) && pauses(writes)) {
    for (const auto& [ref, running] : thread.running_subgraphs())
      close_side_branch(thread, ref, now);
  }
  // A note is on a commit, which `main` may have too. So the writes of another branch name a commit
  // that only it has, until it is merged.
  std::string on;
  const auto is_on_main = [&](Serial commit) {
    return is_ancestor(context, commit, context.branch(kMainBranch, now).head);
  };
  if (thread.branch() != kMainBranch && is_on_main(checkpoint->commit->serial)) {
    if (is_on_main(context.branch(thread.branch(), now).head))
      commit_nothing(context, thread.branch(), now, "Resume the graph");
    on = context.commit(context.branch(thread.branch(), now).head)->id.hex();
  }
  const std::vector<LabelId> labels = add_labels(context, options.subjects);
  for (const TaskWrites& call : writes)
    attach_writes(engine, context, now, *version, call, labels, on);
  transaction.save();
  return true;
}

}  // namespace ctxvc::graph
