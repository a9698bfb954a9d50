#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/repository/transfer/backup/folder.h"

namespace ctxvc::backup {

struct Checked {
  // The problems of each backup, by number. A sound backup has an empty list.
  std::map<uint64_t, std::vector<std::string>> problems;
  std::string ledger_problem;

  bool is_sound() const;
};

// Reads every file that a restore could need, once, and compares it with its SHA-256.
Checked check(const Folder& folder);

}  // namespace ctxvc::backup
