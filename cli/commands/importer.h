#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "base/json_writer.h"
#include "cli/call.h"
#include "cli/progress.h"
#include "messages/transcript/reader.h"

namespace ctxvc::cli {

// Reads transcripts, sends their messages to the daemon, and counts what came of it. With
// --context, nothing is sent until `finish`.
class Importer : public transcript::Sink {
 public:
  // `bytes_total` is for the progress bar, and is zero if it is unknown.
  Importer(Call& call, const std::string& prefix, uint64_t bytes_total);

  // Zero unless it is a regular file.
  static uint64_t size_of(const std::string& path);

  static std::string describe(const std::string& file, const transcript::Problem& problem);

  // Throws kInvalid if the file can't be read, or holds no conversation.
  void read(const std::string& path);
  Exit finish();
  void print_totals();

  bool has_changed_store() const { return added_ + replaced_ + branches_ > 0; }
  // Whether the daemon has refused a conversation.
  bool was_refused() const { return !refused_.empty(); }
  // In the order in which they came.
  const std::vector<std::string>& contexts() const { return context_list_; }

  void on_run(transcript::Run run) override;
  void on_problem(const transcript::Problem& problem) override;
  void on_progress(uint64_t bytes_read) override { progress_.update(bytes_done_ + bytes_read); }

 private:
  void store(const std::string& name, const transcript::Run& run);
  void send(const std::string& context, const transcript::Run& run);

  Call& call_;
  const std::string prefix_;
  std::string file_;
  Progress progress_;
  std::vector<transcript::Run> held_;
  std::unordered_set<std::string> contexts_;
  std::unordered_set<std::string> refused_;
  std::vector<std::string> context_list_;
  json::Array problems_;
  uint64_t bytes_done_ = 0;  // In earlier files.
  uint64_t added_ = 0;
  uint64_t present_ = 0;
  uint64_t replaced_ = 0;
  uint64_t branches_ = 0;
  uint64_t problem_count_ = 0;
  bool skipped_ = false;
};

}  // namespace ctxvc::cli
