#include <sys/wait.h>

#include <map>
#include <set>

#include "base/json.h"
#include "base/json_view.h"
#include "base/text.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/print.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

using wire::copy;
using wire::text;

enum class Verdict { kGood, kBad, kSkip };

struct Point {
  std::string commit;
  uint64_t depth;
};

Point point_of(wire::CommitInfo::Reader info) { return {copy(info.getCommit()), info.getDepth()}; }

// `typed` may be the text of a string, or any value's JSON.
bool is_value(std::string_view stored, const std::string& typed) {
  const json::View value(stored);
  return (value.is_string() && value.text() == typed) ||
         (!json::check(typed) && json::equivalent(value, json::View(typed)));
}

void check_usage(const Arguments& args) {
  const int conditions = int{args.has("--is")} + int{args.has("--is-not")} +
                         int{args.has("--exists")} + int{args.has("--missing")};
  if (args.has("--key") == args.has("COMMAND") || conditions != int{args.has("--key")}) {
    refuse(
        "say what is bad: --key with one of --is, --is-not, --exists and --missing, or else "
        "-- COMMAND");
  }
}

class Bisection {
 public:
  explicit Bisection(Call& call)
      : call_(call), args_(call.args), tip_(point_at(call.revision("--bad"))) {}

  Exit run() {
    const Point start = args_.has("--good") ? point_at(args_["--good"]) : default_start();
    if (!is_on_line(start) || (args_.has("--good") && start.depth == tip_.depth)) {
      refuse(
          "--good must come before --bad along its first parents; `ctxvc log --graph` shows them");
    }
    if (judge(tip_) != Verdict::kBad) {
      refuse("commit {:.12} is not bad, so there is nothing to find; give a bad one as --bad",
             tip_.commit);
    }
    const Verdict first = start.depth == tip_.depth ? Verdict::kBad : judge(start);
    if (args_.has("--good") && first != Verdict::kGood) {
      refuse("commit {:.12} is not good; give an earlier one as --good", start.commit);
    }
    if (first == Verdict::kBad) {
      tell("it is bad from the start; if it was good in between, give that commit as --good");
      return present(start);
    }
    if (first == Verdict::kSkip) skipped_.insert(start.depth);
    return present(at_depth(narrow(start.depth + (first == Verdict::kGood ? 1 : 0), tip_.depth)));
  }

 private:
  Reply<wire::Log> describe(const std::string& rev) {
    auto request = call_.request(&Store::logRequest);
    request.setRev(text(rev));
    request.setLimit(1);
    return call_.client().send(kj::mv(request));
  }

  Point point_at(const std::string& rev) {
    return point_of(describe(rev).result().getCommits()[0]);
  }
  // Where retention has trimmed the commit, the next one that remains stands for it.
  Point at_depth(uint64_t depth) {
    if (remaining_.empty()) {
      try {
        return point_at(fmt::format("{}~{}", tip_.commit, tip_.depth - depth));
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kNotFound) throw;
        list_remaining();
      }
    }
    const auto& [found, commit] = *remaining_.lower_bound(depth);
    return {commit, found};
  }
  uint64_t first_depth_of(const Point& point) const {
    if (remaining_.empty()) return point.depth;
    const auto own = remaining_.lower_bound(point.depth);
    return own == remaining_.begin() ? 0 : std::prev(own)->first + 1;
  }
  void list_remaining() {
    std::string wanted = tip_.commit;
    for (const auto& page : log_of_tip("")) {
      for (const auto info : page.result().getCommits()) {
        if (copy(info.getCommit()) != wanted) continue;
        remaining_.emplace(info.getDepth(), wanted);
        if (info.getParents().size() > 0) wanted = copy(info.getParents()[0]);
      }
    }
  }
  std::vector<Reply<wire::Log>> log_of_tip(const std::string& key) {
    return call_.all_pages([&] {
      auto request = call_.request(&Store::logRequest);
      request.setRev(text(tip_.commit));
      request.setKey(text(key));
      return request;
    });
  }
  bool is_on_line(const Point& point) {
    return point.depth <= tip_.depth && at_depth(point.depth).commit == point.commit;
  }

  // The first commit. But if a missing fact counts as bad, start where the fact was first set,
  // since the time before that is not what the user is looking for.
  Point default_start() {
    if (!args_.has("--missing") && !args_.has("--is-not")) return at_depth(0);
    const auto pages = log_of_tip(args_["--key"]);
    for (auto page = pages.rbegin(); page != pages.rend(); ++page) {
      const auto commits = page->result().getCommits();
      for (size_t i = commits.size(); i-- > 0;) {
        if (Point point = point_of(commits[i]); is_on_line(point)) return point;
      }
    }
    fail(ErrorCode::kNotFound, "no commit up to {:.12} sets {}; check the key, or give --good",
         tip_.commit, in_quotes(args_["--key"]));
  }

  // The first bad commit is at a depth from `low` to `high`, and the one at `high` is bad.
  uint64_t narrow(uint64_t low, uint64_t high) {
    while (low < high) {
      const Point point = at_depth(next_to_judge(low, high));
      switch (judge(point)) {
        case Verdict::kGood:
          low = point.depth + 1;
          break;
        case Verdict::kBad:
          high = first_depth_of(point);
          break;
        case Verdict::kSkip:
          for (uint64_t depth = first_depth_of(point); depth <= point.depth; ++depth)
            skipped_.insert(depth);
          break;
      }
    }
    return high;
  }

  // The depth nearest to the middle that has not been skipped.
  uint64_t next_to_judge(uint64_t low, uint64_t high) {
    const uint64_t middle = low + (high - low) / 2;
    for (uint64_t step = 0; middle - low >= step; ++step) {
      for (const uint64_t depth : {middle - step, middle + step}) {
        if (depth < high && !skipped_.contains(depth)) return depth;
      }
    }
    fail(ErrorCode::kFailed,
         "the first bad commit is one of the {} from {:.12} to {:.12}; the command skipped all "
         "but the last",
         high - low + 1, at_depth(low).commit, at_depth(high).commit);
  }

  Verdict judge(const Point& point) {
    ++steps_;
    const Verdict verdict = args_.has("COMMAND") ? ask_command(point) : ask_key(point);
    constexpr std::array kNames = {"good", "bad", "skipped"};
    if (args_.has("COMMAND")) {
      tell(fmt::format("{:.12} is {}", point.commit, kNames.at(static_cast<size_t>(verdict))));
    }
    return verdict;
  }

  Verdict ask_command(const Point& point) {
    constexpr int kSkipStatus = 125;
    constexpr int kBadStatusMax = 127;
    const int status = call_.run_command("CTXVC_REV=" + point.commit);
    if (!WIFEXITED(status) || WEXITSTATUS(status) > kBadStatusMax) {
      fail(ErrorCode::kFailed, "at commit {:.12} the command {}, which ends the search",
           point.commit, describe_exit(status));
    }
    if (WEXITSTATUS(status) == kSkipStatus) return Verdict::kSkip;
    return status == 0 ? Verdict::kGood : Verdict::kBad;
  }

  Verdict ask_key(const Point& point) {
    const std::optional<std::string> value = value_at(point);
    const bool is_bad = args_.has("--is")       ? value && is_value(*value, args_["--is"])
                        : args_.has("--is-not") ? !value || !is_value(*value, args_["--is-not"])
                                                : value.has_value() == args_.has("--exists");
    return is_bad ? Verdict::kBad : Verdict::kGood;
  }

  std::optional<std::string> value_at(const Point& point) {
    auto request = call_.request(&Store::getRequest);
    request.setKey(text(args_["--key"]));
    request.setRev(text(point.commit));
    try {
      return copy(call_.client().send(kj::mv(request)).result().getValue());
    } catch (const Error& error) {
      // If the commit is gone, rather than the fact, the next step reports that.
      if (error.code() != ErrorCode::kNotFound) throw;
      return std::nullopt;
    }
  }

  Exit present(const Point& point) {
    if (first_depth_of(point) < point.depth) {
      tell(
          "retention has trimmed the commits just before this one, and any of them may have been "
          "the first bad one");
    }
    const auto reply = describe(point.commit);
    const auto commit = reply.result().getCommits()[0];
    if (call_.json()) {
      call_.out.json(wire::to_json(commit));
      return Exit::kDone;
    }
    call_.out.line(
        {{fmt::format("The first bad commit, after {}:", counted(steps_, "step")), Style::kBold}});
    for (const Line& line : commit_in_full(commit)) call_.out.line(line);
    return Exit::kDone;
  }

  Call& call_;
  const Arguments& args_;
  const Point tip_;
  std::set<uint64_t> skipped_;                 // Depths.
  std::map<uint64_t, std::string> remaining_;  // By depth. Empty until a trimmed one is met.
  size_t steps_ = 0;
};

Exit bisect(Call& call) {
  check_usage(call.args);
  return Bisection(call).run();
}

}  // namespace

Command bisect_command() {
  return {"bisect",
          "CONTEXT [-- COMMAND...]",
          "Find the first bad commit, by a fact or by a command's exit status",
          {{"key", 0, "KEY", "Judge by this fact, with one of the next four"},
           {"is", 0, "VALUE", "Bad where it has this value, as text or JSON"},
           {"is-not", 0, "VALUE", "Bad where it has another value, or none"},
           {"exists", 0, "", "Bad where it is live"},
           {"missing", 0, "", "Bad where it is not"},
           {"good", 0, "REV", "Known to be good (default: the start)"},
           {"bad", 0, "REV", "Known to be bad (default: main)"}},
          {"ctxvc bisect support/42 --key currency --is USD",
           "ctxvc bisect support/42 --good turn:3 -- ./replay.sh"},
          bisect};
}

}  // namespace ctxvc::cli
