#include <algorithm>

#include "base/error.h"
#include "engine/context/calls/record.h"
#include "engine/context/writing/report.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/prompt/render/receipt.h"
#include "engine/prompt/render/receipt_reading.h"
#include "engine/prompt/render/render.h"
#include "engine/repository/graph/thread.h"
#include "engine/repository/history/job_commits.h"
#include "engine/repository/history/revoked_links.h"

namespace ctxvc {
namespace {

using render::Receipt;

void add_note(Why& why, std::string_view sentence) {
  why.note.append(why.note.empty() ? "" : " ").append(sentence);
}

// Renders even a red state, since an erasure may have made it red after the original prompt.
render::Prompt prompt_of(const render::Renderer& renderer, const Reading& reading, Serial journal,
                         const render::Options& options) {
  const PolicyPtr policy = reading.policy();
  return renderer.render(reading, *policy, report_on(reading, *policy).warnings, journal, options);
}

using Modules = std::span<const std::unique_ptr<Module>>;

render::Prompt fallback_of(Modules modules, const Reading& reading,
                           const render::Options& options) {
  for (const auto& each : modules) {
    if (auto prompt = each->render_fallback(reading, *reading.policy(), options))
      return std::move(*prompt);
  }
  refuse("it was a fallback, which this build can't make");
}

Reading reading_of_parent(Engine& engine, const Transaction& transaction, const Commit& commit) {
  CommitPtr parent = graph::forked_from(*transaction, commit);
  if (!parent) parent = transaction->commit(commit.first_parent());
  return {engine, *transaction, {parent, parent->time}};
}

void reproduce(Engine& engine, const render::Renderer& renderer, Modules modules,
               const Transaction& transaction, std::string_view within, Why& why) {
  Receipt receipt = Receipt::parse(json::View(why.receipt));
  receipt.options.recalled = receipt.recalled;
  receipt.options.within = within;
  receipt.options.is_replay = true;
  render::Doubts doubts;
  const Reading reading =
      render::reading_of(engine, *transaction, transaction.now(), receipt, doubts);
  for (const std::string_view doubt : doubts) add_note(why, doubt);
  const Serial journal = std::min(receipt.journal, transaction->last_serial());
  why.prompt = receipt.is_minimal ? fallback_of(modules, reading, receipt.options)
                                  : prompt_of(renderer, reading, journal, receipt.options);
  const auto sources = Receipt::parse(json::View(why.prompt->receipt)).recalled.others;
  for (const render::Recollection::Source& source : sources) {
    const auto summary = engine.repository.summary_of(source.context);
    for (const render::Recollection::Passage& each : source.passages) {
      if (summary) why.recalled.push_back({summary->name, each.key, each.index});
    }
  }
  if (sources != receipt.recalled.others)
    add_note(
        why,
        "Something that it recalled from another context is forgotten, masked or out of reach.");
  // A second copy of a context in one store has the same commits but another id, so ignore the id.
  std::string made = why.prompt->receipt;
  const std::string own = transaction->id().hex();
  made.replace(made.find(own), own.size(), receipt.own.pin.context.hex());
  if (why.note.empty() && !json::equivalent(json::View(why.receipt), json::View(made))) {
    add_note(why, "The prompt's own receipt differs from the one that was attached.");
  }
}

void reconstruct(Engine& engine, const render::Renderer& renderer, const Transaction& transaction,
                 const Commit& commit, std::string_view within, Why& why) {
  add_note(why, "No receipt is attached to this commit.");
  if (commit.seal) return add_note(why, "Retention has trimmed what came before it.");
  if (commit.parents.empty()) return add_note(why, "Nothing came before it.");
  why.prompt = prompt_of(renderer, reading_of_parent(engine, transaction, commit), Serial::kNone,
                         {.within = std::string(within)});
  add_note(why, "This is a reconstruction: the commit before it, rendered with the defaults.");
}

void add_request(Context& context, const calls::Record& record, Why& why) {
  messages::CallRequest request = calls::request_of(context, record);
  if (!why.receipt.empty()) {
    why.request = with_prompt(std::move(request), why.prompt.value()).join();
  } else {
    why.request = request.join();
    const json::View usage = json::View(why.call)["usage"];
    const double tokens = (usage["prompt_tokens"] ? usage["prompt_tokens"] : usage["input_tokens"])
                              .number()
                              .value_or(0);
    why.prompt = {.format = request.api,
                  .system = std::move(request.instructions),
                  .messages = std::move(request.messages),
                  .tools = std::move(request.tools),
                  .settings = std::move(request.settings),
                  .tokens = static_cast<size_t>(std::clamp<double>(tokens, 0, render::kBudgetMax))};
    if (record.epoch != context.epoch()) add_note(why, render::kHasNewEpoch);
  }
  if (record.is_incomplete)
    add_note(why,
             "The provider got something that is not stored: a credential, or text that had been "
             "forgotten.");
}

}  // namespace

Reading reading_behind(Engine& engine, const Transaction& transaction, std::string_view rev) {
  const CommitPtr commit = commit_meant(*transaction, rev, transaction.now());
  const ValuePtr metadata = transaction->values().readable(commit->metadata);
  if (const json::View receipt = metadata ? json::View(metadata->bytes)["receipt"] : json::View()) {
    render::Doubts doubts;
    return render::reading_of(engine, *transaction, transaction.now(),
                              render::Receipt::parse(receipt), doubts);
  }
  if (commit->seal || commit->parents.empty())
    refuse("{} has no receipt, and no commit before it", in_quotes(rev));
  return reading_of_parent(engine, transaction, *commit);
}

Why Database::why(std::string_view context, std::string_view rev, std::string_view within) {
  return engine_.run([&] {
    const Transaction transaction = repository_->open(context);
    const CommitPtr commit = commit_meant(*transaction, rev, transaction.now());
    Why why{.commit = commit->id};
    const ValuePtr stored = transaction->values().readable(commit->metadata);
    const json::View metadata = stored ? json::View(stored->bytes) : json::View();
    if (!stored && commit->metadata != ValueId::kNone)
      add_note(why, "Its metadata has been forgotten.");
    why.trace_id = metadata["trace_id"].text();
    for (const json::View key : metadata["relied_on"].elements())
      why.relied_on.push_back(key.text());
    why.receipt = metadata["receipt"].raw();
    const std::optional<calls::Record> record = calls::Record::parse(metadata["call"]);
    if (record) why.call = metadata["call"].raw();
    try {
      if (!why.receipt.empty()) {
        reproduce(engine_, renderer_, modules_, transaction, within, why);
      } else if (!record) {
        reconstruct(engine_, renderer_, transaction, *commit, within, why);
      }
      if (record) add_request(*transaction, *record, why);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalid) throw;
      add_note(why, fmt::format("The prompt can't be made again: {}.", error.what()));
    }
    return why;
  });
}

}  // namespace ctxvc
