#include "base/error.h"
#include "engine/operations/render.h"
#include "engine/operations/why.h"
#include "engine/render/render.h"
#include "rpc/server/handlers/convert.h"
#include "rpc/wire/error_code.h"

namespace ctxvc::handlers {
namespace {

using render::Format;

void put_prompt(const render::Prompt& prompt, wire::Prompt::Builder out) {
  if (prompt.format == Format::kXml) {
    out.setText(text(prompt.text));
  } else {
    put(prompt.messages, out.initMessages(prompt.messages.size()));
  }
  if (prompt.format == Format::kAnthropic) out.setSystem(text(prompt.system));
  out.setTokens(prompt.tokens);
  auto spent = out.initSpent();
  spent.setBudget(prompt.spent.budget);
  spent.setSystem(prompt.spent.system);
  spent.setSummaries(prompt.spent.summaries);
  spent.setFacts(prompt.spent.facts);
  spent.setHistory(prompt.spent.history);
  auto omitted = out.initOmitted();
  omitted.setMessages(prompt.omitted.messages);
  omitted.setFacts(prompt.omitted.facts);
  omitted.setShortened(prompt.omitted.shortened);
  put(prompt.warnings, out.initWarnings(prompt.warnings.size()));
  out.setReceipt(text(prompt.receipt));
}

void put_red(const Validated& red, wire::Failure::Builder out) {
  const std::vector<policy::Finding>& errors = red.report.errors;
  std::string message = "the state is red, so it is not rendered: " + errors.at(0).message;
  if (errors.size() > 1) {
    message += fmt::format(" `ctxvc validate` lists this and {} more.", errors.size() - 1);
  }
  out.setCode(wire::Failure::Code::INVALID);
  out.setMessage(text(message));
  put(red, out.initReport());
}

}  // namespace

render::Options options_from(wire::RenderOptions::Reader given) {
  render::Options options{
      .budget = optional_from(given.getBudget()),
      .format = choice_from(given.getFormat(), {Format::kXml, Format::kOpenai, Format::kAnthropic})
                    .value_or(Format::kXml)};
  render::check(options);
  return options;
}

void add_prompt(Engine& engine, std::string_view context, std::string_view branch,
                const render::Options& options, wire::Committed::Builder out) {
  try {
    engine.retrying([&] {
      const auto outcome = ctxvc::render_prompt(engine, context, branch, options);
      if (const auto* red = std::get_if<Validated>(&outcome))
        return put_red(*red, out.initPromptFailure());
      put_prompt(std::get<render::Prompt>(outcome), out.initPrompt());
    });
  } catch (const Error& error) {
    auto failure = out.initPromptFailure();
    failure.setCode(wire::to_wire(error.code()));
    failure.setMessage(error.what());
  }
}

void render_prompt(Engine& engine, wire::RenderRequest::Reader request,
                   Answer<wire::Prompt> answer) {
  const auto outcome =
      ctxvc::render_prompt(engine, view(request.getContext()), view(request.getRev()),
                           options_from(request.getOptions()));
  if (const auto* red = std::get_if<Validated>(&outcome))
    return put_red(*red, answer.initFailure());
  put_prompt(std::get<render::Prompt>(outcome), answer.initOk());
}

void why(Engine& engine, wire::RevisionRequest::Reader request, Answer<wire::Why> answer) {
  const Why why = ctxvc::why(engine, view(request.getContext()), view(request.getRev()));
  auto out = answer.initOk();
  out.setCommit(text(why.commit.hex()));
  if (!why.trace_id.empty()) out.setTraceId(text(why.trace_id));
  put(why.relied_on, out.initReliedOn(why.relied_on.size()));
  out.setExact(why.note.empty());
  if (!why.note.empty()) out.setNote(text(why.note));
  if (!why.receipt.empty()) out.setReceipt(text(why.receipt));
  if (why.prompt) put_prompt(*why.prompt, out.initPrompt());
}

}  // namespace ctxvc::handlers
