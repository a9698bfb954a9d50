#pragma once

#include <string>
#include <vector>

#include "base/time.h"
#include "engine/history/ids.h"

// The rows of a context that change: its header and its refs.
namespace ctxvc {

inline constexpr std::string_view kMainBranch = "main";

// A lifetime that starts again with each write.
struct Lease {
  Duration ttl{};  // Zero: for ever.
  Time renewed_at;

  Time expires_at() const { return ttl == Duration::zero() ? kNever : renewed_at + ttl; }
};

struct Header {
  std::string name;
  Serial last_serial{};
  Lease lease;
  Time due = kNever;  // The scheduler has nothing to do here before then.

  Time upkeep = kNever;  // When the policy's jobs should next look at `main`.

  uint64_t epoch = 0;       // Rises whenever a value is hidden, restored or erased.
  Serial epoch_began_at{};  // `last_serial` when it last rose.
  Salt request_salt;        // For fingerprints of requests. New with each epoch.

  bool is_inherited = false;            // Other contexts' commits may refer to any of its own.
  bool is_graph_thread = false;         // One of its commits is a LangGraph checkpoint.
  uint64_t imported = 0;                // How many positions of a transcript it has.
  bool import_has_added = false;        // Rather than only found the messages here.
  std::vector<ValueId> shared_values;   // Authors and sources, which are stored once.
  std::vector<Serial> hidden_erasures;  // Those in their grace period, oldest first.

  // Only a shared store counts these, so that a daemon can tell what another has done.
  // stamp.h says what else is packed into them.
  uint64_t saves = 0;
  uint64_t rewrites = 0;  // The saves that altered or removed rows other than refs.

  // Whether every commit and value that was read under `earlier` still reads the same.
  bool only_grew_since(const Header& earlier) const;

  std::string encode() const;
  static Header decode(std::string_view row);
};

enum class RefKind : uint8_t { kBranch, kTag };

struct Ref {
  Serial serial{};  // Its own, so a new ref with an old name is told apart.
  std::string name;
  RefKind kind = RefKind::kBranch;
  Serial head{};
  Lease lease;
  Time due = kNever;  // When its head next needs the scheduler.

  std::string encode() const;
  static Ref decode(Serial serial, std::string_view row);
};

}  // namespace ctxvc
