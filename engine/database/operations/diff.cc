#include <algorithm>
#include <unordered_map>
#include <utility>

#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/repository/history/page.h"

namespace ctxvc {
namespace {

struct MessageEdit {
  MessageId id;
  ValueId value;
  bool added;
};

struct Comparison {
  std::vector<std::string> keys;
  std::vector<MessageEdit> edits;

  size_t memory_bytes() const {
    return memory_of_keys(keys) + edits.capacity() * sizeof(MessageEdit);
  }
};

// Compares two facts, ignoring when they were written, and so their weight.
bool reads_the_same(const FactView& a, const FactView& b) {
  const auto content = [](const FactView& view) {
    return std::tuple(plain_attributes(*view.fact), view.fact->valid_until,
                      std::string_view(view.source), bytes_of(view.value), bytes_of(view.span),
                      bytes_of(view.when));
  };
  return content(a) == content(b);
}

// Lists the added and removed messages. One that has only moved, as after a merge, is left out.
std::vector<MessageEdit> message_edits(const State& from, const State& to) {
  std::vector<MessageEdit> edits;
  State::Messages::diff(from.messages(), to.messages(),
                        [&](const MessageKey& key, const Message* before, const Message* after) {
                          if (before != nullptr) edits.push_back({key.id, before->value, false});
                          if (after != nullptr) edits.push_back({key.id, after->value, true});
                        });
  // Nearly always, either additions or removals are rare. Index only the rarer kind.
  const bool added_are_rare =
      2 * std::ranges::count(edits, true, &MessageEdit::added) < std::ssize(edits);
  std::unordered_map<ValueId, bool> has_moved;
  for (const MessageEdit& edit : edits) {
    if (edit.added == added_are_rare) has_moved[edit.value] = false;
  }
  if (has_moved.empty()) return edits;
  for (const MessageEdit& edit : edits) {
    const auto other = has_moved.find(edit.value);
    if (edit.added != added_are_rare && other != has_moved.end()) other->second = true;
  }
  std::erase_if(has_moved, [](const auto& each) { return !each.second; });
  std::erase_if(edits, [&](const MessageEdit& edit) { return has_moved.contains(edit.value); });
  return edits;
}

std::optional<std::pair<std::string, std::string>> change_of(Context& context, const State& from,
                                                             const State& to, Document document,
                                                             std::string_view none) {
  const auto json_in = [&](const State& state) {
    const std::string_view json = context.values().text(state.document(document));
    return std::string(json.empty() ? none : json);
  };
  std::pair sides(json_in(from), json_in(to));
  return sides.first == sides.second ? std::nullopt : std::optional(std::move(sides));
}

void compare_attachments(Context& context, const State& from, const State& to, Diff& diff) {
  State::Attachments::diff(
      from.attachments(), to.attachments(),
      [&](const AttachmentId& id, const AttachmentPtr* was, const AttachmentPtr* is) {
        auto& list = is != nullptr ? diff.added_attachments : diff.removed_attachments;
        if ((was != nullptr && is != nullptr) || list.size() == PageBudget::kEntriesMax) return;
        if (auto found = load_attachment(context, id, is != nullptr ? *is : *was))
          list.push_back(std::move(*found));
      });
}

}  // namespace

Diff Database::diff(const DiffRequest& request) {
  return engine_.run([&]() -> Diff {
    const Transaction transaction = repository_->open(request.context);
    Context& context = *transaction;
    std::vector<uint64_t> cursor;
    if (!request.page.empty()) cursor = read_page_cursor(context, request.page, 7);
    const auto read = [&](std::string_view rev, size_t at) {
      if (cursor.empty()) return reading_for_page(engine_, transaction, rev, {});
      return reading_for_page(engine_, transaction, rev,
                              {cursor[at], cursor[at + 1], cursor[at + 2]});
    };
    const Reading from = read(request.from, 0);
    const Reading to = read(request.to, 3);
    size_t index = cursor.empty() ? 0 : std::exchange(cursor[6], 0);
    const PageSource source(context, "diff", cursor);
    const auto comparison = source.get<Comparison>([&] {
      return Comparison{keys_to_compare(from, to), message_edits(from.state(), to.state())};
    });
    const auto& [keys, edits] = *comparison;

    Diff diff{.from = from.commit().id, .to = to.commit().id};
    if (cursor.empty()) {
      diff.policy_changed = from.policy_text() != to.policy_text();
      diff.inherits_changed = links_of(context, from.state()) != links_of(context, to.state());
      diff.tools = change_of(context, from.state(), to.state(), Document::kTools, "[]");
      diff.settings = change_of(context, from.state(), to.state(), Document::kSettings, "{}");
      compare_attachments(context, from.state(), to.state(), diff);
    }
    PageBudget budget;
    for (; index < keys.size() && !budget.full(); ++index) {
      auto before = from.live_fact(keys[index]);
      auto after = to.live_fact(keys[index]);
      if (before && after && reads_the_same(*before, *after)) {
        continue;
      }
      budget.spend((before ? before->size_bytes() : 0) + (after ? after->size_bytes() : 0));
      if (before && after) {
        diff.changed.emplace_back(std::move(*before), std::move(*after));
      } else if (before || after) {
        (before ? diff.removed : diff.added).push_back(std::move(before ? *before : *after));
      }
    }
    for (const size_t first = index; index < keys.size() + edits.size() && !budget.full();
         ++index) {
      read_ahead(context.values(), edits, first - keys.size(), index - keys.size(),
                 [](const MessageEdit& edit) { return edit.value; });
      const MessageEdit& edit = edits[index - keys.size()];
      if (const ValuePtr stored = to.readable(edit.value)) {
        const ValuePtr value = as_it_came(context, stored);
        budget.spend(value->bytes.size());
        (edit.added ? diff.added_messages : diff.removed_messages)
            .push_back({edit.id, value, stored});
      }
    }
    if (index < keys.size() + edits.size()) {
      cursor = from.position();
      cursor.push_back(from.epoch());
      std::ranges::copy(to.position(), std::back_inserter(cursor));
      cursor.insert(cursor.end(), {to.epoch(), index});
      diff.next = page_cursor(context, std::move(cursor));
    } else {
      source.release();
    }
    return diff;
  });
}

}  // namespace ctxvc
