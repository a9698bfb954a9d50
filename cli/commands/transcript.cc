#include <fmt/format.h>

#include <cctype>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <unordered_set>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/call.h"
#include "cli/commands/commands.h"
#include "cli/commands/export_all.h"
#include "cli/progress.h"
#include "cli/system.h"
#include "messages/transcript/reader.h"

namespace ctxvc::cli {
namespace {

namespace fs = std::filesystem;
using wire::text;

constexpr size_t kProblemsListedMax = 1000;

// Adds a slash if the prefix ends in a letter or a digit. A non-ASCII character counts as a letter.
std::string with_separator(const std::string& prefix) {
  if (prefix.empty()) return prefix;
  const auto last = static_cast<unsigned char>(prefix.back());
  return last >= 0x80 || std::isalnum(last) != 0 ? prefix + "/" : prefix;
}

std::ifstream open_transcript(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  file.peek();  // A folder opens, and fails only here.
  if (!file.is_open() || file.bad()) {
    refuse("can't read {}: {}", path,
           errno == EISDIR ? "it is a folder; name the files in it" : std::strerror(errno));
  }
  return file;
}

uint64_t size_of(const std::string& path) {
  return path != "-" && fs::is_regular_file(path) ? fs::file_size(path) : 0;
}

class Importer final : public transcript::Sink {
 public:
  Importer(Call& call, uint64_t bytes_total) : call_(call), progress_(bytes_total) {}

  void read(const std::string& path) {
    file_ = input_name(path);
    if (path == "-") {
      std::ios::sync_with_stdio(false);  // Otherwise `std::cin` has no buffer.
      transcript::read(std::cin, "stdin", *this);
    } else {
      std::ifstream file = open_transcript(path);
      const fs::path name(path);
      const bool is_compressed =
          is_among(ascii_lower(name.extension().string()), {".gz", ".zst", ".zstd"});
      transcript::read(file, (is_compressed ? name.stem() : name).stem(), *this);
    }
    bytes_done_ += size_of(path);
  }

  void on_run(transcript::Run run) override {
    if (!call_.args.has("--context")) return store(run.conversation, run);
    // Held back until the end of the input shows that this conversation is the only one.
    if (!held_.empty() && (run.position == 0 || run.conversation != held_[0].conversation)) {
      refuse(
          "{}:{}: a second conversation starts here, and --context names only one; use --prefix "
          "instead. Nothing was imported",
          file_, run.line);
    }
    held_.push_back(std::move(run));
  }

  void on_problem(const transcript::Problem& problem) override {
    progress_.clear();
    report(fmt::format("{}:{}: {}{}", file_, problem.line,
                       problem.skipped ? "" : "warning: ", problem.message));
    skipped_ = skipped_ || problem.skipped;
    if (++problem_count_ > kProblemsListedMax) return;
    problems_.add(json::Object()
                      .add("file", file_)
                      .add("line", problem.line)
                      .add("message", problem.message)
                      .add("skipped", problem.skipped));
  }

  void on_progress(uint64_t bytes_read) override { progress_.update(bytes_done_ + bytes_read); }

  Exit finish() {
    for (const transcript::Run& run : held_) store(call_.args["--context"], run);
    progress_.clear();
    if (call_.json()) {
      call_.out.json(json::Object()
                         .add("contexts", context_list_)
                         .add("messages", added_)
                         .add("present", present_)
                         .add("replaced", replaced_)
                         .add_if_any("rewinds", branches_)
                         .add("problems", problems_)
                         .json());
    } else {
      call_.out.line(
          {fmt::format("Imported {} into {}", counted(added_, "message"),
                       contexts_.size() == 1 ? in_quotes(*contexts_.begin())
                                             : counted(contexts_.size(), "context")),
           present_ > 0 ? fmt::format(", {} already present", present_) : "",
           replaced_ > 0 ? fmt::format(", {} replaced", replaced_) : "",
           branches_ > 0 ? fmt::format(", {} kept on branches", counted(branches_, "rewind")) : "",
           problem_count_ > 0 ? ", with " + counted(problem_count_, "problem") : ""});
    }
    return skipped_ ? Exit::kInvalid : Exit::kDone;
  }

 private:
  void store(const std::string& name, const transcript::Run& run) {
    const std::string context = with_separator(call_.args["--prefix"]) + name;
    if (run.position == 0) refused_.erase(context);
    if (refused_.contains(context)) return;
    try {
      send(context, run);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalid) throw;
      refused_.insert(context);
      on_problem({run.line, fmt::format("{}: {}", in_quotes(context), error.what()), true});
    }
  }

  void send(const std::string& context, const transcript::Run& run) {
    Call::require_main(context, "import");
    auto request = call_.store().importMessagesRequest();
    request.setContext(text(context));
    request.setPosition(run.position);
    request.setAuthor(text(call_.author()));
    call_.fill(request.getAbout());
    auto messages = request.initMessages(run.messages.size());
    for (size_t i = 0; i < run.messages.size(); ++i) messages.set(i, text(run.messages[i]));

    const auto to_wire = [](const std::optional<Time>& time) {
      return time ? wire::to_wire(*time) : 0;
    };
    auto times = request.initTimes(run.times.size());
    for (size_t i = 0; i < run.times.size(); ++i) times.set(i, to_wire(run.times[i]));
    auto events = request.initEvents(run.events.size());
    for (size_t i = 0; i < run.events.size(); ++i) {
      const auto& [position, number, time, message, rewind_to, tools, settings] = run.events[i];
      events[i].setPosition(position);
      events[i].setNumber(number);
      events[i].setTime(to_wire(time));
      if (!message.empty()) events[i].setMessage(text(message));
      if (rewind_to) events[i].getRewindTo().setValue(*rewind_to);
      if (!tools.empty()) events[i].setTools(text(tools));
      if (!settings.empty()) events[i].setSettings(text(settings));
    }
    const auto reply = call_.client().send(kj::mv(request));
    if (reply.conflicted()) refuse("{}", wire::view(reply.conflict().getMessage()));
    added_ += reply.result().getAdded();
    present_ += reply.result().getPresent();
    branches_ += reply.result().getBranches().size();
    replaced_ += reply.result().getReplaced();
    if (contexts_.insert(context).second) context_list_.add(context);
  }

  Call& call_;
  std::string file_;
  Progress progress_;
  std::vector<transcript::Run> held_;
  std::unordered_set<std::string> contexts_;
  std::unordered_set<std::string> refused_;
  json::Array context_list_;  // This and `problems_` hold JSON.
  json::Array problems_;
  uint64_t bytes_done_ = 0;  // In earlier files.
  uint64_t added_ = 0;
  uint64_t present_ = 0;
  uint64_t replaced_ = 0;
  uint64_t branches_ = 0;
  uint64_t problem_count_ = 0;
  bool skipped_ = false;
};

Exit import_files(Call& call) {
  const std::vector<std::string> paths = call.args.all("FILE");
  if (paths.size() > 1 && call.args.has("--context")) {
    refuse("--context names one conversation, so it takes one file; use --prefix instead");
  }
  uint64_t bytes_total = 0;
  for (const std::string& path : paths) bytes_total += size_of(path);
  call.store();
  Importer importer(call, bytes_total);
  for (const std::string& path : paths) {
    try {
      importer.read(path);
    } catch (const Error& error) {
      if (paths.size() == 1 || error.code() != ErrorCode::kInvalid) throw;
      importer.on_problem({1, error.what(), true});
    }
  }
  return importer.finish();
}

Exit export_messages(Call& call) {
  if (call.args.has("--subject") || call.args.has("--prefix")) return export_all(call);
  if (!call.args.has("CONTEXT")) refuse("give a CONTEXT, --subject or --prefix");
  if (call.args.has("--to"))
    refuse("--to goes with --subject or --prefix; for one context, use `checkout`");
  call.out.json(Call::joined(call.all_pages([&] {
    auto request = call.request(&Store::exportMessagesRequest);
    request.setRev(text(call.revision()));
    return request;
  })));
  return Exit::kDone;
}

}  // namespace

std::vector<Command> transcript_commands() {
  Flags import_flags = write_flags_named({"author", "subject", "tenant"});
  import_flags.push_back({"context", 0, "NAME", "The context for a file of one conversation"});
  import_flags.push_back({"prefix", 0, "PREFIX", "Put this in front of each context's name"});
  return {
      {"import",
       "FILE...",
       "Import transcripts, a commit for each message; FILE may be -",
       import_flags,
       {"ctxvc import logs/*.jsonl --prefix archive",
        "ctxvc import session.jsonl --context bug/117"},
       import_files},
      {"export",
       "[CONTEXT [REV]]",
       "Print a context's messages as JSON, or all that is held on a person or under a prefix",
       {{"subject", 0, "ID", "All that is held on this person, instead of CONTEXT"},
        {"prefix", 0, "PREFIX", "All that is held under it, or only that part of the person's"},
        kTenantFlag,
        {"to", 0, "DIR", "With either: write readable files and attachments to this new folder"}},
       {"ctxvc export support/42 turn:3 > first-turns.json",
        "ctxvc export --subject 17 --to for-17"},
       export_messages},
  };
}

}  // namespace ctxvc::cli
