#include <algorithm>

#include "base/json.h"
#include "engine/context/reading/reading.h"
#include "engine/database/database.h"
#include "engine/repository/erasure/search_texts.h"
#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/history/notes.h"
#include "engine/repository/listing/pages.h"

namespace ctxvc {
namespace {

// Whether the context is or was about someone else too, or is a subgraph of a thread that is.
bool is_or_was_shared(Repository& repository, const Person& person, Context& context,
                      const Person::Entry& entry) {
  if (entry.is_or_was_shared(context)) return true;
  // The thread may have lost another person's label before this subgraph began.
  const Person::Entry* thread =
      person.find(graph::thread_name_of(context.name(), graph::is_subgraph(context)));
  const View view =
      thread != nullptr && thread != &entry ? repository.view(thread->context.id) : nullptr;
  return view && thread->is_or_was_shared(*view);
}

std::string_view name_of(ValueUse::Kind kind) {
  using enum ValueUse::Kind;
  switch (kind) {
    case kDescription:
      return "description";
    case kMetadata:
      return "metadata";
    case kMessage:
      return "message";
    case kFact:
      return "fact";
    case kDisputedFact:
      return "disputed_fact";
    case kSpan:
      return "span";
    case kCondition:
      return "condition";
    case kSettings:
      return "settings";
    case kAttachment:
      return "attachment";
    case kNote:
      return "note";
  }
  return "";
}

// What a context has stored, as one item for each value, in the order of writing.
class Holdings {
 public:
  struct Item {
    std::string_view kind;
    Time time;
    ValueId author{};
    Owner owner = Owner::kUnknown;
    std::string key;
    std::optional<std::pair<Authority, ValueId>> source;
    std::optional<std::pair<AttachmentId, AttachmentPtr>> attachment;
    std::optional<bool> is_current;
  };

  // `entry` is null if all of the context is wanted.
  Holdings(const Transaction& transaction, const Person& person, const Person::Entry* entry) {
    Context& context = *transaction;
    const std::vector<LabelId> labels = entry != nullptr ? entry->labels : std::vector<LabelId>();
    for_each_value_use(context, labels,
                       [&](ValueId id, const ValueUse& it) { add(id, item_of(it)); });
    read_journal(context, Serial::kNone, context.last_serial(), [&](const JournalEntry& entry) {
      for (const Decision& each : entry.decisions) {
        add(each.offered.value, {"rejected_fact", entry.time, entry.author, Owner::kUnknown,
                                 each.key, std::pair(each.offered.authority, each.offered.source)});
      }
      return true;
    });
    mark_current(context.version(context.branch(kMainBranch, transaction.now()).head)->state);
    if (entry == nullptr || !is_or_was_shared(transaction.repository(), person, context, *entry))
      return;
    if (graph::has_format_1_checkpoints(context)) {
      // Their writes named nobody, and the thread's subgraphs copy from other contexts.
      withheld = std::exchange(items, {}).size();
      return;
    }
    withhold_others(context, *entry);
    if (graph::is_thread(context)) keep_own_parts(context, labels);
  }

  size_t memory_bytes() const {
    return items.size() * 2 * sizeof(Item) + (authorship ? authorship->memory_bytes() : 0);
  }

  std::map<ValueId, Item> items;
  uint64_t withheld = 0;
  std::shared_ptr<const privacy::Redactor> others_texts;  // May be null.
  std::optional<Authorship> authorship;  // If only a part of each value is the person's.

 private:
  void keep_own_parts(Context& context, const std::vector<LabelId>& labels) {
    authorship.emplace(context, labels);
    withheld += std::erase_if(items, [&](const auto& it) {
      const auto& [id, item] = it;
      if (!item.attachment) return authorship->part_of(id, context.values().text(id)).empty();
      // A file comes in a task's write on the checkpoint before its own. That may be someone
      // else's task, if this person's run has only finished the step.
      const CommitPtr commit = context.find_commit(writer_of(id));
      const CommitPtr before = commit ? context.find_commit(commit->first_parent()) : nullptr;
      if (!before) return false;
      bool is_persons = owner_of(authors_labels(*before), labels) == Owner::kPerson;
      read_notes(context, before->serial, Serial::kNone, [&](Serial, const Note& note) {
        return is_persons = is_persons && owner_of(note.labels, labels) == Owner::kPerson;
      });
      return !is_persons;
    });
  }

  void add(ValueId id, const Item& item) {
    if (id != ValueId::kNone) items.try_emplace(id, item);
  }

  static Item item_of(const ValueUse& use) {
    using Kind = ValueUse::Kind;
    if (const Note* note = use.note)
      return {name_of(use.kind), note->time, note->author, use.owner};
    Item item{name_of(use.kind), use.commit->shown_time(), use.commit->author, use.owner,
              std::string(use.key)};
    if (use.kind == Kind::kFact || use.kind == Kind::kDisputedFact)
      item.source = {use.fact->authority, use.fact->source};
    if (use.attachment != nullptr)
      item.attachment = {use.attachment->id, use.attachment->attachment};
    return item;
  }

  void mark_current(const State& head) {
    for (auto& [id, item] : items) {
      if (item.kind == "message" || item.kind == "fact") item.is_current = false;
    }
    const auto mark = [&](ValueId id, std::string_view kind) {
      const auto found = items.find(id);
      if (found == items.end()) return;
      found->second.kind = kind;  // A disputed value may have been accepted since.
      found->second.is_current = true;
    };
    for (const auto& [key, message] : head.messages()) mark(message.value, "message");
    for (const auto& [key, fact] : head.facts()) {
      if (fact->standing == Standing::kLive) mark(fact->value, "fact");
    }
  }

  // Of a context that is or was about others too, only what was written for the person alone is
  // theirs. Even there, the others' personal values are masked.
  void withhold_others(Context& context, const Person::Entry& person) {
    withheld =
        std::erase_if(items, [](const auto& it) { return it.second.owner != Owner::kPerson; });
    std::vector<std::string> texts;
    for_each_fact_version(context, person.labels,
                          [&](const FactVersion& fact, std::string_view value) {
                            if (!fact.is_personal || fact.owner == Owner::kPerson) return;
                            for_each_search_text(value, [&](const SearchText& it) {
                              if (it.is_distinctive) texts.emplace_back(it.text);
                            });
                          });
    others_texts =
        std::make_shared<privacy::Redactor>(texts, privacy::Bounds::kWholeWords, "[withheld]");
  }
};

class Exporter {
 public:
  // A cursor holds the id of the next value, and for an attachment, its next chunk and offset.
  std::string add(const Transaction& transaction, const Person& person, std::string_view page) {
    Context& context = *transaction;
    const Person::Entry* entry = person.find(context.name());
    // Another request may have hidden the context since the person was looked up.
    if (entry == nullptr && !person.contexts.empty()) return "";
    std::vector<uint64_t> cursor = {0, 0, 0};
    if (!page.empty()) cursor = read_page_cursor(context, page, 3);
    std::vector<uint64_t> identity;
    if (!page.empty())
      identity = {raw(context.last_serial()),
                  entry != nullptr ? Decoder(entry->labels[0].view()).fixed() : 0};
    const PageSource source(context, "export", identity);
    const auto holdings =
        source.get<Holdings>([&] { return Holdings(transaction, person, entry); });
    if (page.empty()) result.contexts.push_back({context.name(), holdings->withheld});

    for (auto each = holdings->items.lower_bound(ValueId{cursor[0]}); each != holdings->items.end();
         ++each) {
      const auto& [id, item] = *each;
      if (raw(id) != cursor[0]) cursor = {raw(id), 0, 0};
      if (budget.full() || (item.attachment && !add_file(context, item, cursor[1], cursor[2])))
        return page_cursor(context, cursor);
      if (!item.attachment) add_record(context, id, item, *holdings);
    }
    source.release();
    return "";
  }

  Export result;
  PageBudget budget;

 private:
  void add_record(Context& context, ValueId id, const Holdings::Item& item,
                  const Holdings& holdings) {
    Values& values = context.values();
    const ValuePtr value = values.readable(id);
    if (!value) return;
    const bool is_json = item.kind != "description" && !json::check(value->bytes);
    Export::Record record{
        context.name(),
        item.kind,
        item.time,
        item.key,
        is_json ? value->bytes : json::quote(value->bytes),
        item.source ? source_of(values, item.source->first, item.source->second) : "",
        std::string(values.text(item.author)),
        item.is_current};
    if (holdings.authorship) record.value = holdings.authorship->part_of(id, value->bytes);
    // A value that the person holds as a fact of their own is theirs too.
    const privacy::Redactor* others = holdings.others_texts.get();
    if (others != nullptr && !item.source) record.value = without_copies(record.value, *others);
    budget.spend(record.context.size() + record.key.size() + record.value.size());
    result.records.push_back(std::move(record));
  }

  // Returns whether it has reached the file's end.
  bool add_file(Context& context, const Holdings::Item& item, uint64_t& chunk, uint64_t& offset) {
    const auto attachment =
        load_attachment(context, item.attachment->first, item.attachment->second);
    if (!attachment) return true;
    const std::vector<ValueId>& chunks = attachment->values->chunks;
    Export::FilePart part{context.name(), *attachment, offset};
    for (; chunk < chunks.size() && !budget.full(); ++chunk) {
      const std::string bytes = context.values().require_stored(chunks[chunk]).bytes;
      part.bytes += bytes;
      budget.spend(bytes.size());
    }
    offset += part.bytes.size();
    result.files.push_back(std::move(part));
    return chunk >= chunks.size();
  }
};

}  // namespace

Export Database::export_all(const SubjectQuery& subject, bool has_subject, std::string_view page) {
  return engine_.run([&] {
    const Person person = has_subject ? require_person(*repository_, subject) : Person();
    if (!has_subject && page.empty()) require_any_under(*repository_, subject.scope());
    const NamesAfter persons_names = [&](const std::string& after) {
      std::vector<Names::Entry> entries;
      for (const Person::Entry& each : person.contexts) {
        if (each.context.name > after) entries.push_back({each.context.name, each.context.id});
      }
      return entries;
    };
    Exporter exporter;
    exporter.result.next = page_across(
        *repository_, has_subject ? persons_names : names_under(*repository_, subject.scope()),
        page, exporter.budget, [&](const Transaction& transaction, std::string_view inner_page) {
          return exporter.add(transaction, person, inner_page);
        });
    return std::move(exporter.result);
  });
}

}  // namespace ctxvc
