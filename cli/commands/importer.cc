#include "cli/commands/importer.h"

#include <fmt/format.h>

#include <cctype>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/text.h"
#include "cli/system.h"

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
           errno == EISDIR ? "it is a folder; name the files in it, or give --follow"
                           : std::strerror(errno));
  }
  return file;
}

}  // namespace

Importer::Importer(Call& call, const std::string& prefix, uint64_t bytes_total)
    : call_(call), prefix_(with_separator(prefix)), progress_(bytes_total) {}

uint64_t Importer::size_of(const std::string& path) {
  return path != "-" && fs::is_regular_file(path) ? fs::file_size(path) : 0;
}

std::string Importer::describe(const std::string& file, const transcript::Problem& problem) {
  return fmt::format("{}:{}: {}{}", file, problem.line,
                     problem.skipped ? "" : "warning: ", problem.message);
}

void Importer::read(const std::string& path) {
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

void Importer::on_run(transcript::Run run) {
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

void Importer::on_problem(const transcript::Problem& problem) {
  progress_.clear();
  report(describe(file_, problem));
  skipped_ = skipped_ || problem.skipped;
  if (++problem_count_ > kProblemsListedMax) return;
  problems_.add(json::Object()
                    .add("file", file_)
                    .add("line", problem.line)
                    .add("message", problem.message)
                    .add("skipped", problem.skipped));
}

Exit Importer::finish() {
  for (const transcript::Run& run : held_) store(call_.args["--context"], run);
  progress_.clear();
  return skipped_ ? Exit::kInvalid : Exit::kDone;
}

void Importer::print_totals() {
  if (call_.json()) {
    call_.out.json(json::Object()
                       .add("contexts", json::Array::of(context_list_))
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
}

void Importer::store(const std::string& name, const transcript::Run& run) {
  const std::string context = prefix_ + name;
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

void Importer::send(const std::string& context, const transcript::Run& run) {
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
  if (contexts_.insert(context).second) context_list_.push_back(context);
}

}  // namespace ctxvc::cli
