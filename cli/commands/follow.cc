#include "cli/commands/follow.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <thread>

#include "base/text.h"
#include "cli/commands/importer.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

constexpr std::chrono::seconds kAtRestAfter{30};

using Stamp = std::pair<uintmax_t, std::filesystem::file_time_type>;

struct Followed {
  Stamp stamp;
  std::set<size_t> runs_sent;  // Their hashes.
  // A line that is being written looks broken, so a problem waits until its file is at rest.
  std::set<std::string> problems_waiting;
  std::set<std::string> problems_told;
};

size_t hash_of(const transcript::Run& run) {
  size_t hash = std::hash<std::string>()(
      fmt::format("{} {} {}", run.position, run.events.size(), run.conversation));
  for (const std::string& each : run.messages) hash = 31 * hash + std::hash<std::string>()(each);
  return hash;
}

// Reads one file again, and sends only the runs of messages that have changed.
class CatchUp final : public Importer {
 public:
  CatchUp(Call& call, const std::string& path, Followed& file)
      : Importer(call, call.args["--prefix"], 0), path_(path), file_(file) {}

  void run() {
    file_.problems_waiting.clear();
    try {
      read(path_);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalid) throw;
      on_problem({1, error.what(), true});
    }
    finish();
    file_.runs_sent = was_refused() ? std::set<size_t>() : std::move(runs_);
  }

  void on_run(transcript::Run run) override {
    const size_t hash = hash_of(run);
    runs_.insert(hash);
    if (!file_.runs_sent.contains(hash)) Importer::on_run(std::move(run));
  }

  void on_problem(const transcript::Problem& problem) override {
    file_.problems_waiting.insert(Importer::describe(path_, problem));
  }

 private:
  const std::string& path_;
  Followed& file_;
  std::set<size_t> runs_;
};

// Files may come and go meanwhile, so an error only leaves one out until the next look.
std::map<std::string, Stamp> transcripts_in(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  std::map<std::string, Stamp> found;
  const auto add = [&](const fs::path& file) {
    std::error_code error;
    const uintmax_t size = fs::file_size(file, error);
    if (!error && size > 0) found[file.string()] = {size, fs::last_write_time(file, error)};
  };
  for (const std::string& path : paths) {
    add(path);
    std::error_code error;
    for (fs::recursive_directory_iterator
             each(path, fs::directory_options::skip_permission_denied, error),
         end;
         !error && each != end; each.increment(error)) {
      const std::string name = ascii_lower(each->path().filename().string());
      if (name.ends_with(".jsonl") || name.ends_with(".jsonl.zst") || name.ends_with(".jsonl.gz"))
        add(each->path());
    }
  }
  return found;
}

void catch_up(Call& call, const std::vector<std::string>& paths,
              std::map<std::string, Followed>& files) {
  const std::map<std::string, Stamp> found = transcripts_in(paths);
  std::erase_if(files, [&](const auto& it) { return !found.contains(it.first); });
  for (const auto& [path, stamp] : found) {
    Followed& file = files[path];
    if (file.stamp == stamp) {
      if (std::chrono::abs(std::filesystem::file_time_type::clock::now() - stamp.second) <
          kAtRestAfter)
        continue;
      for (const std::string& each : std::exchange(file.problems_waiting, {})) {
        if (file.problems_told.insert(each).second) report(each);
      }
      continue;
    }
    CatchUp importer(call, path, file);
    importer.run();
    file.stamp = stamp;
    if (importer.has_changed_store()) importer.print_totals();
    call.out.flush();
  }
}

}  // namespace

Exit follow(Call& call, const std::vector<std::string>& paths) {
  using namespace std::chrono_literals;
  for (const std::string& path : paths) {
    if (std::error_code ignored; !std::filesystem::exists(path, ignored))
      refuse("can't follow {}: there is no such file or folder", input_name(path));
  }
  call.store();
  std::map<std::string, Followed> files;
  for (bool has_lost_daemon = false; !call.out.abandoned();) {
    const auto start = std::chrono::steady_clock::now();
    try {
      catch_up(call, paths, files);
      has_lost_daemon = false;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnavailable && error.code() != ErrorCode::kOutcomeUnknown)
        throw;
      if (!std::exchange(has_lost_daemon, true))
        tell(fmt::format("{}; it keeps trying", error.what()));
    }
    // Large transcripts are looked at less often, since each look reads a changed one whole.
    const auto taken = std::chrono::steady_clock::now() - start;
    std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(4 * taken, 250ms, 10s));
  }
  return Exit::kDone;
}

}  // namespace ctxvc::cli
