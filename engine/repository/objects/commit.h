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

// Each kind of change sets one entry of a state, or removes it if the change's second member is
// empty.
struct FactChange {
  std::string key;
  FactPtr fact;
};
struct MessageChange {
  MessageKey key;
  std::optional<Message> message;
};
// A claim is a disputed value for a key, which waits for a person's decision.
struct ClaimChange {
  std::string key;
  FactPtr fact;
};
// The documents that a state holds besides its facts and messages.
enum class Document : uint8_t {
  kPolicy,
  kInherits,  // The links to the contexts that it inherits from.
  kPins,      // Which commit of each of those contexts was read.
  kTools,     // The definitions of the tools that the model may call.
  kSettings,  // The rest of a request to the model, such as its name.
  kGraph,     // The record of a LangGraph thread's latest checkpoint.
};
inline constexpr std::array kDocuments = {Document::kPolicy, Document::kInherits, Document::kPins,
                                          Document::kTools,  Document::kSettings, Document::kGraph};
// "policy", "inherits" and so on.
std::string_view name_of(Document document);
struct DocumentChange {
  Document document;
  ValueId value;
};
// The values that make up an image or another file.
struct AttachmentValues {
  ValueId description;  // JSON: its type, its size and a hash of its bytes.
  ValueId name;         // May be kNone.
  std::vector<ValueId> chunks;

  bool operator==(const AttachmentValues&) const = default;
};
using AttachmentPtr = std::shared_ptr<const AttachmentValues>;

struct AttachmentChange {
  AttachmentId id;
  AttachmentPtr attachment;
};

using Change =
    std::variant<FactChange, MessageChange, ClaimChange, DocumentChange, AttachmentChange>;

// Whether the change is one that a caller asked for. Claims and pins are only bookkeeping.
inline bool is_substantive(const Change& change) {
  const auto* document = std::get_if<DocumentChange>(&change);
  return !std::holds_alternative<ClaimChange>(change) &&
         (document == nullptr || document->document != Document::kPins);
}

enum class Origin : uint8_t {
  kCaller,
  kHousekeeping,  // The daemon only records that facts have expired or faded.
  kScheduler,     // The daemon makes a change of its own, as when a deadline passes.
};

// The two spacings of the commits that shortcuts point at, counted in first parents. A shortcut
// leads back at most that far, as in a skip list.
inline constexpr std::array<uint64_t, 2> kShortcutSpans = {32, 2048};

struct Commit {
  Serial serial{};
  CommitId id;

  // The id is a hash of the fields from here to `changes`. Parents and values are hashed as their
  // ids and digests, not as their addresses.
  std::vector<Serial> parents;
  Origin origin = Origin::kCaller;
  uint64_t turn = 0;
  Time time;
  Salt salt;
  ValueId author{};
  ValueId message{};
  ValueId metadata{};
  std::vector<Change> changes;  // They apply to the state of the first parent.

  // Set once retention has removed the commits before this one. The commit keeps its id, depth and
  // state, but its parents become the nearest remaining ancestors. The id then no longer matches
  // the content, so this hash is verified instead.
  std::optional<Digest> seal;

  // Set if the commit records something that took place before `time`, as an import does. kNever if
  // that time is unknown.
  std::optional<Time> happened_at;
  // The labels of the subjects that its write named. In a context that is about several people,
  // they tell whose the commit's values are.
  std::vector<LabelId> labels;

  // The remaining fields only speed up reads, and are derived from the first parent. `depth` counts
  // the commits before this one on its line of first parents.
  uint64_t depth = 0;
  uint64_t scheduled_before = 0;  // How many of those commits the daemon made.
  // For each of kShortcutSpans, the nearest of those commits whose depth is a multiple of it.
  std::array<Serial, 2> shortcuts{};
  bool follows_checkpoint = false;  // Whether the first parent's state is stored as a checkpoint.
  uint64_t replay_cost = 0;         // The number of commits and changes since the last checkpoint.

  // The time that a person means by "when": that of the event, if it is known.
  Time shown_time() const { return happened_at.value_or(kNever) == kNever ? time : *happened_at; }
  uint64_t writes_before() const { return depth - scheduled_before; }
  Serial first_parent() const { return parents.empty() ? Serial::kNone : parents[0]; }
};

// Sets the first parent, and the fields that are derived from it. Call it once `changes` is
// complete.
void link_to_parent(Commit& commit, const Commit* parent);

// Visits every value that the commit refers to, whether it or an earlier commit wrote the value.
void for_each_value(const Commit& commit, const std::function<void(ValueId)>& visit);

using DigestOf = std::function<Digest(ValueId)>;
CommitId compute_id(const Commit& commit, std::span<const CommitId> parents,
                    const DigestOf& digest_of);

Digest compute_seal(const Commit& commit, std::span<const CommitId> parents,
                    const DigestOf& digest_of);
// Whether the commit's content matches its seal if it has one, and otherwise its id.
bool is_intact(const Commit& commit, std::span<const CommitId> parents, const DigestOf& digest_of);

std::string encode(const Commit& commit);
Commit decode_commit(Serial serial, std::string_view row);

// Encode and decode a checkpoint, which is a list of changes to the empty state. `writer` is the
// commit whose state it holds.
std::string encode_changes(Serial writer, std::span<const Change> changes);
std::vector<Change> decode_changes(Serial writer, std::string_view bytes);

}  // namespace ctxvc
