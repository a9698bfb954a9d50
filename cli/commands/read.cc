#include <algorithm>

#include "base/json_view.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/commands/prompts.h"
#include "cli/graph.h"
#include "cli/print.h"

namespace ctxvc::cli {
namespace {

using wire::text;

Exit show(Call& call) {
  const uint64_t epoch = call.args.parsed("--epoch", parse_number<uint64_t>).value_or(0);
  call.args.exclude("--facts", "--messages");
  call.args.exclude("--facts", "--last");
  call.args.exclude("--since", "--last");
  const auto last = call.args.parsed("--last", parse_number<uint64_t>);
  if (last == 0U) refuse("--last is zero; for no messages, use --facts");
  const auto pages = call.all_pages([&] {
    auto request = call.request(&Store::showRequest);
    if (call.args.has("--facts")) request.setOnly(wire::ShowRequest::Part::FACTS);
    if (call.args.has("--messages")) request.setOnly(wire::ShowRequest::Part::MESSAGES);
    request.setLast(last.value_or(0));
    request.setRev(text(call.revision()));
    request.setSince(text(call.args["--since"]));
    request.setEpoch(epoch);
    return request;
  });
  if (call.json()) {
    call.out.json(Call::joined(pages));
  } else {
    print_snapshot(call.out, Call::results<wire::Snapshot::Reader>(pages));
  }
  return Exit::kDone;
}

Exit get(Call& call) {
  auto request = call.request(&Store::getRequest);
  request.setKey(text(call.args["KEY"]));
  request.setRev(text(call.revision()));
  return call.answer(kj::mv(request), [&](wire::Fact::Reader fact) {
    const json::View value(wire::view(fact.getValue()));
    call.out.block("", value.is_string() ? value.text() : value.raw());
  });
}

void print_in_graph(Page& page, Graph& graph, wire::CommitInfo::Reader commit,
                    std::vector<Line> lines) {
  std::vector<std::string> parents;
  for (const auto parent : commit.getParents()) parents.push_back(wire::copy(parent));
  std::vector<std::string> rows = graph.add(wire::copy(commit.getCommit()), parents);
  rows.resize(std::max(rows.size(), lines.size()), graph.straight());
  lines.resize(rows.size());
  const size_t width = std::ranges::max(rows, {}, &std::string::size).size() + 1;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!lines[i].empty()) rows[i].resize(width, ' ');
    lines[i].insert(lines[i].begin(), {rows[i], Style::kRed});
    page.line(lines[i]);
  }
}

Exit log(Call& call) {
  const Arguments& args = call.args;
  args.exclude("REV", "--all");
  // The lines of a graph lead to parents, which a filter leaves out.
  for (const char* filter : {"--key", "--author", "--since", "--until"})
    args.exclude("--graph", filter);
  const int64_t since = moment_in(args, "--since");
  const int64_t until = moment_in(args, "--until");
  const auto limit = args.parsed("--limit", parse_number<uint64_t>);
  const auto make = [&] {
    auto request = call.request(&Store::logRequest);
    request.setRev(text(call.revision()));
    request.setAll(args.has("--all"));
    request.setLimit(limit.value_or(0));
    request.setKey(text(args["--key"]));
    request.setAuthor(text(args["--author"]));
    request.setSince(since);
    request.setUntil(until);
    return request;
  };
  if (limit == 0U) {  // The daemon reads a limit of zero as "all", so only check that REV exists.
    auto request = make();
    request.setLimit(1);
    call.client().send(kj::mv(request));
    if (call.json()) call.out.json(R"({"commits":[]})");
    return Exit::kDone;
  }
  Graph graph;
  return call.answer_pages(make, [&](wire::Log::Reader page) {
    for (const auto commit : page.getCommits()) {
      std::vector<Line> lines = args.has("--oneline") ? std::vector<Line>{commit_in_brief(commit)}
                                                      : commit_in_full(commit);
      if (args.has("--graph")) {
        print_in_graph(call.out, graph, commit, std::move(lines));
      } else {
        for (const Line& line : lines) call.out.line(line);
      }
    }
  });
}

Exit diff(Call& call) {
  if (wants_render(call.args)) return diff_prompts(call);
  return call.answer_pages(
      [&] {
        auto request = call.request(&Store::diffRequest);
        request.setFrom(text(call.args["FROM"]));
        request.setTo(text(call.revision("TO")));
        return request;
      },
      [&](wire::Diff::Reader page) { print_diff(call.out, page); });
}

}  // namespace

std::vector<Command> read_commands() {
  return {
      {"show",
       "CONTEXT [REV]",
       "Print the messages and facts at a revision",
       {{"facts", 0, "", "Only the facts"},
        {"messages", 0, "", "Only the messages"},
        {"last", 'n', "COUNT", "Only this many of the newest messages"},
        {"since", 0, "COMMIT", "Only what differs from that commit"},
        {"epoch", 0, "NUMBER", "The epoch that came with that commit's state"}},
       {"ctxvc show support/42", "ctxvc show support/42 -n 10",
        "ctxvc show support/42 turn:3 --json"},
       show},
      {"get",
       "CONTEXT KEY [REV]",
       "Print a live fact's value; with --json, its attributes too",
       {},
       {"ctxvc get support/42 currency", "ctxvc get support/42 currency main~2 --json"},
       get},
      {"log",
       "CONTEXT [REV]",
       "List commits, newest first",
       {{"limit", 'n', "COUNT", "At most this many"},
        {"oneline", 0, "", "One line for each"},
        {"graph", 0, "", "Draw the branches and merges"},
        {"all", 0, "", "From every branch and tag"},
        {"key", 0, "KEY", "Only those that change or dispute this fact"},
        {"author", 0, "NAME", "Only those by this author"},
        {"since", 0, "TIME", "Only those at or after this time, or this long ago"},
        {"until", 0, "TIME", "Only those at or before this time, or this long ago"}},
       {"ctxvc log support/42 -n 5", "ctxvc log support/42 --graph --oneline --all",
        "ctxvc log support/42 --key currency --since 2h"},
       log},
      {"diff",
       "CONTEXT FROM [TO]",
       "Print what changed from one revision to another, by default main",
       {{"render", 0, "", "Compare the two prompts, line by line"},
        kBudgetFlag,
        kFormatFlag,
        kRecallFromFlag,
        kNoRecallFlag},
       {"ctxvc diff support/42 turn:3 turn:4", "ctxvc diff support/42 main~1"},
       diff},
      checkout_command(),
      watch_command(),
  };
}

}  // namespace ctxvc::cli
