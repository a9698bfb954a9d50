#pragma once

#include <map>
#include <unordered_map>

#include "engine/repository/transfer/bundle/plan.h"

namespace ctxvc::bundle {

// Writes what a plan adds, under serials of this store. It saves in bounded batches, so that other
// contexts' writes don't wait long. No branch reaches the rows until the caller moves one, and a
// context that is new is dropped if the daemon stops before that.
class Installer {
 public:
  // The bundle's erasures must have been replayed, unless the context is new.
  Installer(const Bundle& bundle, const Plan& plan, Transaction& transaction);

  // Leaves the last batch unsaved.
  void run();
  // Saves that too. A new context is still dropped if the daemon stops before the caller's save.
  void save();

  Serial local_commit(Serial serial) const;
  // For a ref that the plan creates.
  Serial local_serial(Serial serial) const { return serials_.at(serial); }

 private:
  // A new commit, for as long as another is still to be built on it.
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

  std::set<ValueId> values_;          // Those to add.
  std::map<Serial, Serial> serials_;  // From the bundle's to new ones.
  std::map<ErasureId, Erasure> erasures_;
  std::set<ErasureId> changed_erasures_;
  std::multimap<Digest, const LedgerEntry*> listings_;
  std::unordered_map<Serial, Parent> parents_;
  uint64_t checkpoint_allowance_ = 0;
  size_t unsaved_bytes_ = 0;
};

}  // namespace ctxvc::bundle
