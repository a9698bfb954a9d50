#include "base/error.h"
#include "engine/database/database.h"
#include "engine/prompt/render/render.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"
#include "rpc/service/handlers/quick.h"
#include "rpc/wire/error_code.h"

namespace ctxvc::handlers {
namespace {

using render::Format;

void put_prompt(const render::Prompt& prompt, wire::Prompt::Builder out, bool with_parts = false) {
  const size_t count = prompt.messages.size();
  if (prompt.format == Format::kXml) {
    out.setText(text(prompt.text));
  } else if (prompt.format == Format::kResponses) {
    out.setInstructions(text(prompt.system));
    put(prompt.messages, out.initInput(count));
  } else if (prompt.format == Format::kGemini) {
    if (!prompt.system.empty()) out.setSystemInstruction(text(prompt.system));
    put(prompt.messages, out.initContents(count));
  } else {
    if (!prompt.system.empty()) out.setSystem(text(prompt.system));
    put(prompt.messages, out.initMessages(count));
  }
  if (with_parts && count > 0) put_each(prompt.messages, out.initParts(count), put_parts);
  if (!prompt.tools.empty()) out.setTools(text(prompt.tools));
  if (!prompt.settings.empty()) out.setSettings(text(prompt.settings));
  out.setTokens(prompt.tokens);
  auto spent = out.initSpent();
  spent.setBudget(prompt.spent.budget);
  spent.setSystem(prompt.spent.system);
  spent.setTools(prompt.spent.tools);
  spent.setSummaries(prompt.spent.summaries);
  spent.setFacts(prompt.spent.facts);
  spent.setHistory(prompt.spent.history);
  spent.setRecalled(prompt.spent.recalled);
  auto omitted = out.initOmitted();
  omitted.setMessages(prompt.omitted.messages);
  omitted.setFacts(prompt.omitted.facts);
  omitted.setShortened(prompt.omitted.shortened);
  put(prompt.warnings, out.initWarnings(prompt.warnings.size()));
  if (!prompt.receipt.empty()) out.setReceipt(text(prompt.receipt));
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

void render_prompt(Database& database, wire::RenderRequest::Reader request,
                   Answer<wire::Prompt> answer) {
  const auto outcome = database.render(view(request.getContext()), view(request.getRev()),
                                       options_from(request.getOptions(), request.getWithin()));
  if (const auto* red = std::get_if<Validated>(&outcome))
    return put_red(*red, answer.initFailure());
  put_prompt(std::get<render::Prompt>(outcome), answer.initOk(), request.getParts());
}

void why(Database& database, wire::WhyRequest::Reader request, Answer<wire::Why> answer) {
  const Why why =
      database.why(view(request.getContext()), view(request.getRev()), view(request.getWithin()));
  auto out = answer.initOk();
  out.setCommit(text(why.commit.hex()));
  if (!why.trace_id.empty()) out.setTraceId(text(why.trace_id));
  put(why.relied_on, out.initReliedOn(why.relied_on.size()));
  out.setExact(why.note.empty());
  if (!why.note.empty()) out.setNote(text(why.note));
  if (!why.receipt.empty()) out.setReceipt(text(why.receipt));
  if (!why.recalled.empty()) {
    put_each(why.recalled, out.initRecalled(why.recalled.size()),
             [](const Why::Source& source, wire::Why::Source::Builder element) {
               element.setContext(text(source.context));
               source.key.empty() ? element.getIndex().setValue(source.index)
                                  : element.setKey(text(source.key));
             });
  }
  if (!why.request.empty()) out.setRequest(text(why.request));
  if (!why.call.empty()) out.setCall(text(why.call));
  if (why.prompt) put_prompt(*why.prompt, out.initPrompt(), request.getParts());
}

}  // namespace

render::Options options_from(wire::RenderOptions::Reader given, capnp::Text::Reader within) {
  return {.budget = optional_from(given.getBudget()),
          .format =
              choice_from(given.getFormat(), {Format::kXml, Format::kOpenai, Format::kAnthropic,
                                              Format::kResponses, Format::kGemini, Format::kAiSdk})
                  .value_or(Format::kXml),
          .recalls = !given.getNoRecall(),
          .recall_from = wire::copy(given.getRecallFrom()),
          .within = wire::copy(within)};
}

void put_prompt_of(const Turn& turn, wire::Committed::Builder out) {
  if (turn.prompt_failure) return describe(*turn.prompt_failure, out.initPromptFailure());
  if (!turn.prompt) return;
  if (const auto* red = std::get_if<Validated>(&*turn.prompt))
    return put_red(*red, out.initPromptFailure());
  put_prompt(std::get<render::Prompt>(*turn.prompt), out.initPrompt());
}

void add_prompts(Handlers& handlers) {
  handlers.add("render", render_prompt, is_quick_render);
  handlers.add("why", why);
}

}  // namespace ctxvc::handlers
