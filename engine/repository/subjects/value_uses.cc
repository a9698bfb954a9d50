#include "engine/repository/subjects/value_uses.h"

#include <algorithm>

#include "engine/repository/history/notes.h"

namespace ctxvc {

Owner owner_of(const std::vector<LabelId>& named, const std::vector<LabelId>& persons_labels) {
  if (named.empty()) return Owner::kUnknown;
  const auto is_persons = [&](const LabelId& it) {
    return std::ranges::count(persons_labels, it) > 0;
  };
  return std::ranges::all_of(named, is_persons) ? Owner::kPerson : Owner::kOthers;
}

std::vector<LabelId> authors_labels(const Commit& commit) {
  return commit.seal ? std::vector<LabelId>() : commit.labels;
}

void for_each_value_use(Context& context, const std::vector<LabelId>& persons_labels,
                        const std::function<void(ValueId, const ValueUse&)>& visit) {
  using Kind = ValueUse::Kind;
  const auto add = [&](ValueId id, Kind kind, ValueUse use) {
    use.kind = kind;
    if (id != ValueId::kNone) visit(id, use);
  };
  context.commits().for_each(context.last_serial(), [&](const Commit& commit) {
    const ValueUse whole{.owner = owner_of(authors_labels(commit), persons_labels),
                         .commit = &commit};
    const auto add_fact = [&](const auto* change, Kind kind) {
      if (change == nullptr || !change->fact) return;
      ValueUse use = whole;
      use.key = change->key;
      use.fact = change->fact.get();
      add(use.fact->value, kind, use);
      add(use.fact->span, Kind::kSpan, use);
      add(use.fact->when, Kind::kCondition, use);
    };
    add(commit.message, Kind::kDescription, whole);
    add(commit.metadata, Kind::kMetadata, whole);
    for (const Change& change : commit.changes) {
      add_fact(std::get_if<FactChange>(&change), Kind::kFact);
      add_fact(std::get_if<ClaimChange>(&change), Kind::kDisputedFact);
      if (const auto* it = std::get_if<MessageChange>(&change); it && it->message)
        add(it->message->value, Kind::kMessage, whole);
      if (const auto* it = std::get_if<DocumentChange>(&change);
          it && it->document == Document::kSettings)
        add(it->value, Kind::kSettings, whole);
      if (const auto* it = std::get_if<AttachmentChange>(&change); it && it->attachment) {
        ValueUse use = whole;
        use.attachment = it;
        add(it->attachment->description, Kind::kAttachment, use);
      }
    }
  });
  read_all_notes(context, [&](Serial, Serial, const Note& note) {
    add(note.content, Kind::kNote, {.owner = owner_of(note.labels, persons_labels), .note = &note});
    return true;
  });
}

}  // namespace ctxvc
