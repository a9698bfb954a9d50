#include <algorithm>

#include "base/json_members.h"
#include "engine/context/calls/record.h"
#include "engine/context/writing/report.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/prompt/render/receipt.h"
#include "engine/repository/history/job_commits.h"
#include "messages/call/essence.h"

namespace ctxvc {
namespace {

using messages::CallRequest;
using messages::Format;

// A provider runs its own tools during the call, and some of those act on the world.
void drop_providers_tools(CallRequest& request, std::vector<std::string>& warnings) {
  const auto is_callers = [](std::string_view type) {
    const std::string_view family = type.substr(0, type.find("_2"));  // Anthropic's have a date.
    return is_among(family, {"", "function", "custom", "namespace", "apply_patch", "local_shell",
                             "bash", "text_editor", "memory", "computer", "computer_use_preview"});
  };
  json::Array kept;
  for (const json::View tool : json::View(request.tools).elements()) {
    const std::string type = tool["type"].text();
    if (is_callers(type)) {
      kept.add(json::Raw{tool.raw()});
    } else {
      warnings.push_back(
          fmt::format("the tool {} is left out, since the provider would run it", in_quotes(type)));
    }
  }
  request.tools = kept.empty() ? "" : kept.json();
  request.settings = json::without_members(json::View(request.settings),
                                           {"mcp_servers", "web_search_options", "container",
                                            "background", kept.empty() ? "tool_choice" : "",
                                            kept.empty() ? "parallel_tool_calls" : ""})
                         .json();
}

void choose_model(CallRequest& request, std::string_view model) {
  constexpr int kMaxTokens = 4096;
  const json::View settings(request.settings);
  if (model.empty() && !settings["model"])
    refuse("the reply's state names no model; give a `model`");
  json::Object chosen =
      json::without_members(settings, {model.empty() ? "" : "model"}).add_if_any("model", model);
  if (request.api == Format::kAnthropic && !settings["max_tokens"])
    chosen.add("max_tokens", kMaxTokens);
  request.settings = chosen.json();
}

// `history` with the facts, links and policy of `knowledge`.
State with_knowledge(Context& context, const Version& history, const State& knowledge) {
  // Such a fact, as a later summary is, would tell the model how the conversation went on.
  const auto is_from_later_message = [&](const Input& input) {
    const CommitPtr writer = writer_of(input.value) > history.commit->serial
                                 ? context.find_commit(writer_of(input.value))
                                 : nullptr;
    return writer && std::ranges::any_of(writer->changes, [&](const Change& change) {
             const auto* it = std::get_if<MessageChange>(&change);
             return it != nullptr && it->message && it->message->value == input.value;
           });
  };
  const auto is_knowledge = [&](const Change& change) {
    if (const auto* it = std::get_if<FactChange>(&change); it != nullptr && it->fact) {
      // A fact fades with the turns, and the call's turn is the same as it was.
      const Fact* then = history.state.fact(it->key);
      const bool has_only_faded = it->fact->standing == Standing::kFaded && then != nullptr &&
                                  then->value == it->fact->value;
      return !has_only_faded && std::ranges::none_of(it->fact->derived_from, is_from_later_message);
    }
    if (const auto* it = std::get_if<DocumentChange>(&change))
      return it->document != Document::kTools && it->document != Document::kSettings;
    return std::holds_alternative<FactChange>(change) ||
           std::holds_alternative<ClaimChange>(change);
  };
  State state = history.state;
  for (const Change& change : changes_between(history.state, knowledge)) {
    if (is_knowledge(change)) state.apply(change);
  }
  return state;
}

LineagePtr with_ancestor_at(const Reading& reading, std::string_view name, std::string_view rev,
                            Time now) {
  auto lineage = std::make_shared<Lineage>(reading.lineage() ? *reading.lineage() : Lineage());
  const auto found = std::ranges::find(lineage->ancestors, name, &Ancestor::name);
  if (found == lineage->ancestors.end()) {
    fail(ErrorCode::kNotFound, "context {} doesn't inherit from {}",
         in_quotes(reading.context().name()), in_quotes(name));
  }
  found->borrow(
      [&](Context& it) { found->version = it.version(resolve(it, rev, now).commit->serial); });
  return lineage;
}

// Nothing is stored: the state that is rendered exists only here.
render::Prompt prompt_for_replay(Engine& engine, const render::Renderer& renderer,
                                 const Transaction& transaction, const ReplayRequest& request,
                                 const CommitId& history_id, render::Options options) {
  Context& context = *transaction;
  const CommitPtr history = find_commit(context, history_id);
  if (!history) refuse("the commit that the prompt was made from has been collected or trimmed");
  const bool is_own = request.knowledge.empty() || request.knowledge == context.name();
  const Reading knowledge(engine, context,
                          resolve(context, is_own ? request.at : "", transaction.now()));
  auto version = std::make_shared<Version>(*context.version(history->serial));
  version->state = with_knowledge(context, *version, knowledge.state());
  NewValues unsaved(context);
  if (!request.policy.empty())
    version->state.apply(
        DocumentChange{Document::kPolicy, unsaved.add(std::string(request.policy))});

  const Reading reading(
      engine, context, version, knowledge.moment().time,
      is_own ? knowledge.lineage()
             : with_ancestor_at(knowledge, request.knowledge, request.at, transaction.now()));
  const PolicyPtr policy = reading.policy();
  const policy::Report report = report_on(reading, *policy);
  if (!report.errors.empty()) refuse_as_red(report);
  options.starts_afresh = true;
  return renderer.render(reading, *policy, report.warnings, Serial::kNone, options);
}

std::vector<std::string> replies_in(Context& context, const Commit& commit) {
  std::vector<std::string> replies;
  for (const Change& change : commit.changes) {
    const auto* it = std::get_if<MessageChange>(&change);
    const ValuePtr value =
        it != nullptr && it->message ? context.values().readable(it->message->value) : nullptr;
    if (value && writer_of(it->message->value) == commit.serial &&
        messages::is_reply(json::View(value->bytes)))
      replies.push_back(value->bytes);
  }
  return replies;
}

// No provider that the daemon can call takes the other two formats.
Format callable(Format format) {
  return format == Format::kGemini || format == Format::kAiSdk ? Format::kOpenai : format;
}

}  // namespace

PlannedReplay Database::plan_replay(const ReplayRequest& request) {
  if (!request.policy.empty()) check_policy(engine_, request.policy, "the policy", request.within);
  if (!request.knowledge.empty() && !covers(request.within, request.knowledge))
    fail(ErrorCode::kDenied, "`knowledge` must be under {}", in_quotes(request.within));
  Why then = why(request.context, request.rev, request.within);
  const std::optional<calls::Record> record = calls::Record::parse(json::View(then.call));
  if (!record && then.receipt.empty()) {
    refuse(
        "commit {} is not a reply that the proxy recorded, and has no receipt; give a reply's "
        "commit, as `affected` and `log` list them",
        short_id(then.commit));
  }
  PlannedReplay plan{.commit = then.commit, .call = then.call, .request_then = then.request};
  if (!record && then.prompt)
    plan.request_then =
        with_prompt({.tools = then.prompt->tools, .settings = then.prompt->settings}, *then.prompt)
            .join();

  engine_.run([&] {
    const Transaction transaction = repository_->open(request.context);
    plan.reply_then =
        replies_in(*transaction, *commit_meant(*transaction, then.commit.hex(), transaction.now()));
    plan.warnings.clear();
    if (record && record->is_guess)
      plan.warnings.emplace_back(
          "the provider held the call's history, so it is a guess from the calls recorded here");
    CallRequest call =
        record ? calls::request_of(*transaction, *record, /*is_whole=*/true) : CallRequest();
    const bool changes_prompt = request.render.budget || !request.keeps_format ||
                                !request.policy.empty() || !request.at.empty() ||
                                !request.knowledge.empty() || !request.render.recall_from.empty();
    if (then.receipt.empty() && !changes_prompt) {
      plan.tokens = renderer_.tokenizer.count(call.join());
    } else {
      const auto receipt = then.receipt.empty()
                               ? std::nullopt
                               : std::optional(render::Receipt::parse(json::View(then.receipt)));
      render::Options options = request.render;
      if (request.keeps_format) options.format = record ? record->api : receipt->options.format;
      options.format = callable(options.format);
      if (!options.budget && receipt) options.budget = receipt->options.budget;
      if (options.recall_from.empty() && options.recalls && record)
        options.recall_from = record->recall_from;
      const render::Prompt prompt =
          prompt_for_replay(engine_, renderer_, transaction, request,
                            record ? record->request : receipt->own.pin.commit, options);
      if (!record || options.format != record->api)
        call = {.tools = prompt.tools, .settings = prompt.settings};
      call = with_prompt(std::move(call), prompt);
      plan.tokens = prompt.tokens;
      for (const policy::Finding& each : prompt.warnings) plan.warnings.push_back(each.message);
    }
    call.options.clear();
    drop_providers_tools(call, plan.warnings);
    choose_model(call, request.model);
    plan.api = call.api;
    plan.request_now = call.join();
  });
  return plan;
}

}  // namespace ctxvc
