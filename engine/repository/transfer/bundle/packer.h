#pragma once

#include <memory>
#include <set>
#include <unordered_set>

#include "engine/repository/transfer/bundle/format.h"
#include "engine/repository/transfer/bundle/inventory.h"

namespace ctxvc::bundle {

// Writes one bundle, a page at a time, from a view of the context. Between pages it holds no lock
// and no value's bytes. Hidden values are sent as they will be once they are erased. Not
// thread-safe.
class Packer {
 public:
  // The bundle leaves out what the `receiver` already has. Throws kNotFound if there is no such
  // context, and kInvalid if the receiver's context is not a copy of this one.
  Packer(Repository& repository, std::string_view context, const Inventory& receiver,
         bool erasures_only);

  bool done() const { return done_; }
  // Throws kUnavailable if it has lost a race with a forget, a gc or a drop.
  std::string next_page();

 private:
  struct Item {
    Record kind;
    Serial serial;
    uint64_t detail = 0;  // A note's commit, an entry's hash, or an erasure's index.
  };

  void choose(const Inventory& receiver, bool erasures_only);
  void want_old_forms(const Inventory& receiver);
  void write_head();
  void write_link_revocations();
  void write(const Item& item);
  JournalEntry journal_entry(Serial serial);
  bool explains_a_value(const LedgerEntry& entry) const;
  void want(ValueId id);
  void write_value(ValueId id);
  std::string row(const std::string& key) const;
  void fill_page();
  [[noreturn]] void lost_race() const;

  Repository& repository_;
  std::unique_ptr<Context> context_;
  bool is_inherited_ = false;
  std::vector<Erasure> erasures_;
  std::vector<LedgerEntry> ledger_;  // `ledger_` and `is_known_` are parallel to `erasures_`.
  std::vector<bool> is_known_;
  std::map<ValueId, Cuts> cuts_made_;
  std::set<Digest> hidden_whole_;
  std::map<Digest, Cuts> hidden_cuts_;

  std::map<Serial, const Ref*> refs_;
  std::vector<Item> items_;
  size_t next_item_ = 0;
  // A record waits here until the values that it uses, in `wanted_`, have been written.
  std::optional<std::pair<Record, std::string>> waiting_;
  std::vector<ValueId> wanted_;
  std::unordered_set<ValueId> sent_;
  std::set<Digest> sent_cut_;  // The digests of the sent values that are erased or redacted.

  RecordWriter out_;
  size_t bytes_ = 0;
  bool done_ = false;
};

}  // namespace ctxvc::bundle
