#include "cli/call.h"

#include <filesystem>

#include "base/paths.h"
#include "base/text.h"
#include "cli/daemon.h"
#include "cli/print_rules.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

std::optional<std::string> text_variable(const char* name) {
  auto value = environment(name);
  if (value && !is_utf8(*value)) refuse("${} is not UTF-8: {}", name, in_quotes(*value));
  return value;
}

}  // namespace

struct Call::Connection {
  explicit Connection(const std::string& address) : io(kj::setupAsyncIo()), client(io, address) {}
  ~Connection() noexcept {}  // NOLINT(modernize-use-equals-default): KJ's members may throw.

  kj::AsyncIoContext io;
  Client client;
};

Call::Call(const Table& table, const Arguments& args, Console& out)
    : table(table), args(args), out(out) {}

Call::~Call() = default;

std::optional<std::string> Call::given_address() const {
  return args.has("--address") ? args.find("--address") : environment("CTXVC_ADDRESS");
}

std::string Call::address() const {
  if (auto given = given_address()) return *given;
  return "unix:" + socket_in(default_data_folder());
}

Client& Call::client() {
  if (!connection_) connection_ = std::make_unique<Connection>(address());
  return connection_->client;
}

wire::Store::Client& Call::store() {
  try {
    return client().store();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnavailable || given_address()) throw;
  }
  start_daemon(default_data_folder());
  return client().store();
}

kj::AsyncIoContext& Call::io() {
  client();
  return connection_->io;
}

void Call::disconnect() { connection_.reset(); }

std::string Call::ambient_branch(const std::string& context) {
  if (environment("CTXVC_CONTEXT").value_or(context) != context) return {};
  return text_variable("CTXVC_BRANCH").value_or("");
}

void Call::require_main(const std::string& context, std::string_view command) {
  if (const auto branch = ambient_branch(context); !branch.empty() && branch != "main") {
    refuse("{} would change main, and $CTXVC_BRANCH is {}; unset it", command, in_quotes(branch));
  }
}

void Call::warn_of_contexts_below(std::string_view cure) {
  const std::string context = args["CONTEXT"];
  auto request = store().lsRequest();
  request.setPrefix(wire::text(context));
  const auto reply = client().send(kj::mv(request));
  size_t count = 0;
  for (const auto each : reply.result().getContexts()) {
    if (wire::view(each.getName()) != context) ++count;
  }
  if (count == 0) return;
  tell(fmt::format("warning: this doesn't reach {}{} under {}; {}",
                   reply.result().getNext().size() > 0 ? "over " : "", counted(count, "context"),
                   in_quotes(context), cure));
}

std::string Call::revision(std::string_view name) const {
  return args.has(name) ? args[name] : ambient_branch(args["CONTEXT"]);
}

std::string Call::author() const {
  if (args.has("--author")) return args["--author"];
  if (auto author = text_variable("CTXVC_AUTHOR")) return *author;
  return text_variable("USER").value_or("");
}

void Call::fill(wire::WriteOptions::Builder options) const {
  if (args.has("--branch") || !options.hasBranch()) {
    options.setBranch(wire::text(revision("--branch")));
  }
  if (args.has("--author") || !options.hasAuthor()) options.setAuthor(wire::text(author()));
  if (const auto message = args.find("--message")) options.setMessage(wire::text(*message));
  if (args.has("--force")) options.setForce(true);
  if (const auto head = args.find("--expect")) options.setExpect(wire::text(*head));
  if (const auto id = args.find("--request-id")) options.setRequestId(wire::text(*id));
  if (const auto metadata = args.json("--metadata")) options.setMetadata(wire::text(*metadata));
  if (args.has("--subject")) fill(options.getAbout());
}

void Call::fill(wire::FactRequest::Builder request) const {
  request.setContext(wire::text(args["CONTEXT"]));
  request.setKey(wire::text(args["KEY"]));
  request.setSource(wire::text(args["--source"]));
  fill(request.getOptions());
}

void Call::fill(wire::Subjects::Builder subjects) const {
  const std::vector<std::string> ids = args.all("--subject");
  auto list = subjects.initSubjects(ids.size());
  for (unsigned i = 0; i < ids.size(); ++i) list.set(i, wire::text(ids[i]));
  subjects.setTenant(wire::text(args["--tenant"]));
}

std::string Call::prefix() const {
  if (args.has("--prefix") && args["--prefix"].empty()) refuse("--prefix is empty");
  return args["--prefix"];
}

int Call::run_command(const std::string& variable) const {
  // Use absolute paths, since the command may change its working directory.
  std::string addresses;
  for (const std::string& path : socket_paths(address())) {
    addresses +=
        (addresses.empty() ? "unix:" : ",unix:") + std::filesystem::absolute(path).string();
  }
  return supervise(
      {.words = args.all("COMMAND"),
       .variables = {"CTXVC_ADDRESS=" + addresses, "CTXVC_CONTEXT=" + args["CONTEXT"], variable},
       .output_to_stderr = json()});
}

Exit Call::present(wire::Conflict::Reader conflict) {
  tell("conflict: " + in_command_terms(wire::view(conflict.getMessage()), table, args.command()));
  if (json()) {
    out.json(wire::to_json(conflict));
    return Exit::kConflict;
  }
  for (const auto decision : conflict.getLost()) print_decision(out, decision);
  for (const auto collision : conflict.getConflicts()) {
    out.line({{"conflict ", Style::kRed}, {wire::copy(collision.getKey()), Style::kBold}});
    const auto print_side = [&](std::string_view name, capnp::Text::Reader value) {
      bool absent = value == "null" && !collision.hasAbsent();
      for (const auto each : collision.getAbsent()) absent = absent || wire::view(each) == name;
      out.line({fmt::format("  {:<8}", name),
                absent ? Span("(none)", Style::kDim) : Span(wire::copy(value))});
    };
    print_side("base", collision.getBase());
    print_side("ours", collision.getOurs());
    print_side("theirs", collision.getTheirs());
  }
  return Exit::kConflict;
}

}  // namespace ctxvc::cli
