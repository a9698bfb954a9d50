#include "engine/database/embeddings/context_step.h"

#include "base/text.h"
#include "engine/modules/transcript.h"
#include "engine/prompt/render/notes.h"
#include "engine/prompt/render/text.h"
#include "engine/prompt/search/segmenter.h"
#include "engine/prompt/search/selection.h"
#include "engine/repository/history/revision.h"
#include "engine/text/words/searchable.h"

namespace ctxvc::embeddings {
namespace {

using derived::VectorProgress;

// These bound the work of one step.
constexpr size_t kChangesMax = 1024;
constexpr size_t kValueBytesMax = size_t{4} << 20;
constexpr uint64_t kWindowSerialsMax = 4096;
constexpr size_t kTextsPerValueMax = 64;

class Walk {
 public:
  Walk(const Reading& head, const policy::Policy& policy, const Step& step, const Known& known)
      : head_(head),
        context_(head.context()),
        policy_(policy),
        step_(step),
        known_(known),
        progress_(derived::vector_progress(context_)),
        start_(progress_.model == step.model ? progress_.commit : Serial::kNone) {}

  Wanted run() && {
    const VectorProgress stored = progress_;
    if (progress_.model != step_.model) progress_ = {step_.model, step_.is_callers};
    const Serial last = context_.last_serial();
    // Commits can be huge, and a trim leaves long gaps. So the window starts small and doubles.
    uint64_t window = 1;
    for (Serial first = progress_.commit; first <= last && !is_full();) {
      const Serial end = std::min(last, Serial{raw(first) + window - 1});
      context_.commits().for_each(first, end, [&](const Commit& it) { visit(it); });
      first = next(end);
      if (!is_full()) reach(first, 0);
      window = std::min(2 * window, kWindowSerialsMax);
    }
    if (progress_ != stored) derived::put_vector_progress(context_, progress_);
    wanted_.is_done = progress_.commit > last;
    return std::move(wanted_);
  }

 private:
  bool is_full() const {
    return changes_ >= kChangesMax || bytes_ >= kValueBytesMax ||
           wanted_.texts.size() >= std::max<size_t>(step_.texts_max, 1);
  }

  // The progress stays at the first value that lacks an embedding.
  void reach(Serial commit, uint64_t change) {
    if (!wanted_.texts.empty()) return;
    progress_.commit = commit;
    progress_.change = change;
  }

  void visit(const Commit& commit) {
    uint64_t i = commit.serial == progress_.commit ? progress_.change : 0;
    for (; i < commit.changes.size() && !is_full(); ++i, ++changes_) {
      reach(commit.serial, i);
      const Change& change = commit.changes[i];
      if (const auto* edit = std::get_if<MessageChange>(&change); edit && edit->message) {
        if (const ValuePtr value = unembedded(edit->message->value))
          embed(edit->message->value, texts_of_message(*value));
      } else if (const auto* set = std::get_if<FactChange>(&change); set && is_current(*set)) {
        embed_fact(set->key, *set->fact);
      }
      reach(commit.serial, i + 1);
    }
  }

  // A fact may have been overwritten thousands of times, and its old values are seldom wanted.
  bool is_current(const FactChange& set) const {
    const Fact* on_main = head_.state().fact(set.key);
    return set.fact && (on_main == nullptr || on_main->value <= set.fact->value);
  }

  // Empty unless it has one by this model.
  std::string row_of(ValueId id) const {
    const std::string row = derived::vectors_of(context_, id);
    return row.empty() || search::decode_embeddings(step_.model, row).empty() ? "" : row;
  }

  // Null if the value has its embeddings, or has been forgotten.
  ValuePtr unembedded(ValueId id) {
    ValuePtr value = row_of(id).empty() ? context_.values().readable(id) : nullptr;
    bytes_ += bytes_of(value).size();
    return value;
  }

  // `main` as it was where this step began.
  const State& state_before() {
    if (state_before_) return *state_before_;
    const CommitPtr commit = context_.commits().search_back(
        head_.version().commit, [&](const Commit& it) { return it.serial < start_; });
    return state_before_.emplace(commit ? context_.version(commit->serial)->state : State());
  }

  void embed_fact(const std::string& key, const Fact& fact) {
    if (!unembedded(fact.value)) return;
    const std::vector<std::string> texts = texts_of_fact(key, fact);
    // A fact is often written again unchanged, to restart its TTL.
    const Fact* before = state_before().fact(key);
    const std::string row = before != nullptr ? row_of(before->value) : "";
    if (!row.empty() && texts_of_fact(key, *before) == texts)
      return derived::put_vectors(context_, fact.value, row);
    embed(fact.value, texts);
  }

  void embed(ValueId id, std::vector<std::string> texts) {
    texts.resize(std::min(texts.size(), kTextsPerValueMax));
    std::vector<const search::Embedding*> embeddings;
    bool has_all = true;
    for (std::string& text : texts) {
      if (const auto found = known_.find(text); found == known_.end()) {
        has_all = false;
        wanted_.texts.insert(std::move(text));
      } else if (!found->second.numbers.empty()) {
        embeddings.push_back(&found->second);
      }
    }
    if (has_all && !embeddings.empty())
      derived::put_vectors(context_, id, search::encode_embeddings(step_.model, embeddings));
  }

  std::vector<std::string> texts_of_message(const Value& value) {
    std::vector<std::string> texts;
    if (!search::Filter::recalled_kinds()[raw(search::Sender::of_message(value.bytes).kind)])
      return texts;
    add_passages(search::split_attributes(search::text_of_message(value.bytes)).body, texts);
    return texts;
  }

  std::vector<std::string> texts_of_fact(const std::string& key, const Fact& fact) {
    std::vector<std::string> texts;
    // The mask misses short values, such as an age.
    if (fact.pii || render::is_personal(head_, policy_, key)) {
      add_passages(fmt::format("{}: {}", key, render::kMasked), texts);
      return texts;
    }
    const ValuePtr value = context_.values().get(fact.value);
    const auto parts = search::recalled_parts(value->bytes, context_.values().text(fact.span));
    if (!parts) {
      add_passages(search::split_attributes(search::searchable_text(key, *value)).body, texts);
      return texts;
    }
    for (const std::string& part : *parts) add_passages(part, texts);
    return texts;
  }

  // The mask comes first, since it would miss a secret that is split between two passages.
  void add_passages(std::string_view body, std::vector<std::string>& texts) {
    if (is_blank(body) || texts.size() >= kTextsPerValueMax) return;
    const std::string shown = whole_characters(masked(body));
    for (const std::string_view passage : search::passages_of(shown)) {
      if (!is_blank(passage)) texts.emplace_back(passage);
    }
  }

  std::string masked(std::string_view text) {
    // A caller gets what its prompts would show. It embeds its own questions, with no mask.
    if (step_.is_callers) return render::masked(std::string(text), policy_.rendering.mask);
    if (!mask_) mask_.emplace(head_, policy_);
    return (*mask_)(text);
  }

  const Reading& head_;
  Context& context_;
  const policy::Policy& policy_;
  const Step& step_;
  const Known& known_;
  VectorProgress progress_;
  const Serial start_;
  std::optional<State> state_before_;
  std::optional<jobs::Mask> mask_;
  Wanted wanted_;
  size_t changes_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

bool is_done(const Context& context, const Step& step) {
  const VectorProgress progress = derived::vector_progress(context);
  return (progress.is_callers && !step.is_callers) ||
         (progress.model == step.model && progress.commit > context.last_serial());
}

Wanted take_step(Engine& engine, Transaction& transaction, const Step& step, const Known& known) {
  if (is_done(*transaction, step)) return {.is_done = true};
  const Reading head(engine, *transaction, resolve(*transaction, kMainBranch, transaction.now()));
  const PolicyPtr policy = head.policy();
  if (!policy->rendering.recalls) return {.is_done = true};
  Wanted wanted = Walk(head, *policy, step, known).run();
  if (transaction->has_unsaved_changes()) transaction.save_derived();
  return wanted;
}

}  // namespace ctxvc::embeddings
