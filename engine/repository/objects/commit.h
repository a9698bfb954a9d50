#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/repository/objects/fact.h"
#include "engine/repository/objects/message.h"

namespace ctxvc {

// Each change sets one entry of a state, or with an empty second member, removes it.
struct FactChange {
  std::string key;
  FactPtr fact;
};
struct MessageChange {
  MessageKey key;
  std::optional<Message> message;
};
// A value offered for a key, which waits for a person's decision.
struct ClaimChange {
  std::string key;
  FactPtr fact;
};
// What a state holds beside its facts and messages.
enum class Document : uint8_t {
  kPolicy,
  kInherits,  // The contexts that it inherits from.
  kPins,      // Which of their commits were in force.
};
struct DocumentChange {
  Document document;
  ValueId value;
};
using Change = std::variant<FactChange, MessageChange, ClaimChange, DocumentChange>;

// Whether a caller asked for it, rather than the repository keeping its books.
inline bool is_substantive(const Change& change) {
  const auto* document = std::get_if<DocumentChange>(&change);
  return !std::holds_alternative<ClaimChange>(change) &&
         (document == nullptr || document->document != Document::kPins);
}

enum class Origin : uint8_t {
  kCaller,
  kHousekeeping,  // Only records expiry or fading, so it decides nothing.
  kScheduler,     // The daemon's own change, such as a deadline that passed.
};

// How far back each of a commit's shortcuts may reach, in first parents.
inline constexpr std::array<uint64_t, 2> kShortcutSpans = {32, 2048};

struct Commit {
  Serial serial{};
  CommitId id;

  // What the id covers, with parents and values standing for their hashes.
  std::vector<Serial> parents;
  Origin origin = Origin::kCaller;
  uint64_t turn = 0;
  Time time;
  Salt salt;
  ValueId author{};
  ValueId message{};
  ValueId metadata{};
  std::vector<Change> changes;  // To the state of the first parent.

  // Set once retention has removed the commits before this one. It then keeps its id, its depth
  // and its state, but has the nearest remaining ancestors as parents, and this hash covers it.
  std::optional<Digest> seal;

  // Set if what it records took place before `time`, as in an import. kNever if nobody knows when.
  std::optional<Time> happened_at;

  // Aids to reading, which follow from the first parent.
  uint64_t depth = 0;
  uint64_t scheduled_before = 0;      // How many of those first parents the daemon made.
  std::array<Serial, 2> shortcuts{};  // The last ancestors whose depth is a multiple of each span.
  bool follows_checkpoint = false;    // The first parent's state is stored whole.
  uint64_t replay_cost = 0;           // Commits and changes since the last such.

  uint64_t writes_before() const { return depth - scheduled_before; }
  Serial first_parent() const { return parents.empty() ? Serial::kNone : parents[0]; }
};

// Sets the first parent and the aids to reading. Call it once `changes` is complete.
void link_to_parent(Commit& commit, const Commit* parent);

// Visits every value that the commit refers to, its own or an earlier commit's.
void for_each_value(const Commit& commit, const std::function<void(ValueId)>& visit);

using DigestOf = std::function<Digest(ValueId)>;
CommitId compute_id(const Commit& commit, std::span<const CommitId> parents,
                    const DigestOf& digest_of);

Digest compute_seal(const Commit& commit, std::span<const CommitId> parents,
                    const DigestOf& digest_of);
// Whether it matches its seal if it has one, and otherwise its id.
bool is_intact(const Commit& commit, std::span<const CommitId> parents, const DigestOf& digest_of);

std::string encode(const Commit& commit);
Commit decode_commit(Serial serial, std::string_view row);

// For a checkpoint, which is a list of changes to the empty state. `writer` is its commit.
std::string encode_changes(Serial writer, std::span<const Change> changes);
std::vector<Change> decode_changes(Serial writer, std::string_view bytes);

}  // namespace ctxvc
