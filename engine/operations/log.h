#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace ctxvc {

struct CommitInfo {
  CommitId id;
  std::vector<CommitId> parents;
  uint64_t depth = 0;
  uint64_t turn = 0;
  Time time;
  bool housekeeping = false;
  bool scheduled = false;
  bool sealed = false;
  std::string author;
  std::string message;
  std::string summary;
  std::string metadata;
  std::vector<std::string> branches;
  std::vector<std::string> tags;

  size_t loaded_bytes = 0;  // A short summary may have taken a long value to make.

  size_t size_bytes() const;
};

// All but the refs that point at it.
CommitInfo describe(Context& context, CommitLog& commits, const Commit& commit);

struct LogRequest {
  std::string_view context;
  std::string_view rev;
  uint64_t limit = 0;
  bool all = false;
  std::string_view page;

  std::string_view key;
  std::string_view author;
  std::optional<Time> since;
  std::optional<Time> until;
};

struct Log {
  std::vector<CommitInfo> commits;
  std::string next;
};

Log log(Engine& engine, const LogRequest& request);

}  // namespace ctxvc
