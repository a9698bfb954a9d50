#include <algorithm>
#include <map>
#include <set>

#include "engine/database/database.h"
#include "engine/prompt/render/receipt_reading.h"
#include "engine/repository/listing/pages.h"
#include "engine/repository/objects/input.h"
#include "messages/call/essence.h"

namespace ctxvc {
namespace {

// One version of a fact, in the context that holds it.
struct SoughtFact {
  ContextId holder;
  std::string key;
  std::set<ValueId> values;
};

// Setting a fact to the value that it has doesn't make another version, although it is stored
// again.
std::set<ValueId> values_of_version(Context& holder, const std::string& key, ValueId value) {
  std::map<ValueId, ValueId> first_of;  // For each stored value, the first of its version.
  holder.commits().for_each(holder.last_serial(), [&](const Commit& commit) {
    for (const Change& change : commit.changes) {
      const auto* it = std::get_if<FactChange>(&change);
      if (it == nullptr || it->key != key || !it->fact) continue;
      const VersionPtr parent =
          commit.parents.empty() ? nullptr : holder.version(commit.first_parent());
      const Fact* before = parent ? parent->state.fact(key) : nullptr;
      const bool is_same =
          before != nullptr && json::equivalent(json::View(holder.values().text(before->value)),
                                                json::View(holder.values().text(it->fact->value)));
      first_of.try_emplace(it->fact->value, is_same ? first_of[before->value] : it->fact->value);
    }
  });
  const ValueId first = first_of[value];
  std::set<ValueId> same;
  for (const auto& [each, its_first] : first_of) {
    if (its_first == first) same.insert(each);
  }
  return same;
}

SoughtFact find_sought(const Reading& reading, const std::string& key, std::string& value) {
  const std::optional<Reading::Found> found = reading.find(key);
  if (!found) reading.fail_as_not_live(key);
  SoughtFact sought{.key = key};
  const auto read = [&](Context& holder) {
    sought.holder = holder.id();
    sought.values = values_of_version(holder, key, found->fact->value);
    value = holder.values().text(found->fact->value);
  };
  found->from != nullptr ? found->from->borrow(read) : read(reading.context());
  return sought;
}

bool was_given(Engine& engine, const Transaction& transaction, json::View attached,
               const SoughtFact& sought) {
  const render::Receipt receipt = render::Receipt::parse(attached);
  for (const render::Recollection::Source& source : receipt.recalled.others) {
    const auto is_it = [&](const auto& it) {
      return it.key == sought.key && sought.values.contains(it.value);
    };
    if (source.context == sought.holder && std::ranges::any_of(source.passages, is_it)) return true;
  }
  if (std::ranges::none_of(attached["facts"].elements(),
                           [&](json::View it) { return it["key"].text() == sought.key; }))
    return false;
  render::Doubts doubts;
  const Reading reading =
      render::reading_of(engine, *transaction, transaction.now(), receipt, doubts);
  const auto found = reading.find(sought.key, Reading::Patches::kInForce);
  return found && sought.values.contains(found->fact->value) &&
         (found->from != nullptr ? found->from->id : transaction->id()) == sought.holder;
}

// Empty if the commit adds no reply, as that of a failed call doesn't.
std::optional<std::string> start_of_reply(Context& context, const Commit& commit) {
  constexpr size_t kBytesMax = 200;
  std::optional<std::string> text;
  for (const Change& change : commit.changes) {
    const auto* it = std::get_if<MessageChange>(&change);
    if (it == nullptr || !it->message) continue;
    const json::View message(context.values().text(it->message->value));
    if (!text) text.emplace();
    if (message && messages::is_reply(message))
      text->append(text->empty() ? "" : "\n").append(messages::reply_text(message));
  }
  if (text) text->resize(utf8_prefix(*text, kBytesMax).size());
  return text;
}

}  // namespace

Affected Database::affected(const AffectedRequest& request) {
  require_name(request.key, "the key");
  return engine_.run([&] {
    Affected result;
    const SoughtFact sought = [&] {
      const Transaction transaction = repository_->open(request.context);
      const Revision revision = ctxvc::resolve(*transaction, request.rev, transaction.now());
      return find_sought(Reading(engine_, *transaction, revision), std::string(request.key),
                         result.value);
    }();
    const std::string holder = sought.holder.hex();
    PageBudget budget;
    const auto add_replies = [&](const Transaction& transaction, std::string_view page) {
      Context& context = *transaction;
      std::vector<Commit> commits;
      std::vector<ValueId> metadata;
      const Serial first{page.empty() ? 1 : read_page_cursor(context, page, 1)[0]};
      const Serial last =
          std::min(context.last_serial(), Serial{raw(first) + PageBudget::kEntriesMax});
      context.commits().for_each(first, last, [&](const Commit& it) {
        if (it.metadata == ValueId::kNone || it.time < request.since.value_or(it.time) ||
            it.time > request.until.value_or(it.time))
          return;
        commits.push_back(it);
        metadata.push_back(it.metadata);
      });
      context.values().prefetch(metadata);
      for (const Commit& commit : commits) {
        if (budget.full()) return page_cursor(context, {raw(commit.serial)});
        const json::View receipt = json::View(context.values().text(commit.metadata))["receipt"];
        // A receipt names every context that its prompt drew on.
        if (receipt.raw().find(holder) == std::string_view::npos && context.id() != sought.holder)
          continue;
        try {
          if (!receipt || !was_given(engine_, transaction, receipt, sought)) continue;
        } catch (const Error& error) {
          if (error.code() != ErrorCode::kInvalid) throw;
          if (result.unchecked.empty() || result.unchecked.back() != context.name())
            result.unchecked.push_back(context.name());
          continue;
        }
        if (auto text = start_of_reply(context, commit)) {
          budget.spend(context.name().size() + text->size());
          result.replies.push_back(
              {context.name(), commit.id, commit.turn, commit.time, std::move(*text)});
        }
      }
      return last < context.last_serial() ? page_cursor(context, {raw(next(last))}) : std::string();
    };
    result.next = page_across(*repository_, names_under(*repository_, request.prefix), request.page,
                              budget, add_replies);
    return result;
  });
}

}  // namespace ctxvc
