#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/prompt/search/embedding.h"
#include "engine/prompt/search/segment.h"

namespace ctxvc::search {

// Which entries of an index a state holds, and in what order.
struct Placement {
  static constexpr uint32_t kAbsent = UINT32_MAX;

  struct Totals {
    int64_t passages = 0;
    int64_t words = 0;
  };

  // For each entry: a message's index in its state, 0 for a fact, or `kAbsent`.
  std::vector<uint32_t> places;
  std::vector<std::vector<uint32_t>> messages;  // For each member, its entries in that order.
  Totals of_messages;
  Totals of_facts;
};

// The segments of some contexts, joined in memory so that a query looks each term up only a few
// times. It numbers its members, entries and passages from 0, and only ever adds to them. Not
// thread-safe.
class Index {
 public:
  struct Member {
    // It is gone once this has passed. A member that was removed has the time 0.
    Time expires_at;
    uint64_t turn = 0;
    ValueId policy{};
    ValueId links{};
    uint32_t siblings = 0;  // Members with equal links have the same number.
    uint32_t entry_count = 0;
    bool has_gone = false;

    ContextId id;
    std::string name;
    SaveVersion version;
    Serial last{};
    Serial head{};
    std::unordered_map<std::string, uint32_t> facts;  // Those of `main`, as entries.
    ModelId model{};                                  // Of its embeddings.
    std::vector<uint32_t> unembedded;  // The entries whose embeddings may be yet to come.
  };

  // Adds the context, or what is new in it. Returns whether stored segments had all of that. If
  // this throws, it can be called again.
  bool catch_up(Context& context, Analyser& analyser);
  void remove(const ContextId& id);
  // Call it after a round of `catch_up`. It joins small postings, which queries are quicker for.
  void settle();

  // Takes out the terms, keys and embeddings of the members that have been removed, which may have
  // been forgotten.
  void scrub();
  bool has_unscrubbed() const { return !unscrubbed_.empty(); }

  // Null if the context is not a member.
  const Member* find(const ContextId& id) const;
  const std::vector<Member>& members() const { return members_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const Sender& sender_of(const Entry& entry) const { return senders_[entry.sender]; }
  const std::vector<Sender>& senders() const { return senders_; }
  const FactLife& life_of(const Entry& fact) const { return facts_[fact.key.position]; }
  // Empty for a message.
  std::string_view key_of(const Entry& entry) const {
    return entry.is_fact ? std::string_view(life_of(entry).key) : "";
  }
  Languages languages() const { return languages_; }
  bool has_links() const { return !sibling_groups_.empty(); }
  bool has_hidden() const { return has_hidden_; }

  uint32_t passage_count() const { return entry_of_passage_.size(); }
  uint32_t entry_of(uint32_t passage) const { return entry_of_passage_[passage]; }
  uint32_t length_of(uint32_t passage) const { return lengths_[passage]; }
  // The end of the entry's passages.
  uint32_t passages_end(uint32_t entry) const {
    return entry + 1 < entries_.size() ? entries_[entry + 1].first_passage : passage_count();
  }
  Placement::Totals totals() const { return {passage_count(), words_}; }

  // About how many passages hold the term.
  size_t frequency_of(Term term) const;
  // Calls `visit(passage, count)` for each passage that holds the term, in order.
  template <typename Visit>
  void for_each_holder(Term term, Visit visit) const {
    uint32_t first = 0;
    for (const Postings& part : postings_) {
      part.for_each_in(part.list_of(term),
                       [&](uint32_t passage, uint32_t count) { visit(first + passage, count); });
      first += part.passage_count();
    }
  }

  // For each embedding that the same model has made of a passage. Not in the passages' order.
  std::vector<EmbeddingTable::Similarity> similarities_to(const Meaning& meaning) const;

  // What the members have on `main`.
  const Placement& main() const { return main_; }
  // The same for another state of one member. It costs in proportion to the entries.
  Placement placement_of(const Member& member, const State& state) const;

  // Whether so much of it is of removed members that it should be made anew.
  bool is_mostly_removed() const { return 2 * removed_entries_ > entries_.size(); }
  size_t memory_bytes() const;

 private:
  void add(uint32_t member, Segment segment);
  void add_embeddings(Context& context, Member& member, Serial first_unfinished);
  void edit_messages(uint32_t member, std::vector<uint32_t> added, std::vector<MessageKey> removed);
  // Also keeps the totals.
  void set_place(Placement& placement, uint32_t entry, uint32_t place) const;

  std::vector<Member> members_;
  std::map<ContextId, uint32_t> member_numbers_;
  std::map<std::string, uint32_t, std::less<>> sibling_groups_;
  std::vector<Entry> entries_;
  std::vector<Sender> senders_;
  std::map<Sender, uint32_t> sender_numbers_;
  std::vector<FactLife> facts_;
  std::vector<uint32_t> entry_of_passage_;
  std::vector<uint8_t> lengths_;
  std::vector<Postings> postings_;
  size_t settled_ = 0;  // How many of those `settle` has seen.
  std::map<ModelId, EmbeddingTable> embeddings_;
  Placement main_;
  Languages languages_;
  bool has_hidden_ = false;
  int64_t words_ = 0;
  size_t removed_entries_ = 0;
  std::set<uint32_t> unscrubbed_;  // Members.
  size_t heap_bytes_ = 0;          // Of members, facts and postings.
};

}  // namespace ctxvc::search
