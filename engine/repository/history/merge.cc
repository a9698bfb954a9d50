#include "engine/repository/history/merge.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace ctxvc {
namespace {

bool same_bytes(Values& values, ValueId a, ValueId b) {
  if (a == kDisputed || b == kDisputed) return false;
  if (a == b) return true;
  if (a == ValueId::kNone || b == ValueId::kNone) return false;
  return !values.get(a)->gone() && values.text(a) == values.text(b);
}

const Fact* pointee(const FactPtr* fact) { return fact != nullptr ? fact->get() : nullptr; }
ValueId value_of(const Fact* fact) { return fact != nullptr ? fact->value : ValueId::kNone; }

// Whether the facts are equal, apart from when they were written and when they expire.
bool same_statement(Values& values, const Fact& a, const Fact& b) {
  const auto attributes = [](const Fact& f) {
    return std::tuple(plain_attributes(f), f.standing == Standing::kDeprecated,
                      f.valid_until == kNever);
  };
  return same_bytes(values, a.value, b.value) && attributes(a) == attributes(b) &&
         same_bytes(values, a.source, b.source) && same_bytes(values, a.span, b.span) &&
         same_bytes(values, a.when, b.when);
}

bool same_content(Values& values, const Fact* a, const Fact* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return a->valid_until == b->valid_until && same_statement(values, *a, *b);
}

class Planner {
 public:
  Planner(Values& values, const State& base, const State& ours, const State& theirs,
          Purpose purpose)
      : values_(values), base_(base), ours_(ours), theirs_(theirs), purpose_(purpose) {}

  MergePlan plan() {
    messages();
    State::Facts::diff(base_.facts(), theirs_.facts(),
                       [&](const std::string& key, const FactPtr* base, const FactPtr* theirs) {
                         fact(key, pointee(base), theirs != nullptr ? *theirs : nullptr);
                       });
    claims();
    attachments();
    for (const Document each : kDocuments) {
      // Reverting a checkpoint makes a new one.
      if (each != Document::kPins && !(each == Document::kGraph && purpose_ == Purpose::kRevert))
        document(each);
    }
    return std::move(plan_);
  }

 private:
  void fact(const std::string& key, const Fact* base, const FactPtr& their_fact) {
    const Fact* ours = ours_.fact(key);
    const Fact* theirs = their_fact.get();
    const FactChange take{key, their_fact};
    const bool disputed = value_of(base) == kDisputed;
    if ((!disputed && same_write(theirs, base)) || same_write(ours, theirs)) return;
    const bool unerased = !disputed && same_write(ours, base);
    if (!unerased && ours != nullptr && theirs != nullptr &&
        same_statement(values_, *ours, *theirs)) {
      if (theirs->observed_at > ours->observed_at) plan_.changes.emplace_back(take);
    } else if (unerased || same_content(values_, ours, base)) {
      plan_.changes.emplace_back(take);
    } else if (!same_content(values_, theirs, base)) {
      collide(key, value_of(base), value_of(ours), value_of(theirs), take);
    }
  }

  // A claim only waits for a decision, so two claims for one key don't collide: ours is kept.
  void claims() {
    State::Facts::diff(base_.claims(), theirs_.claims(),
                       [&](const std::string& key, const FactPtr* base, const FactPtr* theirs) {
                         const Fact* ours = pointee(ours_.claims().find(key));
                         if (same_write(pointee(theirs), pointee(base))) return;
                         if (same_write(ours, pointee(base)) || (ours == nullptr && theirs)) {
                           plan_.changes.emplace_back(ClaimChange{key, theirs ? *theirs : nullptr});
                         }
                       });
  }

  // Only additions are taken. Whether an attachment may go depends on the merged messages.
  void attachments() {
    State::Attachments::diff(
        base_.attachments(), theirs_.attachments(),
        [&](const AttachmentId& id, const AttachmentPtr* base, const AttachmentPtr* theirs) {
          if (base != nullptr || ours_.attachments().find(id) != nullptr) return;
          plan_.changes.emplace_back(AttachmentChange{id, *theirs});
        });
  }

  void document(Document document) {
    three_way(std::string(name_of(document)), base_.document(document), ours_.document(document),
              theirs_.document(document), DocumentChange{document, theirs_.document(document)});
  }

  void messages() {
    const auto edits = changed_messages(base_, theirs_);
    if (edits.empty()) return;
    // Of the messages that they changed, those that we also changed or moved, with our version.
    std::map<MessageId, std::optional<State::Messages::Entry>> moved;
    State::Messages::diff(base_.messages(), ours_.messages(),
                          [&](const MessageKey& key, const Message*, const Message* after) {
                            if (!edits.contains(key.id)) return;
                            auto& ours = moved[key.id];
                            if (after != nullptr) ours = {key, *after};
                          });
    std::vector<State::Messages::Entry> added;
    for (const auto& [id, theirs] : edits) {
      const auto found = moved.find(id);
      const auto& ours = found != moved.end() ? found->second : theirs.before;
      if (!ours) {
        if (!theirs.before) added.push_back(*theirs.after);
      } else if (!theirs.after) {
        const MessageChange removal{ours->key, std::nullopt};
        const ValueId base =
            purpose_ == Purpose::kMerge ? ours->value.value : theirs.before->value.value;
        if (base == ours->value.value) {
          plan_.changes.emplace_back(removal);
        } else {
          three_way("message:" + hex(id), base, ours->value.value, ValueId::kNone, removal);
        }
      } else {
        three_way("message:" + hex(id), theirs.before ? theirs.before->value.value : ValueId::kNone,
                  ours->value.value, theirs.after->value.value,
                  MessageChange{ours->key, theirs.after->value});
      }
    }
    std::ranges::sort(added, {}, &State::Messages::Entry::key);
    uint64_t position = ours_.next_position();
    for (auto& [key, message] : added) {
      if (purpose_ == Purpose::kMerge) key.position = position++;
      plan_.changes.emplace_back(MessageChange{key, message});
    }
  }

  void three_way(std::string name, ValueId base, ValueId ours, ValueId theirs, Change take) {
    if (same_bytes(values_, theirs, base) || same_bytes(values_, theirs, ours)) return;
    if (same_bytes(values_, ours, base)) {
      plan_.changes.push_back(std::move(take));
    } else {
      collide(std::move(name), base, ours, theirs, std::move(take));
    }
  }

  bool is_forgotten(ValueId id) const {
    return id != ValueId::kNone && id != kDisputed && values_.get(id)->gone();
  }

  void collide(std::string name, ValueId base, ValueId ours, ValueId theirs, Change take) {
    // In a merge, a forgotten value loses without a collision, since nobody could choose it. A
    // revert still collides, so that it neither replaces a forgotten value with an older one nor
    // skips a later value.
    const bool is_merge = purpose_ == Purpose::kMerge;
    if (is_forgotten(theirs) && (is_merge || is_forgotten(ours))) return;
    if (is_forgotten(ours) && is_merge) return plan_.changes.push_back(std::move(take));
    plan_.collisions.push_back({std::move(name), base == kDisputed ? ValueId::kNone : base, ours,
                                theirs, std::move(take)});
  }

  Values& values_;
  const State& base_;
  const State& ours_;
  const State& theirs_;
  const Purpose purpose_;
  MergePlan plan_;
};

}  // namespace

std::map<MessageId, MessageVersions> changed_messages(const State& before, const State& after) {
  std::map<MessageId, MessageVersions> edits;
  State::Messages::diff(before.messages(), after.messages(),
                        [&](const MessageKey& key, const Message* was, const Message* is) {
                          const auto entry = edits.try_emplace(key.id).first;
                          MessageVersions& edit = entry->second;
                          if (was != nullptr) edit.before = {key, *was};
                          if (is != nullptr) edit.after = {key, *is};
                          if (edit.before && edit.after && edit.before->value == edit.after->value)
                            edits.erase(entry);
                        });
  return edits;
}

MergePlan plan_merge(Values& values, const State& base, const State& ours, const State& theirs,
                     Purpose purpose) {
  return Planner(values, base, ours, theirs, purpose).plan();
}

}  // namespace ctxvc
