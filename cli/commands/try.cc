#include <random>

#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/print.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

using wire::text;

// The branch's TTL cleans up after a `try` that is killed, and leaves time to inspect a conflict.
constexpr std::string_view kDefaultTtl = "7d";

class Trial {
 public:
  explicit Trial(Call& call) : call_(call) {
    std::random_device random;
    branch_ = fmt::format("try-{:08x}{:08x}", random(), random());
  }

  Exit run() {
    merge_request();  // A mistake in the flags should show before the command runs.
    const auto ttl = call_.args.parsed("--ttl", parse_lifetime);
    ttl_ = ttl ? Duration(*ttl) : parse_duration(kDefaultTtl);
    auto request = branch_request();
    request.setRev(text(call_.revision("--branch")));
    request.setTtl(ttl_.count());
    call_.client().send(kj::mv(request)).result();

    try {
      run_command();
    } catch (const Error& error) {
      fail(ErrorCode::kFailed, "{}; {}", error.what(),
           delete_branch() ? "its changes are discarded" : "its changes are not merged");
    }
    return merge();
  }

 private:
  void run_command() {
    const int status = call_.run_command("CTXVC_BRANCH=" + branch_);
    if (status != 0) fail(ErrorCode::kFailed, "the command {}", describe_exit(status));
  }

  Exit merge() {
    Exit exit = Exit::kFailed;
    KJ_DEFER(if (exit != Exit::kDone && exit != Exit::kNotFound) {
      tell(fmt::format("the command's changes are kept on the branch {} for {}", branch_,
                       format_duration(ttl_)));
    });
    try {
      exit = call_.answer(merge_request());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      exit = Exit::kNotFound;
      fail(error.code(),
           "nothing was merged: the branch {} was deleted, or had no write for its --ttl of {}",
           branch_, format_duration(ttl_));
    }
    if (exit == Exit::kDone) delete_branch();
    return exit;
  }

  // A failure here must not hide the outcome. The branch's TTL removes it later.
  bool delete_branch() {
    try {
      auto request = branch_request();
      request.setDelete(true);
      call_.client().send(kj::mv(request)).result();
      return true;
    } catch (const Error& error) {
      tell(fmt::format("can't delete the branch {}: {}", branch_, error.what()));
      return false;
    }
  }

  capnp::Request<wire::RefRequest, wire::Outcome<wire::Refs>> branch_request() {
    auto request = call_.request(&Store::branchRequest);
    request.setName(text(branch_));
    return request;
  }

  capnp::Request<wire::MergeRequest, wire::Outcome<wire::Committed>> merge_request() {
    auto request = call_.request(&Store::mergeRequest);
    request.setRev(text(branch_));
    request.setStrategy(strategy_in(call_.args));
    call_.fill(request.getOptions());
    return request;
  }

  Call& call_;
  std::string branch_;
  Duration ttl_{};
};

}  // namespace

Command try_command() {
  // No request id: the command would run again, so the writes in it must bring their own.
  Flags flags =
      write_flags_named({"branch", "message", "expect", "author", "metadata", "subject", "tenant"});
  flags.insert(
      flags.end(),
      {kStrategyFlag, {"ttl", 0, "DURATION", "How long an unmerged branch stays (default: 7d)"}});
  return {"try",
          "CONTEXT -- COMMAND...",
          "Run a command on a new branch; merge if it succeeds, else discard",
          flags,
          {"ctxvc try support/42 -- ./agent.py --plan risky"},
          [](Call& call) { return Trial(call).run(); }};
}

}  // namespace ctxvc::cli
