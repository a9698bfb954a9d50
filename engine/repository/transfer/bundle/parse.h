#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/repository/transfer/bundle/inventory.h"
#include "engine/repository/transfer/bundle/soundness.h"

namespace ctxvc::bundle {

// A parsed bundle, which has passed every check that needs no store. Its serials and value ids are
// the sender's, and its string views point into the bytes that were parsed.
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
    std::string_view row;  // Empty for a base: a commit that the receiver must already have.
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
    ItemHash hash;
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
  // Every erasure that the sender has, whether or not it was sent.
  std::map<Serial, ErasureId> erasure_ids;

  std::map<ValueId, Payload> values;
  std::map<Serial, Node> commits;
  std::map<Serial, AttachedNote> notes;
  std::map<Serial, Entry> journal;
  std::map<Serial, Forget> erasures;
  std::map<std::string, Ref> refs;
  std::vector<Label> labels;
  std::map<std::string, LinkRevocation> link_revocations;  // By the parent's name.

  // `linked` and `pinned` are the contexts that its commits inherit from, by name and by id.
  std::set<std::string> linked;
  // The texts of its policies, except for any that an erasure has cut.
  std::set<std::string> policies;
  std::set<ContextId> pinned;
};

// Parses and checks a bundle. It is a pure function, whose time and memory are linear in the input.
// Throws kInvalid, and nothing else.
Bundle parse(std::string_view bytes);

// The end of the error message for a refused bundle, after the description of the problem.
inline constexpr std::string_view kRefusedWhole = "nothing was changed, so get the bundle again";

}  // namespace ctxvc::bundle
