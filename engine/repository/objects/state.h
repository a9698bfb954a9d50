#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "engine/repository/objects/commit.h"
#include "engine/repository/objects/shared_map.h"

namespace ctxvc {

// The messages and facts at one commit, as references to values. Copying one is O(1).
class State {
 public:
  using Facts = SharedMap<std::string, FactPtr>;
  using Messages = SharedMap<MessageKey, Message>;
  using Attachments = SharedMap<AttachmentId, AttachmentPtr>;

  const Facts& facts() const { return facts_; }
  // Those of `facts` that have a `when`.
  const Facts& conditional_facts() const { return conditional_facts_; }
  const Facts& claims() const { return claims_; }
  const Messages& messages() const { return messages_; }
  const Messages& system_messages() const { return system_messages_; }
  const Attachments& attachments() const { return attachments_; }
  ValueId document(Document document) const { return documents_.at(raw(document)); }
  // Null if there is none. The fact may be of any standing.
  const Fact* fact(std::string_view key) const;
  size_t size() const {
    return facts_.size() + claims_.size() + messages_.size() + attachments_.size();
  }
  // Greater than every message position that this line of history has used.
  uint64_t next_position() const { return next_position_; }

  void apply(const Change& change);

  // The keys, in order, of the facts that are recorded as live but have expired or faded by
  // `moment`. Costs in proportion to the number of those keys.
  std::vector<std::string> lapsed_by(Moment moment) const;
  // The keys of the facts whose `doubted_from` time is after `first`, and no later than `last`.
  std::vector<std::string> doubted_between(Time first, Time last) const;
  // The earliest time at which `lapsed_by` returns any key at this turn, or kNever.
  Time next_lapse(uint64_t turn) const;

  // Looks for these messages from the newest back, and returns those that it finds.
  std::vector<Messages::Entry> find_messages(std::vector<MessageId> ids) const;

  std::string encode(Serial commit) const;
  static State decode(Serial commit, std::string_view checkpoint);

 private:
  void set(const FactChange& change);
  void set(const MessageChange& change);
  void set(const ClaimChange& change);
  void set(const DocumentChange& change);
  void set(const AttachmentChange& change);

  Facts facts_;
  Facts claims_;
  Messages messages_;
  Attachments attachments_;
  std::array<ValueId, kDocuments.size()> documents_{};
  uint64_t next_position_ = 0;

  // Indexes over the above.
  Messages system_messages_;
  Facts conditional_facts_;
  SharedMap<std::pair<Time, std::string>, std::monostate> expiries_;
  SharedMap<std::pair<Time, std::string>, std::monostate> doubts_;
  SharedMap<std::pair<uint64_t, std::string>, std::monostate> fadings_;
};

// The changes that turn one state into the other, removals of messages first.
std::vector<Change> changes_between(const State& from, const State& to);

}  // namespace ctxvc
