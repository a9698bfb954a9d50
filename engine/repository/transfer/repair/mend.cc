#include "engine/repository/transfer/repair/mend.h"

#include <algorithm>
#include <set>

#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/restore_generation.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/note.h"

namespace ctxvc {
namespace {

using keys::Row;

class Mender {
 public:
  Mender(Context& context, Time now) : context_(context), now_(now) {}

  std::vector<std::string> run(bool may_lack_refs) {
    context_.values().set_pending_erasures({});
    check_values();
    check_commits();
    if (kept_.empty()) fail(ErrorCode::kDamaged, "its first commit can't be read");
    check_notes();
    check_journal();
    const bool has_moved = move_refs_back();
    name_loose_ends(may_lack_refs || has_moved);
    remove_unused_values();
    start_afresh();
    return std::move(losses_);
  }

 private:
  struct Kept {
    CommitId id;
    uint64_t depth;
    std::vector<Serial> parents;
  };

  template <typename Visit>
  void for_each_row(Row row, Visit visit) {
    context_.rows().for_each(keys::under(keys::of(context_.id(), row)), visit);
  }

  template <typename... Numbers>
  std::string key(Row row, Numbers... numbers) const {
    return keys::of(context_.id(), row, numbers...);
  }

  // Whether the value can be referred to. If so, marks it as used, so that it is kept at the end.
  bool use(ValueId id) {
    if (id == ValueId::kNone) return true;
    if (!digests_.contains(id)) return false;
    used_.insert(id);
    return true;
  }
  void use_or_clear(ValueId& id) {
    if (!use(id)) id = ValueId::kNone;
  }

  // Puts the values that are safe to serve in `digests_`, and reconciles the erasures with them.
  void check_values() {
    std::vector<Erasure> erasures;
    std::set<ValueId> erased;
    std::map<ValueId, Digest> remainders;
    for_each_row(Row::kErasure, [&](std::string_view key, std::string_view row) {
      Erasure erasure = Erasure::decode(Serial{keys::last_number(key)}, row);
      const auto& hidden = context_.header().pending_erasures;
      if (erasure.status == Erasure::Status::kHidden &&
          std::ranges::find(hidden, erasure.serial) == hidden.end()) {
        // The header doesn't list it as pending, so this is an outdated version of the row.
        return context_.batch().erase(std::string(key));
      }
      if (erasure.status == Erasure::Status::kErased) {
        erased.insert(erasure.whole.begin(), erasure.whole.end());
        for (const auto& left : erasure.remainders) remainders[left.id] = left.digest;
      }
      erasures.push_back(std::move(erasure));
    });

    std::set<ValueId> unknown_cuts;
    Erasure unlisted{.scope = Erasure::Scope::kText, .status = Erasure::Status::kErased};
    context_.values().for_each_stored([&](ValueId id, const Value& value) {
      const bool is_listed = erased.contains(id) || remainders.contains(id);
      if (is_listed && value.status == Value::Status::kPresent) return;
      if (erased.contains(id) && !value.gone()) return;
      if (value.gone() && !erased.contains(id)) unlisted.whole.push_back(id);
      if (value.status == Value::Status::kRedacted && remainders[id] != value.digest_of_bytes()) {
        unlisted.remainders.push_back({id, value.digest_of_bytes()});
        unknown_cuts.insert(id);
      }
      digests_.emplace(id, value.digest());
    });

    if (!unlisted.whole.empty() || !unlisted.remainders.empty()) {
      unlisted.serial = context_.take_serial();
      unlisted.id = context_.random().draw<ErasureId>();
      unlisted.requested_at = unlisted.erase_at = unlisted.settled_at = now_;
      erasures.push_back(std::move(unlisted));
      losses_.emplace_back("the receipts of some erasures; what they erased stays erased");
    }
    for (Erasure& erasure : erasures) {
      // Pending cuts have offsets in the original value. If the receipt of a value's earlier cuts
      // is lost, the offsets can't be translated, so the value is hidden whole.
      for (auto& [id, cuts] : erasure.pending_cuts) {
        if (unknown_cuts.contains(id)) cuts.clear();
      }
      use_or_clear(erasure.author);
      use_or_clear(erasure.reason);
      context_.batch().put(key(Row::kErasure, erasure.serial), erasure.encode());
    }
  }

  void check_commits() {
    context_.batch().erase(keys::under(key(Row::kIdIndex)));
    context_.batch().erase(keys::under(key(Row::kCheckpoint)));
    std::set<Serial> checkpoints;
    context_.commits().for_each(context_.last_serial(), [&](Commit commit) {
      if (!keep_commit(commit)) {
        orphans_.emplace(commit.serial, Kept{commit.id, commit.depth, commit.parents});
        return context_.batch().erase(key(Row::kCommit, commit.serial));
      }
      kept_.emplace(commit.serial, Kept{commit.id, commit.depth, commit.parents});
      context_.batch().put(CommitLog::index_key(context_.id(), commit), "");
      if (commit.follows_checkpoint) checkpoints.insert(commit.first_parent());
    });
    context_.save();
    for (const Serial serial : checkpoints) {  // Each replay starts from the checkpoint before.
      CommitLog log = context_.commits();
      const State state = log.rebuild(log.get(serial), [](Serial) { return nullptr; });
      context_.batch().put(key(Row::kCheckpoint, serial), state.encode(serial));
      context_.save();
    }
    if (orphans_.empty()) return;
    losses_.push_back(fmt::format("{} commits that follow a damaged one, from {} to {}",
                                  orphans_.size(), short_id(orphans_.begin()->second.id),
                                  short_id(orphans_.rbegin()->second.id)));
  }

  // Returns whether the commit can be kept. If it has lost values, it is rewritten without them.
  bool keep_commit(Commit& commit) {
    std::vector<CommitId> parents;
    for (const Serial parent : commit.parents) {
      if (!kept_.contains(parent)) return false;
      parents.push_back(kept_[parent].id);
    }
    const DigestOf digest_of = [&](ValueId id) { return digests_.at(id); };
    bool has_values = true;
    for_each_value(commit, [&](ValueId id) { has_values = has_values && digests_.contains(id); });
    if (has_values && !is_intact(commit, parents, digest_of)) return false;
    if (!has_values) {
      losses_.push_back(fmt::format("from commit {}: {}", short_id(commit.id), strip(commit)));
      commit.seal = compute_seal(commit, parents, digest_of);
      context_.batch().put(key(Row::kCommit, commit.serial), encode(commit));
    }
    for_each_value(commit, [&](ValueId id) { use(id); });
    return true;
  }

  // Turns each change whose value is lost into a removal, so that no older value stands in for it.
  std::string strip(Commit& commit) {
    std::string lost;
    const auto note = [&](const std::string& what) { lost += (lost.empty() ? "" : ", ") + what; };
    const auto strip_fact = [&](const std::string& name, FactPtr& stored) {
      if (!stored) return;
      // Without its condition, a patch would apply everywhere.
      if (!use(stored->value) || (stored->when != ValueId::kNone && !use(stored->when))) {
        note("the fact " + in_quotes(name));
        return stored.reset();
      }
      Fact fact = *stored;
      use_or_clear(fact.source);
      use_or_clear(fact.span);
      std::erase_if(fact.derived_from, [&](const Input& input) { return !use(input.value); });
      if (fact != *stored) note("where " + in_quotes(name) + " came from");
      stored = std::make_shared<const Fact>(std::move(fact));
    };
    for (Change& change : commit.changes) {
      if (auto* fact = std::get_if<FactChange>(&change)) strip_fact(fact->key, fact->fact);
      if (auto* claim = std::get_if<ClaimChange>(&change)) strip_fact(claim->key, claim->fact);
      if (auto* edit = std::get_if<MessageChange>(&change);
          edit != nullptr && edit->message && !use(edit->message->value)) {
        note("message " + hex(edit->key.id));
        edit->message.reset();
      }
      if (auto* edit = std::get_if<DocumentChange>(&change); edit != nullptr && !use(edit->value)) {
        const bool is_link =
            edit->document == Document::kInherits || edit->document == Document::kPins;
        note(is_link ? "what it inherits" : fmt::format("the {}", name_of(edit->document)));
        edit->value = ValueId::kNone;
      }
      if (auto* edit = std::get_if<AttachmentChange>(&change);
          edit != nullptr && edit->attachment) {
        const auto& [description, name, chunks] = *edit->attachment;
        const auto is_there = [&](ValueId id) {
          return id == ValueId::kNone || digests_.contains(id);
        };
        if (is_there(description) && is_there(name) && std::ranges::all_of(chunks, is_there)) {
          for (const ValueId id : {description, name}) use(id);
          for (const ValueId id : chunks) use(id);
        } else {
          note("the attachment " + edit->id.hex());
          edit->attachment = nullptr;
        }
      }
    }
    for (const auto& [id, what] :
         {std::pair(&commit.author, "its author"), std::pair(&commit.message, "its description"),
          std::pair(&commit.metadata, "its metadata")}) {
      if (use(*id)) continue;
      note(what);
      *id = ValueId::kNone;
    }
    return lost;
  }

  void check_notes() {
    size_t lost = 0;
    for_each_row(Row::kNote, [&](std::string_view key, std::string_view row) {
      Note note = Note::decode(row);
      const Serial commit{keys::last_number(key.substr(0, key.size() - sizeof(Serial)))};
      if (kept_.contains(commit) && use(note.content) && digests_[note.content] == note.digest) {
        use_or_clear(note.author);
        use_or_clear(note.structure);
        return context_.batch().put(std::string(key), note.encode());
      }
      ++lost;
      context_.batch().erase(std::string(key));
    });
    if (lost > 0) losses_.push_back(fmt::format("{} notes", lost));
  }

  void check_journal() {
    size_t lost = 0;
    read_journal(context_, Serial::kNone, context_.last_serial(), [&](const auto& entry) {
      bool is_whole = use(entry.author) && use(entry.metadata);
      for (const Decision& decision : entry.decisions) {
        for (const Decision::Side& side : {decision.standing, decision.offered}) {
          is_whole = is_whole && use(side.value) && use(side.source);
        }
      }
      for (const Notice& notice : entry.notices) {
        is_whole = is_whole && (notice.erasure == Serial::kNone ||
                                context_.rows().get(key(Row::kErasure, notice.erasure)));
      }
      if (!is_whole) context_.batch().erase(key(Row::kJournal, entry.serial));
      lost += is_whole ? 0 : 1;
      return true;
    });
    if (lost > 0) losses_.push_back(fmt::format("{} entries of its audit", lost));
  }

  // The nearest kept commit on a lost head's line of first parents. If a row of that line is gone,
  // the line can't be followed, so this returns the deepest earlier commit that is the only one at
  // its depth.
  Serial nearest_kept(Serial head) const {
    uint64_t depth_end = UINT64_MAX;
    for (; orphans_.contains(head) && !orphans_.at(head).parents.empty();
         head = orphans_.at(head).parents[0]) {
      depth_end = orphans_.at(head).depth - 1;
    }
    if (kept_.contains(head)) return head;
    std::map<uint64_t, std::vector<Serial>, std::greater<>> by_depth;
    for (const auto& [serial, commit] : kept_) {
      if (serial < head && commit.depth < depth_end) by_depth[commit.depth].push_back(serial);
    }
    for (const auto& [depth, rivals] : by_depth) {
      if (rivals.size() == 1) return rivals[0];
    }
    return kept_.begin()->first;
  }

  bool move_refs_back() {
    const size_t losses_before = losses_.size();
    if (!context_.refs().contains(kMainBranch)) {
      const auto deepest =
          std::ranges::max_element(kept_, {}, [](const auto& entry) { return entry.second.depth; });
      add_branch(std::string(kMainBranch), deepest->first);
      losses_.push_back(fmt::format("where main stood; it is now at the longest line's end, {}",
                                    short_id(deepest->second.id)));
    }
    for (auto [name, ref] : Context::Refs(context_.refs())) {
      if (kept_.contains(ref.head)) continue;
      if (ref.kind == RefKind::kTag) {
        context_.erase_ref(ref);
        losses_.push_back("the tag " + in_quotes(name));
        continue;
      }
      ref.head = nearest_kept(ref.head);
      ref.due = now_;
      context_.put_ref(ref);
      losses_.push_back(fmt::format("the head of branch {}, which is back at {}", in_quotes(name),
                                    short_id(kept_[ref.head].id)));
    }
    return losses_.size() > losses_before;
  }

  // Makes a branch for each tip of history that no ref points at, which `gc` would otherwise
  // remove.
  void name_loose_ends(bool wanted) {
    if (!wanted) return;
    std::set<Serial> held;
    for (const auto& [name, ref] : context_.refs()) held.insert(ref.head);
    for (const auto& [serial, commit] : kept_) {
      held.insert(commit.parents.begin(), commit.parents.end());
    }
    for (const auto& [serial, commit] : kept_) {
      if (held.contains(serial)) continue;
      const std::string name = "recovered-" + short_id(commit.id);
      add_branch(name, serial);
      losses_.push_back("the name, if it had one, of the branch that is now " + name);
    }
  }

  void add_branch(std::string name, Serial head) {
    context_.put_ref(
        {.serial = context_.take_serial(), .name = std::move(name), .head = head, .due = now_});
  }

  void remove_unused_values() {
    std::erase_if(context_.edit_header().shared_values, [&](ValueId id) { return !use(id); });
    for_each_row(Row::kValue, [&](std::string_view key, std::string_view) {
      const ValueId id{keys::last_number(key)};
      if (!used_.contains(id) || !digests_.contains(id)) context_.batch().erase(std::string(key));
    });
  }

  // Starts a new epoch, since callers' caches are now wrong. Also clears the import log, so that
  // the next import compares the transcript with the messages themselves.
  void start_afresh() {
    Header& header = context_.edit_header();
    header.version.epoch = next_epoch(context_.store(), header.version.epoch);
    header.epoch_began_at = header.last_serial;
    header.imported = 0;
    header.import_has_added = false;
    header.imported_events = 0;
    context_.batch().erase(keys::under(key(Row::kImported)));
    context_.save();
  }

  Context& context_;
  const Time now_;
  std::map<ValueId, Digest> digests_;
  std::set<ValueId> used_;
  std::map<Serial, Kept> kept_;
  std::map<Serial, Kept> orphans_;  // Commits whose rows can be read, but which can't be kept.
  std::vector<std::string> losses_;
};

}  // namespace

std::vector<std::string> mend(storage::Store& store, Random& random, const ContextId& id, Time now,
                              bool may_lack_refs) {
  return Mender(*Context::load(store, random, id, Context::Access::kLocked), now)
      .run(may_lack_refs);
}

}  // namespace ctxvc
