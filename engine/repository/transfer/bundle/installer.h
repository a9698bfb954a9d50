#pragma once

#include <map>
#include <unordered_map>

#include "engine/repository/transfer/bundle/plan.h"

namespace ctxvc::bundle {

// Writes the rows that a plan adds, renumbered with this store's serials. It saves in bounded
// batches, so that other contexts' writes don't wait long. The rows are unreachable until the
// caller moves a branch to them. If the daemon stops before that, a newly created context is
// dropped.
class Installer {
 public:
  // The bundle's erasures must have been replayed, unless the context is new.
  Installer(const Bundle& bundle, const Plan& plan, Transaction& transaction);

  // Writes the rows, and leaves the last batch unsaved.
  void run();
  // Saves the current batch. A new context is still dropped if the daemon stops before the caller's
  // own save.
  void save();

  Serial local_commit(Serial serial) const;
  // The local serial of a ref that the plan creates.
  Serial local_serial(Serial serial) const { return serials_.at(serial); }

 private:
  // A commit's version, kept in memory until all the new commits that build on it are written.
  struct Parent {
    Version version;
    size_t children = 0;
    bool has_checkpoint = false;
  };

  bool lacks_words(const Bundle::Forget& forget) const;
  void number();
  void index_erasures();
  ValueId local_value(ValueId id) const;
  void put_value(ValueId id);
  void put_commit(Serial serial);
  Parent& parent_at(Serial serial);
  void put_note(Serial serial);
  void put_entry(Serial serial);
  void put(std::string key, std::string row);
  void put_erasures();
  void save_if_large();

  const Bundle& bundle_;
  const Plan& plan_;
  Transaction& transaction_;
  Context& context_;
  const bool is_new_;

  std::set<ValueId> values_;          // The values to add.
  std::map<Serial, Serial> serials_;  // Maps the bundle's serials to local ones.
  std::map<ErasureId, Erasure> erasures_;
  std::set<ErasureId> changed_erasures_;
  std::multimap<Digest, const LedgerEntry*> listings_;
  std::unordered_map<Serial, Parent> parents_;
  uint64_t checkpoint_allowance_ = 0;
  size_t unsaved_bytes_ = 0;
};

}  // namespace ctxvc::bundle
