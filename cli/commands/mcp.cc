#include <csignal>

#include "base/limits.h"
#include "base/text.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/daemon.h"
#include "cli/page.h"
#include "cli/system.h"
#include "rpc/wire/json_rpc.h"

namespace ctxvc::cli {
namespace {

using namespace std::chrono_literals;
using wire::text;

constexpr auto kRestartWaitMax = 10s;
// Leaves room for the rest of the request.
constexpr size_t kLineBytesMax = limits::kRequestBytesMax - limits::kMiB;

// Blocks the termination signals while it exists, so that input that has been read is answered.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t ending;
    ::sigemptyset(&ending);
    for (const int each : {SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&ending, each);
    ::sigprocmask(SIG_BLOCK, &ending, &before_);
  }
  ~Uninterrupted() { ::sigprocmask(SIG_SETMASK, &before_, nullptr); }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;

 private:
  sigset_t before_{};
};

// Answers each request in `line`, which is one message or a batch, with `fault`. Empty if there is
// no request to answer.
std::string failure_for(std::string_view line, const json_rpc::Fault& fault) {
  const auto answer_to = [&](json::View message) {
    const std::string id = json_rpc::id_of(message);
    return id == "null" || !message["method"] ? "" : json_rpc::error_response(id, fault);
  };
  const json::View parsed = json::check(line) ? json::View() : json::View(line);
  if (!parsed.is_array()) return answer_to(parsed);
  json::Array answers;
  for (const json::View message : parsed.elements()) {
    if (const std::string answer = answer_to(message); !answer.empty())
      answers.add(json::Raw{answer});
  }
  return answers.empty() ? "" : answers.json();
}

// Hands lines to the daemon one at a time, and so in their order, and prints its answers.
class Relay {
 public:
  explicit Relay(Call& call)
      : call_(call),
        context_(call.args.find("--context").value_or(environment("CTXVC_CONTEXT").value_or(""))),
        branch_(call.args.find("--branch").value_or(Call::ambient_branch(context_))),
        authority_(call.args.parsed("--authority", parse_enum<wire::Authority>)
                       .value_or(wire::Authority::MODEL)) {}

  // Takes the next bytes of input, which may end in the middle of a line.
  void take(std::string_view bytes) {
    const Uninterrupted guard;
    for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
      keep(bytes.substr(0, end));
      end_line();
      bytes.remove_prefix(end + 1);
    }
    keep(bytes);
  }

 private:
  // Keep one byte past the limit, which is enough to detect a line that is too long.
  void keep(std::string_view bytes) { line_ += bytes.substr(0, kLineBytesMax + 1 - line_.size()); }

  void end_line() {
    const std::string line = std::exchange(line_, {});
    if (line.size() > kLineBytesMax) {
      const auto why = fmt::format("the message is over the limit of {} MiB; send a smaller one",
                                   kLineBytesMax / limits::kMiB);
      return print(json_rpc::error_response("null", {json_rpc::Code::kInvalidRequest, why}));
    }
    if (without_bom(line).find_first_not_of(" \t\r") == std::string_view::npos) return;
    try {
      print(ask_daemon(line));
    } catch (const Error& error) {
      tell(error.what());
      print(failure_for(without_bom(line), {json_rpc::Code::kInternalError, error.what()}));
    }
  }

  std::string ask_daemon(const std::string& line) {
    auto request = store().mcpRequest();
    request.setMessage(text(line));
    request.setContext(text(context_));
    request.setBranch(text(branch_));
    fill_grant(call_.args, request.getGrant());
    request.getGrant().setAuthority(authority_);
    return wire::copy(call_.client().send(kj::mv(request)).result().getMessage());
  }

  // Waits for a daemon that is restarting. Once that wait has timed out, calls fail at once until
  // the daemon is back.
  Store& store() {
    while (true) {
      try {
        Store& store = call_.store();
        wait_ = RestartWait(kRestartWaitMax);
        return store;
      } catch (const Error&) {
        if (!wait_.pause()) throw;
      }
    }
  }

  void print(const std::string& message) {
    if (message.empty()) return;
    // Node's readline also ends a line at U+2028 and U+2029, and Python's splitlines at U+0085.
    call_.out.json(printable_json(message));
    call_.out.flush();
  }

  Call& call_;
  std::string context_;
  std::string branch_;
  wire::Authority authority_;
  std::string line_;
  RestartWait wait_{kRestartWaitMax};
};

Exit mcp(Call& call) {
  Relay relay(call);
  call.store();
  read_pieces("-", [&](std::string_view bytes) { relay.take(bytes); });
  relay.take("\n");
  return Exit::kDone;
}

}  // namespace

Command mcp_command() {
  return {"mcp",
          "",
          "Serve the Model Context Protocol on standard input and output",
          {{"context", 0, "NAME", "For calls that name none (default: memory)"},
           {"branch", 'b', "BRANCH", "That context's branch, for calls that name none"},
           kPrefixFlag,
           kReadOnlyFlag,
           {"authority", 0, "AUTHORITY", "Of what is written: user, api, model (default) or web"},
           kNoMainFlag,
           {"name", 0, "NAME", "The author of its commits (default: mcp)"}},
          {"ctxvc mcp --context projects/atlas", "ctxvc mcp --prefix support --read-only"},
          mcp};
}

}  // namespace ctxvc::cli
