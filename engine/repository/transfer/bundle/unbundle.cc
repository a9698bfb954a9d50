#include "engine/repository/transfer/bundle/unbundle.h"

#include "base/limits.h"
#include "engine/repository/catalog/child_index.h"
#include "engine/repository/catalog/erasure_index.h"
#include "engine/repository/children/inherited.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/erasure/replay.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/labels.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/history/revoked_links.h"
#include "engine/repository/transfer/backup/ledger_updates.h"
#include "engine/repository/transfer/bundle/installer.h"

namespace ctxvc::bundle {
namespace {

std::optional<Header> header_of(Repository& repository, const ContextId& id) {
  const auto row = repository.store().get(keys::of(id, keys::Row::kHeader));
  return row ? std::optional(Header::decode(*row)) : std::nullopt;
}

// Requires the context and all that it inherits from to be under `prefix`. Otherwise a link would
// let the bundle's author read another context's facts through this one.
void check_scope(Repository& repository, const Bundle& bundle, std::string_view name,
                 std::string_view prefix) {
  bool is_covered = covers(prefix, name);
  for (const std::string& linked : bundle.linked) is_covered = is_covered && covers(prefix, linked);
  for (const ContextId& pinned : bundle.pinned) {
    const std::optional<Header> header = header_of(repository, pinned);
    is_covered = is_covered && (!header || covers(prefix, header->name));
  }
  if (!is_covered) {
    fail(ErrorCode::kDenied, "the bundle's context, or one that it inherits from, is not under {}",
         in_quotes(prefix));
  }
}

// Refuses to create a context from a bundle that lacks an erasure made in this store. That erasure
// can't be replayed, because a dropped context's erasures are gone, and those of another copy in
// this store don't apply to the new one.
void check_not_forgotten(Repository& repository, const Bundle& bundle) {
  std::set<ErasureId> missing = erasure_index::erasures_of(repository.store(), bundle.id);
  for (const auto& [serial, id] : bundle.erasure_ids) missing.erase(id);
  if (missing.empty()) return;
  refuse(
      "this copy of {} would bring back something that was forgotten in this store; to take it "
      "anyway, give `force`, and then repeat each `forget`",
      in_quotes(bundle.name));
}

// The part of an unbundle that runs under the context's lock.
class Receiver {
 public:
  Receiver(Repository& repository, const Bundle& bundle, Transaction& transaction, Plan plan)
      : repository_(repository),
        bundle_(bundle),
        transaction_(transaction),
        context_(*transaction),
        plan_(std::move(plan)),
        is_new_(transaction->is_new()),
        epoch_(transaction->epoch()) {}

  Outcome<Unbundled> run(bool force, std::string_view tenant) {
    result_.context = context_.name();
    take_erasures();
    std::optional<Conflict> conflict = withholding_of_main();
    if (conflict && is_new_) return *conflict;
    if (!conflict && !force) conflict = divergence();
    if (conflict) plan_ = {.local_values = std::move(plan_.local_values)};

    const Serial first = first_arrival();
    if (!plan_.commits.empty()) list_bundles_parents();
    Installer installer(bundle_, plan_, transaction_);
    installer.run();
    result_.commits = plan_.commits.size();
    result_.notes = plan_.notes.size();
    const bool has_news = result_.commits + result_.notes + plan_.journal.size() > 0 ||
                          std::ranges::any_of(plan_.moves, &Plan::Move::takes_head);
    // Save the rows, so that revoked links and this copy's erasures can be applied to the new
    // commits before any ref points at them.
    if (is_new_ && !bundle_.linked.empty()) installer.save();
    if (!is_new_) save();
    if (!conflict) take_links(first);
    if (!is_new_ && has_news) extend_own_erasures(first);
    for (const Plan::Move& move : plan_.moves) result_.refs.push_back(apply(move, installer));
    update_header(has_news);
    for (const Label& label : bundle_.labels) {
      // A copy under the same name keeps its labels' tenants, as far as the caller reaches.
      const std::string_view own = std::string_view(bundle_.name).substr(0, label.tenant_length);
      const bool keeps = covers(own, context_.name()) && covers(tenant, own);
      if (!conflict) copy_label(context_, label, keeps ? own : tenant);
    }
    save();
    if (conflict) return *conflict;

    result_.inherits = bundle_.linked;
    const VersionPtr main = context_.version(context_.branch(kMainBranch, transaction_.now()).head);
    for (Link& link : links_of(context_, main->state)) {
      result_.inherits.insert(std::move(link.context));
    }
    return std::move(result_);
  }

  bool has_forgotten() const { return !is_new_ && context_.epoch() != epoch_; }

 private:
  void save() {
    if (!context_.has_unsaved_changes()) return;
    transaction_.save();
    context_.load_pending_erasures();
  }

  void take_erasures() {
    std::vector<LedgerEntry> entries;
    entries.reserve(bundle_.erasures.size());
    for (const auto& [serial, forget] : bundle_.erasures) entries.push_back(forget.entry);
    const std::set<ErasureId> known = erasure_index::erasures_of(context_.store(), context_.id());
    std::set<ErasureId> news;
    for (const LedgerEntry& entry : entries) {
      if (entry.status != Erasure::Status::kRestored && !known.contains(entry.id))
        news.insert(entry.id);
    }
    if (!news.empty()) {
      erasure_index::add_forget(context_, transaction_.now());
      // Save now, because an entry that undoes a `forget` reads the erasure index from the store.
      if (!is_new_) save();
    }
    result_.erasures = is_new_ ? entries.size() : replay(repository_, transaction_, entries);
    if (news.empty() || !has_own_work()) return;
    // Report the new erasures that matched no value here. Without any of their values, this copy
    // can't tell which text to search for in its own commits.
    for (const Erasure& erasure : context_.erasures()) {
      const bool has_texts = erasure.scope == Erasure::Scope::kText || !erasure.key.empty();
      if (has_texts && news.contains(erasure.id) && erasure.whole.empty() &&
          erasure.partial.empty()) {
        result_.unmatched.push_back(erasure.serial);
      }
    }
  }

  // Whether a ref here has commits that the sender lacks. False for a bundle of erasures alone,
  // which has no refs to compare.
  bool has_own_work() const {
    const auto is_own = [&](const auto& ref) { return !bundle_.refs.contains(ref.first); };
    const auto has_left = [](const Plan::Move& move) {
      return move.verdict == Verdict::kAhead || move.verdict == Verdict::kDiverged;
    };
    return !bundle_.refs.empty() && (std::ranges::any_of(context_.refs(), is_own) ||
                                     std::ranges::any_of(plan_.moves, has_left));
  }

  // Lists the context in the child index under the branches that it links to, and merges both
  // sides' revoked links.
  void take_links(Serial first) {
    if (!bundle_.linked.empty()) list_as_child(repository_, context_, Serial{raw(first) - 1});
    LinkRevocations removals = link_revocations_of(context_);
    const LinkRevocations before = removals;
    for (const auto& [parent, theirs] : bundle_.link_revocations) removals[parent];
    for (auto& [parent, removal] : removals) {
      const auto sent = bundle_.link_revocations.find(parent);
      const Bundle::LinkRevocation theirs =
          sent != bundle_.link_revocations.end() ? sent->second : Bundle::LinkRevocation();
      const bool is_news = !before.contains(parent) || theirs.time > removal.time;
      if (!is_news && bundle_.linked.empty()) continue;
      removal.time = std::max(removal.time, theirs.time);
      for (const auto& [list, time] : lists_naming(context_, parent)) {
        // Also revoke the link in older lists that the side which removed it never saw.
        const bool is_older = time < removal.time && (is_news || writer_of(list) >= first);
        if (is_older || theirs.lists.contains(context_.values().get(list)->digest()))
          removal.lists.insert(list);
      }
    }
    if (removals != before) put_link_revocations(context_, removals);
  }

  std::optional<Conflict> withholding_of_main() const {
    const auto is_it = [](const Plan::Move& move) {
      return move.verdict == Verdict::kWithheld && move.ref->name == kMainBranch;
    };
    if (std::ranges::none_of(plan_.moves, is_it)) return std::nullopt;
    return Conflict{
        "the sender's main has commits from before a `forget` at the receiver, which could not "
        "look at them, so only erasures were taken; repeat that `forget` at the sender, and then "
        "give `with_doubtful`"};
  }

  void list_bundles_parents() {
    const ChildIndex children = repository_.children();
    for (const std::string& name : bundle_.linked) children.add_link(context_, name);
    for (const ContextId& id : bundle_.pinned) ChildIndex::add_pin(context_, id);
  }

  std::optional<Conflict> divergence() const {
    const auto first = std::ranges::find(plan_.moves, Verdict::kDiverged, &Plan::Move::verdict);
    if (first == plan_.moves.end()) return std::nullopt;
    const auto others =
        std::ranges::count(plan_.moves, Verdict::kDiverged, &Plan::Move::verdict) - 1;
    const CommitId ours = context_.commit(context_.refs().at(first->ref->name).head)->id;
    return Conflict{
        fmt::format(
            "{}{} has diverged: the receiver's is at {}, which is not in the past of the "
            "sender's, {}, or was trimmed from it. Only erasures were taken. With `force`, "
            "the receiver takes the sender's and keeps its own under another name, to merge{}",
            in_quotes(first->ref->name), others > 0 ? fmt::format(", like {} more,", others) : "",
            short_id(ours), short_id(bundle_.commits.at(first->ref->head).id),
            result_.unmatched.empty()
                ? ""
                : ". Its own commits may hold what the sender forgot; forget that there too"),
        ours};
  }

  // The first serial that may have come from this bundle. An interrupted attempt may have left rows
  // after the newest head, so those count too.
  Serial first_arrival() const {
    Serial last{};
    for (const auto& [name, ref] : context_.refs()) last = std::max(last, ref.head);
    return next(last);
  }

  // Applies this copy's erasures to the new rows. The sender may have copied a value or derived
  // others from it, without knowing that it was forgotten here.
  void extend_own_erasures(Serial first) {
    std::set<ErasureId> known;
    for (const auto& [serial, id] : bundle_.erasure_ids) known.insert(id);
    // An erasure that lists no values at the sender counts as unknown there, since the sender could
    // not tell which text to search for.
    for (const auto& [serial, forget] : bundle_.erasures) {
      if (forget.entry.whole.empty() && forget.entry.partial.empty()) known.erase(forget.entry.id);
    }
    std::vector<Erasure> own = context_.erasures();
    std::erase_if(own, [&](const Erasure& erasure) {
      return known.contains(erasure.id) || erasure.status == Erasure::Status::kRestored;
    });
    if (own.empty()) return;

    std::set<ValueId> listed;
    for (const Erasure& erasure : own) {
      listed.insert(erasure.whole.begin(), erasure.whole.end());
      listed.insert(erasure.partial.begin(), erasure.partial.end());
    }
    OldForms old_forms;
    for (const auto& [id, local] : plan_.local_values) {
      const Bundle::Payload& sent = bundle_.values.at(id);
      if (sent.is_whole() && listed.contains(local)) old_forms[local] = Value::decode(sent.row);
    }
    const Time oldest = oldest_arrival();
    for (const Erasure& erasure : own) {
      const bool has_looked =
          add_arrivals(repository_, transaction_, erasure.serial, first, old_forms);
      if (!has_looked && oldest <= erasure.requested_at)
        result_.unmatched.push_back(erasure.serial);
    }
  }

  Time oldest_arrival() const {
    Time oldest = kNever;
    for (const Serial serial : plan_.commits) {
      oldest = std::min(oldest, decode_commit(serial, bundle_.commits.at(serial).row).time);
    }
    for (const Serial serial : plan_.notes) {
      oldest = std::min(oldest, bundle_.notes.at(serial).note.time);
    }
    return oldest;
  }

  Unbundled::Moved apply(const Plan::Move& move, const Installer& installer) {
    constexpr std::array kOutcomes = {"created", "moved",    "unchanged",
                                      "ahead",   "replaced", "withheld"};
    const Ref& theirs = *move.ref;
    Unbundled::Moved moved{.name = theirs.name, .outcome = kOutcomes.at(raw(move.verdict))};
    const Ref* ours = context_.find_ref(theirs.name, transaction_.now());
    if (!move.takes_head()) {
      moved.commit =
          ours != nullptr ? context_.commit(ours->head)->id : bundle_.commits.at(theirs.head).id;
      return moved;
    }
    if (move.verdict == Verdict::kDiverged) moved.kept_as = set_aside(*ours);
    // The move leaves our jobs' commits behind, and the sender may not have run its jobs yet, so
    // run them again.
    if (move.verdict == Verdict::kMoved && !move.is_seamless && theirs.name == kMainBranch) {
      context_.edit_header().jobs_due = transaction_.now();
    }
    // A move that is not seamless gives the ref a new serial, so that watchers see a new branch and
    // read it again.
    const Serial serial = move.verdict == Verdict::kCreated ? installer.local_serial(theirs.serial)
                          : move.is_seamless                ? ours->serial
                                                            : context_.take_serial();
    const Duration ttl = move.verdict == Verdict::kMoved ? ours->lease.ttl : theirs.lease.ttl;
    // Make the branch due now, so that the scheduler works out its real due time.
    context_.put_ref({serial,
                      theirs.name,
                      theirs.kind,
                      installer.local_commit(theirs.head),
                      {ttl, transaction_.now()},
                      theirs.kind == RefKind::kBranch ? transaction_.now() : kNever});
    moved.commit = bundle_.commits.at(theirs.head).id;
    return moved;
  }

  std::string set_aside(Ref ref) {
    constexpr size_t kRoomForSuffix = 64;
    const std::string stem =
        fmt::format("{}-{}", utf8_prefix(ref.name, limits::kNameBytesMax - kRoomForSuffix),
                    short_id(context_.commit(ref.head)->id));
    ref.name = stem;
    for (int n = 2; context_.refs().contains(ref.name) || bundle_.refs.contains(ref.name); ++n) {
      ref.name = fmt::format("{}-{}", stem, n);
    }
    ref.serial = context_.take_serial();
    context_.put_ref(ref);
    return ref.name;
  }

  void update_header(bool has_news) {
    // Catch up with the sender's epoch. A prompt's receipt names that epoch, and `why` warns if the
    // context's differs.
    if (is_new_ || has_forgotten()) {
      Header& header = context_.edit_header();
      header.version.epoch = std::max(header.version.epoch, bundle_.epoch);
      if (header.version.epoch > 0) header.epoch_began_at = header.last_serial;
    }
    if (!has_news) return;
    Header& header = context_.edit_header();
    if (is_new_) header.due = transaction_.now();
    header.is_inherited |= bundle_.is_inherited;
    header.lease = {is_new_ ? bundle_.ttl : header.lease.ttl, transaction_.now()};
  }

  Repository& repository_;
  const Bundle& bundle_;
  Transaction& transaction_;
  Context& context_;
  Plan plan_;
  const bool is_new_;
  const uint64_t epoch_;
  Unbundled result_;
};

void mark_ancestors(Repository& repository, const Bundle& bundle) {
  const auto mark = [](Transaction& transaction) {
    if (!transaction || transaction->is_inherited()) return;
    transaction->edit_header().is_inherited = true;
    transaction.save();
  };
  for (const std::string& name : bundle.linked) {
    Transaction transaction = repository.lock(name);
    mark(transaction);
  }
  for (const ContextId& id : bundle.pinned) {
    if (std::optional<Transaction> transaction = repository.open(id)) mark(*transaction);
  }
}

Outcome<Unbundled> receive(Repository& repository, const Bundle& bundle, std::string_view name,
                           const UnbundleRequest& request, bool& has_forgotten) {
  Holdings holdings(bundle);
  Inventory inventory;
  const std::optional<ContextId> surveyed = repository.names().find(name);
  if (const auto copy = surveyed ? repository.view(*surveyed) : nullptr) {
    holdings.catch_up(*copy);
    if (!bundle.notes.empty() || !bundle.journal.empty()) inventory = Inventory::of(*copy);
  }

  Transaction transaction = repository.lock(name);
  if (!transaction) {
    if (!request.force) check_not_forgotten(repository, bundle);
    holdings = Holdings(bundle);
    inventory = {};
    // Rows are keyed by the context's id, so a second copy in the same store needs a new id.
    header_of(repository, bundle.id) ? transaction.create() : transaction.create(bundle.id);
    // Mark the context as unsaved, so that it is discarded if the bundle is refused.
    transaction->edit_header();
  } else if (transaction->id() != surveyed) {
    if (repository.is_shared()) throw ConcurrentChange();
    fail(ErrorCode::kUnavailable, "context {} was created meanwhile; try again", in_quotes(name));
  }
  holdings.catch_up(*transaction);
  const std::optional<Time> unseen_up_to =
      request.with_doubtful
          ? std::nullopt
          : erasure_index::unseen_up_to(repository.store(),
                                        transaction->is_new() ? bundle.id : transaction->id());
  Receiver receiver(repository, bundle, transaction,
                    make_plan(bundle, transaction, holdings, inventory, unseen_up_to));
  Outcome<Unbundled> outcome = receiver.run(request.force, request.within);
  has_forgotten = has_forgotten || receiver.has_forgotten();
  return outcome;
}

}  // namespace

Outcome<Unbundled> unbundle(Repository& repository, const UnbundleRequest& request) {
  const Bundle bundle = parse(request.bytes);
  std::ranges::for_each(bundle.policies, request.check_policy);
  const std::string_view name = request.context.empty() ? bundle.name : request.context;
  check_scope(repository, bundle, name, request.within);

  Outcome<Unbundled> outcome;
  bool has_forgotten = false;
  int attempts = 0;
  repository.resuming([&] {
    // An earlier attempt may have erased something before it lost a race.
    has_forgotten = ++attempts > 1;
    outcome = receive(repository, bundle, name, request, has_forgotten);
  });
  if (std::holds_alternative<Unbundled>(outcome)) {
    repository.resuming([&] { mark_ancestors(repository, bundle); });
  }
  if (has_forgotten) {
    purge_pending(repository);
    backup::update_ledgers(repository, backup::IfBusy::kWait);
  }
  return outcome;
}

}  // namespace ctxvc::bundle
