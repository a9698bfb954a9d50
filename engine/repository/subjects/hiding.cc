#include "engine/repository/subjects/hiding.h"

#include <algorithm>

#include "engine/repository/children/inherited.h"
#include "engine/repository/subjects/scan.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

constexpr size_t kPassagesPerContextMax = 20;

// A value's first cuts between brackets, with what surrounds them.
std::string passage_of(std::string_view value, std::span<const privacy::Redaction::Cut> cuts) {
  constexpr size_t kCutsMax = 20;
  static constexpr size_t kMarginBytes = 60;
  const auto head = [](std::string_view text, size_t size) {
    return fmt::format("{}{}", utf8_prefix(text, size), text.size() > size ? "…" : "");
  };
  const auto tail = [](std::string_view text) {
    return text.substr(utf8_prefix(text, text.size() - std::min(text.size(), kMarginBytes)).size());
  };
  std::string passage;
  size_t end = 0;
  for (const auto& cut : cuts.first(std::min(cuts.size(), kCutsMax))) {
    const std::string_view gap = value.substr(end, cut.offset - end);
    const bool is_long = gap.size() > 2 * kMarginBytes;
    if (is_long) passage += head(gap, end > 0 ? kMarginBytes : 0);
    passage += is_long ? tail(gap) : gap;
    passage += fmt::format("⟦{}⟧", head(value.substr(cut.offset, cut.length), 2 * kMarginBytes));
    end = cut.offset + cut.length;
  }
  return passage + (cuts.size() > kCutsMax ? fmt::format(" … and {} more", cuts.size() - kCutsMax)
                                           : head(value.substr(end), kMarginBytes));
}

// It reads the values as they are shown, so what another erasure hides stays hidden.
std::vector<std::string> passages_of(Context& context, const Erasure& erasure,
                                     const privacy::Redactor& texts) {
  std::vector<std::string> passages;
  for (const auto* ids : {&erasure.partial, &erasure.whole}) {
    for (const ValueId id : *ids) {
      if (passages.size() == kPassagesPerContextMax) return passages;
      const ValuePtr value = context.values().readable(id);
      if (!value || value->kind != Value::Kind::kText) continue;
      if (ids == &erasure.whole) {
        passages.push_back(passage_of(value->bytes, {{{0, value->bytes.size()}}}));
      } else if (const auto cut = texts.redact(value->bytes)) {
        passages.push_back(passage_of(value->bytes, cut->cuts));
      }
    }
  }
  return passages;
}

class Hider {
 public:
  Hider(Repository& repository, const Case& record, const CasePlan& plan, bool dry_run)
      : repository_(repository),
        case_(record),
        plan_(plan),
        dry_run_(dry_run),
        all_texts_(plan.texts(), plan.bounds),
        dropped_(plan.dropped()) {}

  CaseFindings run(const CaseProgress& on_progress) && {
    for (const ContextId& id : plan_.dropped()) {
      visit(id, [&](Transaction& it) { drop(it); });
      on_progress(0, 0);
    }
    Names::List scope = repository_.names().in_stored_order(plan_.scope, Hidden::kInclude);
    std::vector<Names::Entry>& others = scope.entries;
    std::erase_if(others, [&](const Names::Entry& it) { return dropped_.contains(it.id); });
    const auto report = [&](size_t count) { on_progress(count, others.size()); };
    const std::vector<ContextId> found = scan_for(repository_, others, all_texts_, report);
    std::set<ContextId> chosen(found.begin(), found.end());
    for (const auto& [id, each] : plan_.contexts) {
      if (!dropped_.contains(id)) chosen.insert(id);
    }
    for (const auto& [name, id] : others) {
      if (name_if_after_subject(name)) chosen.insert(id);
    }

    for (const ContextId& id : chosen) {
      note_holders(id);
      report(others.size());
    }
    for (const std::string& text : held_) {
      if (std::ranges::count(plan_.given, text) == 0)
        result_.left.push_back(
            {*plan_.personal.at(text).begin(), text, LeftValue::Reason::kHeldByOthers});
    }
    for (const ContextId& id : chosen) {
      visit(id, [&](Transaction& it) { cut(it); });
      report(others.size());
    }
    result_.damaged_contexts = damaged_.size();
    result_.forgotten.sort_receipts();
    return std::move(result_);
  }

 private:
  // A damaged context is counted, so that it doesn't keep the person in all the others.
  void unless_damaged(const ContextId& id, const std::function<void()>& work) {
    try {
      repository_.resuming(work);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDamaged) throw;
      damaged_.insert(id);
    }
  }

  void visit(const ContextId& id, const std::function<void(Transaction&)>& work) {
    unless_damaged(id, [&] {
      std::optional<Transaction> transaction = repository_.open(id, Hidden::kInclude);
      if (transaction && !cases::has_part(repository_.store(), case_.id, id)) work(*transaction);
    });
  }

  void note_holders(const ContextId& id) {
    unless_damaged(id, [&] {
      if (const View view = repository_.view(id, Hidden::kInclude))
        (is_about_others(*view, plan_) ? held_ : held_by_forgotten_)
            .merge(held_by_others(*view, plan_, all_texts_));
    });
  }

  // A context such as `users/17/notes` may be the person's although nobody has labelled it. It is
  // reported, with the id cut out, but only a label can say that it is to go.
  std::optional<std::string> name_if_after_subject(std::string_view name) const {
    std::string path = fmt::format("/{}/", name);
    const std::string part = fmt::format("/{}/", plan_.subject);
    if (plan_.subject.empty() || !covers(plan_.tenant, name) || path.find(part) == path.npos)
      return std::nullopt;
    for (size_t at = 0; (at = path.find(part, at)) != path.npos; at += kForgotten.size())
      path.replace(at + 1, plan_.subject.size(), kForgotten);
    return without_copies(path.substr(1, path.size() - 2), all_texts_);
  }

  // What to cut out of the context with this name.
  const privacy::Redactor& texts_for(std::string_view name) {
    std::vector<std::string> texts = plan_.given;
    for (const auto& [text, keys] : plan_.personal) {
      // Under another tenant, the same id is someone else's.
      if (text == plan_.subject && !covers(plan_.tenant, own_name(name))) continue;
      // Someone who is being forgotten too doesn't save a value elsewhere. It stays only in the
      // contexts that are hidden, in case they are restored.
      if (!held_.contains(text) && !(is_hidden_name(name) && held_by_forgotten_.contains(text)))
        texts.push_back(text);
    }
    return redactors_.try_emplace(texts, texts, plan_.bounds).first->second;
  }

  void drop(Transaction& transaction) {
    Context& context = *transaction;
    if (!dry_run_) stop_pins_in_flight(repository_, transaction);
    // Since the plan was made, it may have come to be about someone else too, or to be inherited,
    // or another case may have hidden it.
    const std::vector<LabelId>& own = plan_.contexts.at(context.id()).labels;
    if (is_hidden_name(context.name()) || has_others(labels_of(context), own) ||
        is_inherited_from(repository_, {context.name(), context.id()}, dropped_)) {
      dropped_.erase(context.id());
      return;
    }
    carry_out(transaction, {.scope = Erasure::Scope::kContext},
              {.drops_context = true, .labels = own});
  }

  void cut(Transaction& transaction) {
    const auto own = plan_.contexts.find(transaction->id());
    carry_out(
        transaction, {.scope = Erasure::Scope::kText, .texts = &texts_for(transaction->name())},
        {.labels = own != plan_.contexts.end() ? own->second.labels : std::vector<LabelId>()});
  }

  void carry_out(Transaction& transaction, const ForgetTarget& target, ErasedNames names) {
    Context& context = *transaction;
    Erasure erasure{.id = case_.id,
                    .requested_at = case_.requested_at,
                    .erase_at = case_.erase_at,
                    .bounds = plan_.bounds,
                    .names = std::move(names)};
    AffectedValues affected = plan_erasure(repository_, context, target, erasure);
    if (!erasure.names.drops_context && !erasure.names.labels.empty()) {
      affected.persons_values_left =
          std::ranges::count_if(values_written_for(context, erasure.names.labels), [&](ValueId id) {
            return !std::ranges::binary_search(erasure.whole, id) && context.values().readable(id);
          });
    }
    if (auto name = name_if_after_subject(context.name()); name && !erasure.names.drops_context)
      affected.names.insert(std::move(*name));
    const Tally tally = tally_of(erasure, affected);
    Receipt receipt = receipt_of(context, erasure);
    receipt.reason = case_.reason;
    receipt.author = case_.author;
    receipt.status = Receipt::Status::kPlanned;
    if (dry_run_) {
      if (target.texts != nullptr) affected.passages = passages_of(context, erasure, *target.texts);
    } else {
      // The answer may be filed with the certificate, so it doesn't name what is being removed.
      receipt.context = erasure.names.drops_context
                            ? std::string(kForgotten)
                            : name_if_after_subject(receipt.context)
                                  .value_or(without_copies(receipt.context, all_texts_));
      if (erasure.names.drops_context) affected.keys.clear();
      if (tally.counts != Tally().counts) {
        // Another worker may have ended the search, and the case may even have been restored.
        if (!cases::require_searching(repository_.store(), context.batch(), case_.id))
          throw CaseLeft();
        cases::put_part(context.batch(), case_.id, context.id(), tally);
      }
      begin_erasure(transaction, erasure, case_.author, case_.reason);
      receipt.id = erasure.serial;
      if (erasure.has_effect()) receipt.status = Receipt::Status::kHidden;
    }
    result_.tally += tally;
    result_.forgotten.attachments_unsearched += affected.attachments_unsearched;
    if (erasure.has_effect() || !affected.names.empty() || affected.copies_left > 0)
      result_.forgotten.add(std::move(receipt), std::move(affected));
  }

  static Tally tally_of(const Erasure& erasure, const AffectedValues& affected) {
    const ErasedNames& names = erasure.names;
    const bool cuts = !erasure.whole.empty() || !erasure.partial.empty() || !names.renames.empty();
    Tally tally;
    tally[Tally::kContextsRemoved] = raw(names.drops_context);
    tally[Tally::kContextsChanged] = raw(!names.drops_context && cuts);
    tally[Tally::kContextsKept] = raw(!names.drops_context && !names.labels.empty());
    tally[Tally::kWrittenForPersonLeft] = affected.persons_values_left;
    tally[Tally::kMessages] = affected.messages;
    tally[Tally::kAttachments] = affected.attachments;
    tally[Tally::kValuesRemoved] = erasure.whole.size();
    tally[Tally::kValuesRedacted] = erasure.partial.size();
    tally[Tally::kBranchesRenamed] = names.renames.size();
    tally[Tally::kNamesLeft] = affected.names.size();
    tally[Tally::kNearCopiesLeft] = affected.copies_left;
    tally[Tally::kAttachmentsUnsearched] = affected.attachments_unsearched;
    return tally;
  }

  Repository& repository_;
  const Case& case_;
  const CasePlan& plan_;
  const bool dry_run_;
  const privacy::Redactor all_texts_;
  std::set<ContextId> dropped_;
  std::set<ContextId> damaged_;
  // The personal texts that other subjects hold, and that only subjects who are hidden do.
  std::set<std::string> held_;
  std::set<std::string> held_by_forgotten_;
  std::map<std::vector<std::string>, privacy::Redactor> redactors_;  // At most four.
  CaseFindings result_;
};

}  // namespace

CaseFindings hide_all(Repository& repository, const Case& record, const CasePlan& plan,
                      bool dry_run, const CaseProgress& on_progress) {
  return Hider(repository, record, plan, dry_run).run(on_progress);
}

}  // namespace ctxvc
