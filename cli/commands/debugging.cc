#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/print.h"

namespace ctxvc::cli {
namespace {

using wire::copy;
using wire::text;

Span origin_of(capnp::Text::Reader inherited_from) {
  return {inherited_from.size() == 0 ? "" : " from " + copy(inherited_from), Style::kDim};
}

Exit blame(Call& call) {
  const auto make = [&] {
    auto request = call.request(&Store::blameRequest);
    request.setKey(text(call.args["KEY"]));
    request.setRev(text(call.revision("--rev")));
    request.setSeen(call.args.has("--seen"));
    return request;
  };
  return call.answer_pages(make, [&](wire::Blame::Reader page) {
    std::vector<Line> rows;
    for (const auto fact : page.getFacts()) {
      rows.push_back({short_id(fact.getCommit()),
                      fmt::format("turn {}", fact.getTurn()),
                      {time_text(fact.getTime()), Style::kDim},
                      copy(fact.getAuthor()),
                      copy(fact.getSource()) + origin_of(fact.getInheritedFrom()).text,
                      {copy(fact.getKey()), Style::kBold},
                      copy(fact.getValue())});
      if (!fact.hasDerivedFrom() && !fact.hasSpan()) continue;
      std::string origin;
      for (const auto input : fact.getDerivedFrom())
        origin += (origin.empty() ? "from " : ", ") + copy(input);
      if (fact.hasSpan()) origin += (origin.empty() ? "at " : " at ") + copy(fact.getSpan());
      rows.back().emplace_back(origin, Style::kDim);
    }
    if (rows.empty()) return tell("no fact is live");
    call.out.table(rows);
  });
}

void print_hits(Page& page, wire::Hits::Reader found) {
  for (const auto hit : found.getHits()) {
    page.line({{copy(hit.getContext()), Style::kMagenta},
               origin_of(hit.getInheritedFrom()),
               " ",
               short_id(hit.getCommit()),
               {fmt::format(" turn {}, {}", hit.getTurn(), hit.hasKey() ? "fact" : "message"),
                Style::kDim}});
    page.line({"    " + copy(hit.getSnippet())});
  }
  if (found.getTotal() > found.getHits().size()) {
    page.line({{fmt::format("The best {} of {}{}; -n shows more.", found.getHits().size(),
                            found.getEstimated() ? "about " : "", found.getTotal()),
                Style::kDim}});
  }
}

// `search` and `recall` share these.
template <typename Request>
void fill_query(const Arguments& args, Request& request) {
  args.exclude("--context", "--prefix");
  const auto limit = args.parsed("--limit", parse_number<uint64_t>);
  if (limit == 0U) refuse("--limit is 0; ask for at least one hit");
  request.setText(text(args["TEXT"]));
  request.setContext(text(args["--context"]));
  request.setPrefix(text(args["--prefix"]));
  request.setLimit(std::min<uint64_t>(limit.value_or(0), UINT32_MAX));
  request.setRole(text(args["--role"]));
  request.setSince(moment_in(args, "--since"));
  request.setUntil(moment_in(args, "--until"));
}

std::vector<Flag> query_flags(std::vector<Flag> own) {
  own.insert(own.begin(),
             {{"context", 0, "NAME", "Only in this context"},
              {"prefix", 0, "PREFIX", "Only in the contexts under it"},
              {"role", 0, "ROLE", "Only from user, assistant, tool, system, fact or your own"},
              {"since", 0, "TIME", "Only from this time on, or this long ago"},
              {"until", 0, "TIME", "Only up to this time, or this long ago"}});
  return own;
}

Exit recall(Call& call) {
  auto request = call.store().recallRequest();
  fill_query(call.args, request);
  request.setAt(moment_in(call.args, "--at"));
  return call.answer(kj::mv(request), [&](wire::Recalled::Reader found) {
    for (const auto hit : found.getHits()) {
      const std::string place = hit.hasKey() ? "" : fmt::format(" #{}", hit.getIndex().getValue());
      call.out.line({{copy(hit.getContext()) + place, Style::kMagenta},
                     origin_of(hit.getInheritedFrom()),
                     {fmt::format(" {}, {}", time_text(hit.getTime()),
                                  copy(hit.hasName() ? hit.getName() : hit.getRole())),
                      Style::kDim}});
      for (const std::string& line : lines_of(wire::view(hit.getText())))
        call.out.line({"    " + line});
    }
    if (found.hasWarning()) tell("warning: " + copy(found.getWarning()));
    if (found.getHits().size() == 0) tell("nothing found");
  });
}

Exit search(Call& call) {
  const Arguments& args = call.args;
  auto request = call.store().searchRequest();
  fill_query(args, request);
  request.setHistory(args.has("--history"));
  return call.answer(kj::mv(request), [&](wire::Hits::Reader found) {
    print_hits(call.out, found);
    if (found.getTotal() > 0) return;
    tell(args.has("--history") ? "nothing found"
                               : "nothing found; --history looks at all versions");
  });
}

}  // namespace

std::vector<Command> debugging_commands() {
  return {
      {"blame",
       "CONTEXT [KEY]",
       "Show the commit, turn and source of each live fact",
       {{"rev", 0, "REV", "At this revision (default: main)"},
        {"seen", 0, "", "KEY as the model saw it before it wrote REV"}},
       {"ctxvc blame support/42", "ctxvc blame support/42 currency --rev turn:3"},
       blame},
      bisect_command(),
      affected_command(),
      replay_command(),
      {"search",
       "TEXT",
       "Find messages and facts by words and \"phrases\", the best first",
       query_flags(
           {{"history", 0, "", "In every version on every branch, not only what is live on main"},
            {"limit", 'n', "COUNT", "At most this many (default: 20)"}}),
       {"ctxvc search ORD-123 --prefix support",
        "ctxvc search 'refund \"gift card\"' --context support/42 --history"},
       search},
      {"recall",
       "TEXT",
       "Find the messages and facts that best answer a question",
       query_flags(
           {{"limit", 'n', "COUNT", "At most this many (default: 10)"},
            {"at", 0, "TIME", "When it is asked, for words such as \"last week\" (default: now)"}}),
       {"ctxvc recall 'Which currency did they want?' --prefix support"},
       recall},
  };
}

}  // namespace ctxvc::cli
