#include <algorithm>
#include <deque>

#include "base/json_view.h"
#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/commands/prompts.h"
#include "cli/progress.h"
#include "cli/reply_check.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

using wire::copy;
using wire::text;
using wire::view;

Exit affected(Call& call) {
  const auto make = [&] {
    auto request = call.request(&Store::affectedRequest);
    request.setKey(text(call.args["KEY"]));
    request.setRev(text(call.revision("--rev")));
    request.setPrefix(text(call.prefix()));
    request.setSince(moment_in(call.args, "--since"));
    request.setUntil(moment_in(call.args, "--until"));
    return request;
  };
  size_t count = 0;
  std::string value;
  const Exit exit = call.answer_pages(make, [&](wire::Affected::Reader page) {
    std::vector<Line> rows;
    for (const auto reply : page.getReplies()) {
      const std::vector<std::string> lines = lines_of(view(reply.getText()));
      rows.push_back({{copy(reply.getContext()), Style::kMagenta},
                      short_id(reply.getCommit()),
                      {time_text(reply.getTime()), Style::kDim},
                      lines.empty() ? "" : lines[0]});
    }
    call.out.table(rows);
    for (const auto context : page.getUnchecked())
      tell(fmt::format("warning: {} has replies whose prompts can't be made again",
                       in_quotes(view(context))));
    count += rows.size();
    value = copy(page.getValue());
  });
  if (!call.json()) {
    tell(fmt::format(
        "{} {} given {}{}", count == 0 ? "no" : std::to_string(count),
        count > 1 ? "replies were" : "reply was", utf8_prefix(value, 200),
        count == 0 && !call.args.has("--rev") ? "; --rev asks about an earlier version" : ""));
  }
  return exit;
}

struct Target {
  std::string context;
  std::string rev;
};

std::vector<Target> targets_in(const Call& call) {
  const Arguments& args = call.args;
  if (args.has("CONTEXT") == args.has("--list")) refuse("give either a CONTEXT or --list");
  if (args.has("CONTEXT")) return {{args["CONTEXT"], call.revision()}};
  const std::string name = input_name(args["--list"]);
  const std::string input = read_input(args["--list"], 1024 * limits::kMiB);
  json::require_valid(without_bom(input), name);
  const json::View replies = json::View(without_bom(input))["replies"];
  std::vector<Target> targets;
  for (const json::View each : replies.elements())
    targets.push_back({each["context"].text(), each["commit"].text()});
  const auto is_blank = [](const Target& it) { return it.context.empty() || it.rev.empty(); };
  if (!replies.is_array() || std::ranges::any_of(targets, is_blank))
    refuse("{} is not a list of replies; give what `affected --json` prints", name);
  return targets;
}

class Replayer {
 public:
  explicit Replayer(Call& call) : call_(call), args_(call.args), check_(call.args) {
    if (const auto path = args_.find("--policy"))
      policy_ = without_bom(read_input(*path, limits::kValueBytesMax));
    if (args_.has("--policy") && is_blank(policy_)) refuse("the policy's file is empty");
  }

  Exit run(const std::vector<Target>& targets) {
    constexpr uint64_t kJobsMax = 64;
    const uint64_t jobs = args_.parsed("--jobs", parse_number<uint64_t>).value_or(4);
    if (jobs == 0 || jobs > kJobsMax) refuse("--jobs must be from 1 to {}", kJobsMax);
    if (targets.empty() && check_.is_given())
      refuse(
          "the list has no replies, so nothing would be checked; `affected` needs --rev for an "
          "earlier version");
    Progress progress(targets.size(),
                      [&](uint64_t done) { return fmt::format("{} of {}", done, targets.size()); });
    std::deque<capnp::RemotePromise<wire::Outcome<wire::Replayed>>> under_way;
    for (size_t done = 0; done < targets.size(); ++done) {
      while (under_way.size() < std::min(jobs, targets.size() - done))
        under_way.push_back(request_for(targets[done + under_way.size()]).send());
      try {
        const auto reply = call_.client().wait(kj::mv(under_way.front()));
        progress.clear();
        present(reply.result());
      } catch (const Error& error) {
        // One reply that is gone, or can't be made again, should not end a long run.
        if (!is_list() ||
            (error.code() != ErrorCode::kInvalid && error.code() != ErrorCode::kNotFound))
          throw;
        progress.clear();
        present(targets[done], error);
      }
      under_way.pop_front();
      call_.out.flush();
      progress.update(done + 1);
    }
    progress.clear();
    if (is_list()) present_totals(targets.size());
    return errors_ > 0 ? Exit::kFailed : drifted_ > 0 ? Exit::kConflict : Exit::kDone;
  }

 private:
  bool is_list() const { return args_.has("--list"); }
  bool is_dry() const { return args_.has("--dry-run"); }

  capnp::Request<wire::ReplayRequest, wire::Outcome<wire::Replayed>> request_for(
      const Target& target) {
    auto request = call_.store().replayRequest();
    request.setContext(text(target.context));
    request.setRev(text(target.rev));
    request.setAt(text(args_["--at"]));
    request.setKnowledge(text(args_["--knowledge"]));
    request.setPolicy(text(policy_));
    request.setProvider(text(args_["--provider"]));
    request.setModel(text(args_["--model"]));
    request.setDryRun(is_dry());
    fill_render_options(args_, request.getOptions());
    return request;
  }

  void present(wire::Replayed::Reader replayed) {
    const auto now = replayed.getNow();
    tokens_ += replayed.getTokens();
    errors_ += now.hasError() ? 1 : 0;
    const bool has_reply = !is_dry() && !now.hasError();
    const bool has_changed = has_reply && now.getText() != replayed.getThen().getText();
    changed_ += has_changed ? 1 : 0;
    const std::optional<std::string> drift =
        has_reply
            ? check_.failure(copy(now.getText()), {"CTXVC_CONTEXT=" + copy(replayed.getContext()),
                                                   "CTXVC_REV=" + copy(replayed.getCommit())})
            : std::nullopt;
    drifted_ += drift ? 1 : 0;
    if (call_.json()) {
      json::Object result = json::Object().add_members(wire::to_json(replayed));
      if (has_reply) result.add("changed", has_changed);
      if (has_reply && check_.is_given())
        result.add("passed", !drift).add_if_any("drift", drift.value_or(""));
      return is_list() ? void(results_.add(result)) : call_.out.json(result.json());
    }
    const Span verdict = now.hasError() ? Span("failed: " + copy(now.getError()), Style::kRed)
                         : is_dry()     ? Span(counted(replayed.getTokens(), "token"))
                         : drift        ? Span("drifted: " + *drift, Style::kRed)
                         : check_.is_given()
                             ? Span("passed", Style::kGreen)
                             : Span(has_changed ? "changed" : "the same", Style::kYellow);
    call_.out.line({{copy(replayed.getContext()), Style::kMagenta},
                    " ",
                    short_id(replayed.getCommit()),
                    " ",
                    verdict});
    if (!is_list()) print_requests(replayed);
    if (has_reply && (!is_list() || drift || (has_changed && !check_.is_given()))) {
      call_.out.columns({"The reply then", "The reply now"}, view(replayed.getThen().getText()),
                        view(now.getText()));
      call_.out.line();
    }
    for (const auto warning : replayed.getWarnings()) tell("warning: " + copy(warning));
  }

  void print_requests(wire::Replayed::Reader replayed) {
    const auto lines_in = [](capnp::Text::Reader request) {
      std::vector<std::string> lines;
      for (const auto& [key, value] : json::View(view(request)).members()) {
        if (!value.is_array() && !is_among(key, {"stream", "stream_options"}))
          lines.push_back(fmt::format("{}: {}", key, value.raw()));
        for (const json::View each : value.elements()) lines.emplace_back(each.raw());
      }
      // The facts are lines of one string.
      std::vector<std::string> split;
      for (std::string_view line : lines) {
        for (size_t end = 0; (end = line.find("\\n")) != line.npos; line.remove_prefix(end + 2))
          split.emplace_back(line.substr(0, end + 2));
        split.emplace_back(line);
      }
      return split;
    };
    const std::vector<DiffLine> diff = diff_lines(lines_in(replayed.getThen().getRequest()),
                                                  lines_in(replayed.getNow().getRequest()));
    const bool is_same =
        std::ranges::all_of(diff, [](const DiffLine& it) { return it.mark == ' '; });
    call_.out.line();
    call_.out.line({{is_same ? "The request is the same." : "The request, then (-) and now (+)",
                     Style::kBold}});
    print_changes(call_.out, diff);
    call_.out.line();
  }

  void present(const Target& target, const Error& error) {
    ++errors_;
    const std::string message = in_command_terms(error.what(), call_.table, args_.command());
    if (call_.json()) {
      results_.add(json::Object()
                       .add("context", target.context)
                       .add("commit", target.rev)
                       .add("error", message));
    } else {
      call_.out.line({{target.context, Style::kMagenta},
                      " ",
                      short_id(text(target.rev)),
                      " ",
                      {"failed: " + message, Style::kRed}});
    }
  }

  void present_totals(size_t count) {
    if (call_.json()) {
      return call_.out.json(json::Object()
                                .add("replays", results_)
                                .add("tokens", tokens_)
                                .add("changed", changed_)
                                .add("drifted", drifted_)
                                .add("failed", errors_)
                                .json());
    }
    call_.out.line({fmt::format(
        "{} with {} of input: {}{}{} failed", counted(count, "call"), counted(tokens_, "token"),
        is_dry() ? "none made, " : fmt::format("{} changed, ", changed_),
        check_.is_given() && !is_dry() ? fmt::format("{} drifted, ", drifted_) : "", errors_)});
  }

  Call& call_;
  const Arguments& args_;
  const ReplyCheck check_;
  std::string policy_;
  json::Array results_;
  uint64_t tokens_ = 0;
  size_t changed_ = 0;
  size_t drifted_ = 0;
  size_t errors_ = 0;
};

Exit replay(Call& call) { return Replayer(call).run(targets_in(call)); }

}  // namespace

Command affected_command() {
  return {"affected",
          "CONTEXT KEY",
          "List the replies, in any context, whose prompts held a version of a fact",
          {{"rev", 0, "REV", "The version that the fact had there (default: main)"},
           kPrefixFlag,
           {"since", 0, "TIME", "Only from this time on, or this long ago"},
           {"until", 0, "TIME", "Only up to this time, or this long ago"}},
          {"ctxvc affected kb/returns window --rev main~1 --since 7d"},
          affected};
}

Command replay_command() {
  Flags flags = {
      {"list", 0, "FILE", "Replay all that `affected --json` printed; - is standard input"},
      {"at", 0, "REV", "Take the facts from this revision (default: today's)"},
      {"knowledge", 0, "CONTEXT", "The inherited context that --at is a revision of"},
      {"policy", 0, "FILE", "Use this policy instead"},
      {"provider", 0, "NAME", "Ask this provider instead"},
      {"model", 0, "NAME", "Ask this model instead"},
      {"format", 0, "FORMAT", "That provider's API: openai, responses or anthropic"},
      kBudgetFlag,
      kRecallFromFlag,
      kNoRecallFlag,
      {"jobs", 'j', "COUNT", "At most this many calls at once (default: 4)"},
      {"dry-run", 0, "", "Only count the tokens, and call no provider"}};
  std::ranges::copy(ReplyCheck::flags(), std::back_inserter(flags));
  return {
      "replay",
      "[CONTEXT [REV]]",
      "Ask for a reply again with what is known now, and compare the two",
      flags,
      {"ctxvc replay support/42 turn:7", "ctxvc replay --list affected.json --contains '30 days'"},
      replay};
}

}  // namespace ctxvc::cli
