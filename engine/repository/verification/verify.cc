#include "engine/repository/verification/verify.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/limits.h"
#include "engine/repository/format/erasure_rows.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/cuts.h"
#include "engine/repository/objects/note.h"

namespace ctxvc {
namespace {

using keys::Row;

constexpr size_t kDamageReportedMax = 1000;

// Checks a view of one context.
class Verifier {
 public:
  explicit Verifier(Context& context) : context_(context), log_(context.commits()) {}

  Verified run() {
    // Ignore the pending erasures, because hidden values are still stored and must be intact.
    context_.values().set_pending_erasures({});
    attempt("its erasures", [&] { read_erasures(); });
    attempt("its commits", [&] {
      log_.for_each(context_.last_serial(), [&](const Commit& commit) {
        ++result_.commits;
        attempt("commit " + short_id(commit.id), [&] { check(commit); });
        ids_.emplace(commit.serial, commit.id);
      });
    });
    if (!context_.refs().contains(kMainBranch)) report("it has no branch main");
    for (const auto& [name, ref] : context_.refs()) {
      // A head after `last_serial` was written after the view's header was read, so skip it.
      if (ref.head <= context_.last_serial() && !ids_.contains(ref.head)) {
        report(fmt::format("{} points at a commit that is missing", in_quotes(name)));
      }
    }
    attempt("its notes", [&] { check_notes(); });
    return std::move(result_);
  }

 private:
  void report(std::string problem) {
    if (result_.damage.size() < kDamageReportedMax) {
      result_.damage.push_back({shown_name(context_.name()), std::move(problem)});
    }
  }

  template <typename Check>
  void attempt(const std::string& subject, Check check) {
    try {
      check();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDamaged) throw;
      const std::string_view problem = error.what();
      report(fmt::format("{}: {}", subject, problem.substr(0, problem.find("; run"))));
    }
  }

  static void require(bool sound, std::string_view problem) {
    if (!sound) fail(ErrorCode::kDamaged, "{}", problem);
  }

  void read_erasures() {
    std::vector<Serial> hidden;
    for (const Erasure& erasure : context_.erasures()) {
      if (erasure.status == Erasure::Status::kHidden) hidden.push_back(erasure.serial);
      // A value that was hidden in another store arrives in a bundle without its bytes. So it may
      // be gone even though its erasure was never made final.
      (erasure.status == Erasure::Status::kErased ? erased_ : may_be_gone_)
          .insert(erasure.whole.begin(), erasure.whole.end());
      for (const Erasure::Remainder& left : erasure.remainders) {
        remainders_[left.id].insert(left.digest);
      }
    }
    // Reads apply only the pending erasures that the header lists, so a missing one would expose
    // hidden values.
    require(std::ranges::is_permutation(hidden, context_.header().pending_erasures),
            "the header does not list those in their grace period");
  }

  Digest digest_of(ValueId id, Serial reader) {
    if (context_.values().memory_bytes() > 4 * limits::kPageBytes) context_.values().clear();
    if (writer_of(id) == reader) ++result_.values;
    const Value& value = *context_.values().get(id);
    const auto remainder = remainders_.find(id);
    const bool is_gone = erased_.contains(id) || (value.gone() && may_be_gone_.contains(id));
    const Value::Status listed = is_gone                          ? Value::Status::kErased
                                 : remainder != remainders_.end() ? Value::Status::kRedacted
                                                                  : Value::Status::kPresent;
    require(value.status == listed, listed == Value::Status::kPresent
                                        ? "a value is gone, and no erasure lists it"
                                        : "a value is not as its erasure left it");
    require(
        listed != Value::Status::kRedacted || remainder->second.contains(value.digest_of_bytes()),
        "what is left of a value does not match the ledger");
    return value.digest();
  }

  void check(const Commit& commit) {
    std::vector<CommitId> parents;
    for (const Serial parent : commit.parents) {
      require(ids_.contains(parent), "a parent is missing");
      parents.push_back(ids_[parent]);
    }
    require(is_intact(commit, parents, [&](ValueId id) { return digest_of(id, commit.serial); }),
            "its content does not match its id");
    require(context_.rows().get(CommitLog::index_key(context_.id(), commit)).has_value(),
            "the index of ids lacks it");
    if (!commit.parents.empty()) check_aids(commit);
    previous_ = commit;
  }

  // Checks the shortcuts, counts and checkpoints. The id doesn't cover them, so they are recomputed
  // from what it does cover.
  void check_aids(const Commit& commit) {
    const Serial parent = commit.first_parent();
    if (previous_.serial != parent) previous_ = *log_.get(parent);
    Commit expected{.serial = commit.serial, .follows_checkpoint = commit.follows_checkpoint};
    link_to_parent(expected, &previous_);
    require(commit.seal || (expected.depth == commit.depth &&
                            expected.scheduled_before == commit.scheduled_before &&
                            expected.shortcuts == commit.shortcuts),
            "its shortcuts are wrong");
    if (!commit.follows_checkpoint) return;
    const State replayed = log_.rebuild(log_.get(parent), [](Serial) { return nullptr; });
    require(context_.rows().get(keys::of(context_.id(), Row::kCheckpoint, parent)) ==
                replayed.encode(parent),
            "the checkpoint before it does not match the history");
  }

  void check_notes() {
    context_.rows().for_each(
        keys::under(keys::of(context_.id(), Row::kNote)),
        [&](std::string_view key, std::string_view row) {
          const Note note = Note::decode(row);
          if (note.structure != ValueId::kNone)
            digest_of(note.structure, Serial{keys::last_number(key)});
          require(digest_of(note.content, Serial{keys::last_number(key)}) == note.digest,
                  "one does not match its digest");
        });
  }

  Context& context_;
  CommitLog log_;
  Verified result_{.contexts = 1};
  std::unordered_map<Serial, CommitId> ids_;
  Commit previous_;
  std::unordered_set<ValueId> erased_;
  std::unordered_set<ValueId> may_be_gone_;
  std::unordered_map<ValueId, std::set<Digest>> remainders_;
};

}  // namespace

Verified verify_context(Repository& repository, const Names::Entry& entry) {
  try {
    Verified result;
    repository.retrying([&] {
      if (const View view = repository.view(entry.id, Hidden::kInclude)) {
        result = Verifier(*view).run();
      } else if (repository.names().find(entry.name) == entry.id &&
                 !repository.view(entry.id, Hidden::kInclude)) {
        result = {.contexts = 1, .damage = {{shown_name(entry.name), "its header is missing"}}};
      }
    });
    return result;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamaged) throw;
    return {.contexts = 1, .damage = {{shown_name(entry.name), error.what()}}};
  }
}

Verified verify(Repository& repository, std::string_view context) {
  if (!context.empty()) {
    const auto id = repository.names().find(context);
    if (!id) repository.lock(context).require();
    return id ? verify_context(repository, {std::string(context), *id}) : Verified{};
  }
  Verified total;
  for (const Names::Entry& entry : repository.names().in_stored_order("", Hidden::kInclude)) {
    Verified one = verify_context(repository, entry);
    total.contexts += one.contexts;
    total.commits += one.commits;
    total.values += one.values;
    for (Verified::Damage& damage : one.damage) {
      if (total.damage.size() < kDamageReportedMax) total.damage.push_back(std::move(damage));
    }
  }
  std::ranges::stable_sort(total.damage, {}, &Verified::Damage::context);
  return total;
}

}  // namespace ctxvc
