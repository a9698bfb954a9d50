#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/repository/transfer/bundle/inventory.h"
#include "engine/repository/transfer/bundle/soundness.h"

namespace ctxvc::bundle {

// A bundle that has passed every check that needs no store. Its serials and value ids are the
// sender's, and its views point into the bytes that were parsed.
struct Bundle {
  struct Payload {
    std::string_view row;
    Digest digest;
    Uses uses;
    Value::Status status;

    bool is_whole() const { return status == Value::Status::kPresent; }
    bool is_gone() const { return status == Value::Status::kErased; }
  };
  struct Node {
    CommitId id;
    std::string_view row;  // Empty for a base, which the receiver must have.
    std::vector<Serial> parents;
    Origin origin = Origin::kCaller;
    uint64_t depth = 0;
    uint64_t turn = 0;
    bool is_sealed = false;
  };
  struct AttachedNote {
    Serial commit;
    Note note;
  };
  struct Entry {
    Mark mark;
    std::string_view row;
  };
  struct Forget {
    LedgerEntry entry;
    ValueId author;
    ValueId reason;
  };

  struct LinkRevocation {
    Time time;
    std::set<Digest> lists;
  };

  std::string name;
  ContextId id;
  Duration ttl{};
  uint64_t epoch = 0;
  bool is_inherited = false;
  std::map<Serial, ErasureId> erasure_ids;  // All that the sender knows of, sent or not.

  std::map<ValueId, Payload> values;
  std::map<Serial, Node> commits;
  std::map<Serial, AttachedNote> notes;
  std::map<Serial, Entry> journal;
  std::map<Serial, Forget> erasures;
  std::map<std::string, Ref> refs;
  std::map<std::string, LinkRevocation> link_removals;  // By the parent's name.

  // The contexts that its commits read from, by name and by id.
  std::set<std::string> linked;
  std::set<std::string> policies;  // The texts of those that no erasure has cut.
  std::set<ContextId> pinned;
};

// A pure function, in time and memory linear in the input. Throws kInvalid, and nothing else.
Bundle parse(std::string_view bytes);

// Follows a problem's description to make an error's message.
inline constexpr std::string_view kRefusedWhole = "nothing was changed, so get the bundle again";

}  // namespace ctxvc::bundle
