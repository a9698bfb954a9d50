#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/repository/transfer/backup/folder.h"

namespace ctxvc::backup {

struct Checked {
  std::map<uint64_t, std::vector<std::string>> problems;  // For each backup, damaged or not.
  std::string ledger_problem;

  bool is_sound() const;
};

// Reads every file that a restore could need, once, and compares it with its SHA-256.
Checked check(const Folder& folder);

}  // namespace ctxvc::backup
