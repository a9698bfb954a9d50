#pragma once

#include <bitset>
#include <condition_variable>
#include <list>

#include "base/mutex.h"
#include "storage/store.h"

namespace ctxvc::storage {

// Makes checking a batch's conditions and writing it atomic, while batches with no key in common go
// on at the same time, so that RocksDB can group their commits. Keys are hashed to a fixed number
// of stripes. Locks that overlap are granted in order of arrival. Thread-safe.
class KeyLocks {
  using Stripes = std::bitset<1024>;

 public:
  class Lock {
   public:
    // Locks every key that the batch reads or writes.
    Lock(KeyLocks& locks, const Batch& batch) : Lock(locks, stripes_of(batch)) {}
    // Locks all keys.
    explicit Lock(KeyLocks& locks) : Lock(locks, Stripes().set()) {}
    ~Lock();
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

   private:
    Lock(KeyLocks& locks, const Stripes& stripes);

    KeyLocks& locks_;
    std::list<Stripes>::iterator place_;
  };

 private:
  static Stripes stripes_of(const Batch& batch);

  Mutex mutex_;
  std::condition_variable released_;
  std::list<Stripes> queue_ GUARDED_BY(mutex_);  // Those that are held or wanted, oldest first.
};

}  // namespace ctxvc::storage
