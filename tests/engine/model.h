#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/database/database.h"

// History as docs/concepts.md describes it, done the slow and obvious way: each commit holds a
// whole state. Every value that is written must be unique, so that it identifies its write.
namespace ctxvc::model {

struct Fact {
  std::string value;
  std::string kind;
  uint64_t turn = 0;
  Time valid_until = kNever;

  bool operator==(const Fact&) const = default;
};

using Messages = std::vector<std::pair<MessageId, std::string>>;

struct State {
  std::map<std::string, Fact> facts;
  Messages messages;

  bool operator==(const State&) const = default;
};

struct Commit {
  std::string id;
  std::vector<size_t> parents;  // Indexes into the history, which is in the order of writing.
  uint64_t turn = 0;
  Time time;
  bool housekeeping = false;
  State state;
};

struct Merged {
  State state;
  std::set<std::string> collisions;
};

double weight(const Fact& fact, uint64_t turn);
bool is_live(const Fact& fact, uint64_t turn, Time time);

// With `Strategy::kStop`, a collision leaves a value that equals no other.
Merged three_way(const State& base, const State& ours, const State& theirs, Strategy strategy,
                 bool reverting = false);

struct History {
  std::vector<Commit> commits;

  // With the heads themselves.
  std::set<size_t> ancestors(std::vector<size_t> heads) const;
  // Along first parents, newest first.
  std::vector<size_t> line(size_t head) const;
  size_t skip_housekeeping(size_t head) const;
  // Newest first.
  std::vector<size_t> merge_bases(const std::vector<size_t>& ours, size_t theirs) const;
  State merged_bases(const std::vector<size_t>& bases) const;
};

}  // namespace ctxvc::model
