#include "cli/commands/prompts.h"

#include <algorithm>

#include "base/json_view.h"
#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/line_diff.h"
#include "cli/print.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

using wire::text;
using wire::view;

// Reads a receipt from JSON, or from the file that `argument` names. It also accepts a whole
// prompt, as `render --json` prints it.
std::string receipt_in(const std::string& argument) {
  const bool is_json = json::View(argument).is_object();
  const std::string input = is_json ? argument : read_input(argument, limits::kRequestBytesMax);
  json::require_valid(without_bom(input), is_json ? "--receipt" : input_name(argument));
  json::View value(without_bom(input));
  for (const std::string_view key : {"prompt", "receipt"}) {
    if (const json::View inner = value[key]) value = inner;
  }
  return std::string(value.raw());
}

// The prompt's lines: its text, or for a chat format its JSON with one message on each line.
std::vector<std::string> lines_in(wire::Prompt::Reader prompt) {
  std::string_view whole = view(prompt.getText());
  if (whole.ends_with('\n')) whole.remove_suffix(1);
  if (prompt.hasText()) return whole.empty() ? std::vector<std::string>() : lines_of(whole);
  std::vector<std::string> lines = {"{"};
  const std::string json = wire::to_json(prompt);
  for (const auto& [key, value] : json::View(json).members()) {
    if (is_among(key, {"tokens", "omitted", "warnings", "receipt", "spent"})) continue;
    if (lines.size() > 1) lines.back() += ',';
    lines.push_back(json::quote(key) + ": " +
                    (value.is_array() ? "[" : printable_json(value.raw())));
    for (const json::View element : value.elements())
      lines.push_back(printable_json(element.raw()) + ",");
    if (lines.back().ends_with(',')) lines.back().pop_back();
    if (value.is_array()) lines.emplace_back("]");
  }
  lines.back() += '}';
  return lines;
}

Reply<wire::Prompt> prompt_at(Call& call, const std::string& rev) {
  auto request = call.request(&Store::renderRequest);
  request.setRev(text(rev));
  fill_render_options(call.args, request.getOptions());
  return call.client().send(kj::mv(request));
}

Exit render(Call& call) {
  return call.present(prompt_at(call, call.revision()),
                      [&](auto prompt) { print_prompt(call, prompt); });
}

void print_why(Call& call, wire::Why::Reader why) {
  const json::View receipt(view(why.getReceipt()));
  std::vector<Line> rows = {{"commit", short_id(why.getCommit())}};
  if (why.hasTraceId()) rows.push_back({"trace id", wire::copy(why.getTraceId())});
  if (const json::View record(view(why.getCall())); record) {
    rows.push_back(
        {"call",
         fmt::format("to {}, {} ms{}", record["provider"].text(), record["ms"].raw(),
                     record["status"] ? fmt::format(", status {}", record["status"].raw()) : "")});
    for (const std::string key : {"usage", "error", "partial"}) {
      if (record[key]) rows.push_back({key, std::string(record[key].raw())});
    }
  }
  if (const std::string commit = receipt["commit"].text(); !commit.empty()) {
    rows.push_back({"rendered", fmt::format("{} at {}, as {} within {} tokens",
                                            short_id(text(commit)).text, receipt["time"].text(),
                                            receipt["format"].text(), receipt["budget"].raw())});
  }
  for (const json::View fact : receipt["facts"].elements()) {
    rows.push_back({"given", fmt::format("{} from {}, {}", fact["key"].text(),
                                         fact["source"].text(), fact["trust"].text())});
  }
  for (const json::View fact : receipt["left_out"]["facts"].elements()) {
    rows.push_back({"left out", fmt::format("{} ({})", fact["key"].text(), fact["why"].text())});
  }
  for (const auto source : why.getRecalled()) {
    rows.push_back(
        {"recalled",
         fmt::format("{} {}", view(source.getContext()),
                     source.hasKey() ? wire::copy(source.getKey())
                                     : fmt::format("#{}", source.getIndex().getValue()))});
  }
  if (const auto prompt = why.getPrompt(); prompt.hasSettings())
    rows.push_back({"settings", wire::copy(prompt.getSettings())});
  for (const auto key : why.getReliedOn()) rows.push_back({"relied on", wire::copy(key)});
  call.out.table(rows);
  call.out.line({why.getExact() ? Span("This is the exact prompt.", Style::kGreen)
                                : Span(wire::copy(why.getNote()), Style::kYellow)});
  if (!why.hasPrompt()) return;
  call.out.line();
  print_prompt(call, why.getPrompt());
}

Exit why(Call& call) {
  auto request = call.request(&Store::whyRequest);
  request.setRev(text(call.revision()));
  return call.answer(kj::mv(request), [&](auto answer) { print_why(call, answer); });
}

}  // namespace

void fill_render_options(const Arguments& args, wire::RenderOptions::Builder options) {
  if (const auto budget = args.parsed("--budget", parse_number<uint64_t>)) {
    options.getBudget().setValue(*budget);
  }
  if (const auto format = args.parsed("--format", parse_enum<wire::RenderOptions::Format>)) {
    options.setFormat(*format);
  }
  args.exclude("--recall-from", "--no-recall");
  if (const auto prefix = args.find("--recall-from")) options.setRecallFrom(text(*prefix));
  if (args.has("--no-recall")) options.setNoRecall(true);
}

void print_changes(Page& page, const std::vector<DiffLine>& diff) {
  constexpr size_t kMargin = 3;
  size_t next = 0;
  for (size_t i = 0; i < diff.size(); ++i) {
    if (diff[i].mark == ' ') continue;
    if (i > next + kMargin) {
      page.line(
          {{fmt::format("@@ {} unchanged", counted(i - kMargin - next, "line")), Style::kCyan}});
      next = i - kMargin;
    }
    for (; next < std::min(i + kMargin + 1, diff.size()); ++next) {
      const auto& [mark, line] = diff[next];
      page.line({{mark + line, mark == '-'   ? Style::kRed
                               : mark == '+' ? Style::kGreen
                                             : Style::kPlain}});
    }
  }
}

bool wants_render(const Arguments& args) {
  for (const std::string_view flag : {"--budget", "--format", "--recall-from", "--no-recall"}) {
    if (args.has(flag) && !args.has("--render")) refuse("{} is about a prompt; add --render", flag);
  }
  return args.has("--render");
}

std::vector<Flag> with_prompt_flags(std::vector<Flag> own) {
  own.insert(own.end(),
             {{"render", 0, "", "Print the new state as a prompt too"},
              kBudgetFlag,
              kFormatFlag,
              kRecallFromFlag,
              kNoRecallFlag,
              {"receipt", 0, "FILE", "Of the prompt that the model was given; or the JSON itself"},
              {"trace-id", 0, "TEXT", "Ties the commit to a trace"},
              {"relied-on", 0, "KEY", "A fact that the reply relied on; may be repeated"}});
  return own;
}

void fill_prompt_flags(const Arguments& args, wire::CommitRequest::Builder request) {
  if (request.hasRender() || wants_render(args)) fill_render_options(args, request.getRender());
  if (const auto receipt = args.find("--receipt")) request.setReceipt(text(receipt_in(*receipt)));
  if (const auto id = args.find("--trace-id")) request.setTraceId(text(*id));
  if (const auto keys = args.all("--relied-on"); !keys.empty()) {
    auto list = request.initReliedOn(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) list.set(i, text(keys[i]));
  }
}

void print_prompt(Call& call, wire::Prompt::Reader prompt) {
  for (std::string& line : lines_in(prompt)) call.out.line({std::move(line)});
  call.out.flush();
  for (const auto warning : prompt.getWarnings()) {
    tell(fmt::format("warning: {}", view(warning.getMessage())));
  }
  const auto omitted = prompt.getOmitted();
  tell(fmt::format("{}; {} and {} left out, {} shortened", counted(prompt.getTokens(), "token"),
                   counted(omitted.getMessages(), "message"), counted(omitted.getFacts(), "fact"),
                   omitted.getShortened()));
}

Exit diff_prompts(Call& call) {
  const auto before = prompt_at(call, call.args["FROM"]);
  const auto after = prompt_at(call, call.revision("TO"));
  const std::vector<DiffLine> diff =
      diff_lines(lines_in(before.result()), lines_in(after.result()));
  if (!call.json()) {
    print_changes(call.out, diff);
    return Exit::kDone;
  }
  const auto marked = [&](char mark) {
    json::Array list;
    for (const DiffLine& line : diff) {
      if (line.mark == mark) list.add(line.text);
    }
    return list;
  };
  call.out.json(json::Object()
                    .add("removed", marked('-'))
                    .add("added", marked('+'))
                    .add("from", json::Raw{wire::to_json(before.result())})
                    .add("to", json::Raw{wire::to_json(after.result())})
                    .json());
  return Exit::kDone;
}

std::vector<Command> prompt_commands() {
  return {
      {"render",
       "CONTEXT [REV]",
       "Print a state as a prompt within a budget of tokens",
       {kBudgetFlag, kFormatFlag, kRecallFromFlag, kNoRecallFlag},
       {"ctxvc render support/42", "ctxvc render support/42 --budget 4000 --format openai --json"},
       render},
      {"why",
       "CONTEXT [REV]",
       "Show what the model was given before it wrote a commit",
       {},
       {"ctxvc why support/42 turn:17"},
       why},
      proxy_command(),
  };
}

}  // namespace ctxvc::cli
