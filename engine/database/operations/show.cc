#include <utility>

#include "base/error.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/history/page.h"

namespace ctxvc {
namespace {

// The entries of a snapshot, before any value is read. A message without a value was removed.
struct Outline {
  std::vector<std::string> keys;
  std::vector<std::pair<MessageId, ValueId>> messages;
  bool is_delta = false;

  size_t size() const { return keys.size() + messages.size(); }
  size_t memory_bytes() const {
    return memory_of_keys(keys) + messages.capacity() * sizeof(messages[0]);
  }
};

size_t earlier_messages(const State& state, const ShowRequest& request) {
  if (request.last == 0 || request.without_messages) return 0;
  return state.messages().size() - std::min(state.messages().size(), request.last);
}

// The outline of a whole state from `offset` on. It stops once it has more entries than fit a page.
Outline whole_outline(const Reading& reading, const ShowRequest& request, size_t offset) {
  const State& state = reading.state();
  constexpr size_t kEntriesMax = PageBudget::kEntriesMax;
  Outline outline;
  const auto add_key = [&](const std::string& key) {
    outline.keys.push_back(key);
    return outline.keys.size() <= kEntriesMax;
  };
  if (!request.without_facts) offset -= reading.for_each_key(offset, add_key);
  if (request.without_messages) return outline;
  outline.messages.reserve(std::min(state.messages().size(), kEntriesMax + 1));
  for (auto message = state.messages().from_index(earlier_messages(state, request) + offset);
       message != nullptr && outline.size() <= kEntriesMax; ++message) {
    outline.messages.emplace_back(message->key.id, message->value.value);
  }
  return outline;
}

// The outline of the delta from `held` to `wanted`, for all pages. Its `is_delta` is false if
// appending can't put the caller's messages in the right order.
Outline delta_outline(const Reading& held, const Reading& wanted, const ShowRequest& request) {
  Outline outline{.is_delta = true};
  if (!request.without_facts) outline.keys = keys_to_compare(held, wanted);
  std::vector<std::pair<MessageId, ValueId>> puts;
  const State::Messages& before = held.state().messages();
  const MessageKey* last = before.empty() ? nullptr : &before.at_index(before.size() - 1).key;
  bool in_order = true;
  State::Messages::diff(before, request.without_messages ? before : wanted.state().messages(),
                        [&](const MessageKey& key, const Message* was, const Message* is) {
                          if (is == nullptr)
                            return void(outline.messages.emplace_back(key.id, ValueId::kNone));
                          puts.emplace_back(key.id, is->value);
                          if (was == nullptr && last != nullptr && key < *last) in_order = false;
                        });
  if (!in_order) return {};
  outline.messages.insert(outline.messages.end(), puts.begin(), puts.end());
  return outline;
}

// The state that the caller already has, or nothing if a delta from it would be unsafe. The caller
// may have read it at any time up to now.
std::optional<Reading> held_reading(Engine& engine, const Reading& wanted,
                                    const ShowRequest& request, Time now) {
  Context& context = wanted.context();
  const auto id = parse_commit_id(request.since);
  const CommitPtr commit =
      id ? find_commit(context, *id) : resolve(context, request.since, now).commit;
  if (!commit) return std::nullopt;
  const VersionPtr version = context.version(commit->serial);
  const bool inherits =
      wanted.lineage() || version->state.document(Document::kInherits) != ValueId::kNone;
  const bool same_links =
      version->state.document(Document::kInherits) == wanted.state().document(Document::kInherits);
  // An epoch that is higher than the current one comes from before a restore.
  const bool current = request.epoch == wanted.epoch()
                           ? same_links
                           : !inherits && request.epoch < wanted.epoch() &&
                                 !context.epoch_rose_after(commit->serial);
  if (!current) return std::nullopt;
  return Reading(engine, context, version, now, wanted.lineage());
}

// Returns how many of the outline's entries fit, from `first` on.
size_t fill(Snapshot& snapshot, const Reading& reading, const Outline& outline, size_t first) {
  Values& values = reading.context().values();
  PageBudget budget;
  size_t done = 0;
  for (size_t i = first; i < outline.keys.size() && !budget.full(); ++i, ++done) {
    read_ahead(values, outline.keys, first, i, [&](const std::string& key) {
      const Fact* fact = reading.state().fact(key);
      return fact != nullptr ? fact->value : ValueId::kNone;
    });
    const std::string& key = outline.keys[i];
    const std::optional<Reading::Found> found = reading.find(key);
    auto view =
        found && found->standing == Standing::kLive ? reading.view(key, *found) : std::nullopt;
    budget.spend(view ? view->size_bytes() : key.size());
    if (view) {
      snapshot.facts.push_back(std::move(*view));
    } else if (found && found->standing != Standing::kLive) {
      snapshot.deprecated.emplace_back(key, found->standing);
    } else if (snapshot.since) {
      snapshot.removed.push_back(key);
    }
  }
  snapshot.messages.reserve(std::min(outline.messages.size(), PageBudget::kEntriesMax));
  first -= std::min(first, outline.keys.size());
  for (size_t i = first; i < outline.messages.size() && !budget.full(); ++i, ++done) {
    read_ahead(values, outline.messages, first, i, [](auto entry) { return entry.second; });
    const auto [id, value_id] = outline.messages[i];
    ValuePtr stored = reading.readable(value_id);
    ValuePtr value = as_it_came(reading.context(), stored);
    budget.spend(value ? value->bytes.size() : 0);
    if (value) {
      snapshot.messages.push_back({id, std::move(value), std::move(stored)});
    } else if (snapshot.since) {
      snapshot.removed_messages.push_back(id);
    }
  }
  return done;
}

}  // namespace

Reading reading_for_page(Engine& engine, const Transaction& transaction, std::string_view rev,
                         const std::vector<uint64_t>& cursor) {
  if (cursor.empty()) return {engine, *transaction, resolve(*transaction, rev, transaction.now())};
  Reading latest(engine, *transaction, cursor[0], cursor[1]);
  if (cursor[2] == latest.epoch()) return latest;
  // An ancestor's branch has moved. Read it as of the first page, so that all pages agree.
  const Time time = latest.moment().time;
  Reading reading(
      engine, *transaction, transaction->version(latest.commit().serial), time,
      std::make_shared<Lineage>(Lineage::as_of(engine, *transaction, latest.state(), time)));
  if (cursor[2] != reading.epoch()) {
    fail(ErrorCode::kUnavailable, "what {} inherits changed between two pages; read it again",
         in_quotes(transaction->name()));
  }
  return reading;
}

// A cursor holds the reading's position and epoch, the offset, and for a delta, its start.
Snapshot snapshot_of(Engine& engine, const Reading& reading, const ShowRequest& request, Time now,
                     std::vector<uint64_t> cursor) {
  Context& context = reading.context();
  const size_t offset = cursor.empty() ? 0 : std::exchange(cursor[3], 0);
  const auto held = [&]() -> std::optional<Reading> {
    if (cursor.empty() && !request.since.empty())
      return held_reading(engine, reading, request, now);
    if (cursor.size() < 6) return std::nullopt;
    const Reading start(engine, context, cursor[4], cursor[5]);
    return Reading(engine, context, context.version(start.commit().serial), start.moment().time,
                   reading.lineage());
  }();

  const auto part = request.without_facts ? "messages" : request.without_messages ? "facts" : "all";
  const PageSource source(context, part, held ? cursor : std::vector<uint64_t>());
  auto outline =
      held ? source.get<Outline>([&] { return delta_outline(*held, reading, request); }) : nullptr;
  const bool is_delta = outline && outline->is_delta;
  if (!is_delta) outline = std::make_shared<Outline>(whole_outline(reading, request, offset));
  Snapshot snapshot{.commit = reading.commit().id,
                    .parents = reading.version().parents,
                    .turn = reading.commit().turn,
                    .incarnation = context.id(),
                    .epoch = reading.epoch(),
                    .earlier_messages = earlier_messages(reading.state(), request),
                    .inherits = links_of(context, reading.state()),
                    .since = is_delta ? std::optional(held->commit().id) : std::nullopt,
                    .reset = !is_delta && !request.since.empty()};

  const auto show_document = [&](Document document, std::string_view none) -> std::string {
    const ValueId id = reading.state().document(document);
    if (offset > 0 || (is_delta && held->state().document(document) == id)) return "";
    const std::string_view json = context.values().text(id);
    return std::string(json.empty() && is_delta ? none : json);
  };
  snapshot.tools = show_document(Document::kTools, "[]");
  snapshot.settings = show_document(Document::kSettings, "{}");
  const size_t first = is_delta ? offset : 0;
  const size_t done = fill(snapshot, reading, *outline, first);
  if (first + done < outline->size()) {
    cursor = reading.position();
    cursor.insert(cursor.end(), {snapshot.epoch, offset + done});
    if (snapshot.since) std::ranges::copy(held->position(), std::back_inserter(cursor));
    snapshot.next = page_cursor(context, std::move(cursor));
  } else {
    source.release();
  }
  return snapshot;
}

Snapshot Database::show(const ShowRequest& request) {
  if (request.last > 0 && !request.since.empty()) {
    refuse("`since` gives every message that differs, so it takes no `last`; leave one out");
  }
  return engine_.run([&] {
    const Transaction transaction = repository_->open(request.context);
    std::vector<uint64_t> cursor;
    if (!request.page.empty()) cursor = read_page_cursor(*transaction, request.page, 4);
    const Reading reading = reading_for_page(engine_, transaction, request.rev, cursor);
    return snapshot_of(engine_, reading, request, transaction.now(), std::move(cursor));
  });
}

std::optional<StateSize> Database::size_if_free(std::string_view context, std::string_view branch) {
  const std::optional<Transaction> locked = repository_->try_lock(context, Duration::zero());
  if (!locked) return std::nullopt;
  const Transaction& transaction = *locked;
  if (!transaction) return StateSize();
  const Reading reading(engine_, *transaction,
                        ctxvc::resolve(*transaction, branch, transaction.now()));
  StateSize size{reading.state().facts().size(), reading.state().messages().size()};
  for (const Ancestor& each : reading.ancestors()) size.facts += each.version->state.facts().size();
  // Indexing this many messages or facts takes about a millisecond.
  constexpr size_t kFewTexts = 64;
  const auto is_at_hand = [&](const std::string& name, size_t texts) {
    return texts <= kFewTexts || indexes_.is_at_hand({name});
  };
  size.recalls_quickly =
      !embeds_queries() && reading.policy()->rendering.recall_from.empty() &&
      is_at_hand(transaction->name(),
                 std::max<size_t>(reading.state().size(), raw(transaction->last_serial()))) &&
      std::ranges::all_of(reading.ancestors(), [&](const Ancestor& it) {
        return is_at_hand(it.name, it.version->state.size());
      });
  return size;
}

FactView Database::get(std::string_view context, std::string_view key, std::string_view rev) {
  return engine_.run([&] {
    Transaction transaction = repository_->open(context);
    const Reading reading(engine_, *transaction,
                          ctxvc::resolve(*transaction, rev, transaction.now()));
    return require_live(transaction, reading, std::string(key));
  });
}

FactView require_live(Transaction& transaction, const Reading& reading, const std::string& key) {
  if (auto view = reading.live_fact(key)) return std::move(*view);
  if (const Fact* fact = reading.state().fact(key)) {
    alert_if_asked(transaction,
                   [&](const PendingErasure& pending) { return pending.covers(fact->value); });
  }
  reading.fail_as_not_live(key);
}

}  // namespace ctxvc
