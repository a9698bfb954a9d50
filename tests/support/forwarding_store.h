#pragma once

#include "storage/store.h"

namespace ctxvc::testing {

// Passes every call on to a real store. A test overrides the ones that it watches or spoils.
class ForwardingStore : public storage::Store {
 public:
  explicit ForwardingStore(Store& real) : real_(real) {}

  std::optional<std::string> get(std::string_view key) override { return real_.get(key); }
  void get_many(std::span<const std::string> keys, const Visitor& visit) override {
    real_.get_many(keys, visit);
  }
  void scan(const storage::Range& range, const Visitor& visit) override {
    real_.scan(range, visit);
  }
  void scan_names(std::string_view first, const Visitor& visit) override {
    real_.scan_names(first, visit);
  }
  size_t count_names() override { return real_.count_names(); }
  bool write(const storage::Batch& batch) override { return real_.write(batch); }
  void sync() override { real_.sync(); }
  bool is_synced() override { return real_.is_synced(); }
  bool is_synced_for(std::string_view owner) override { return real_.is_synced_for(owner); }
  void purge(std::span<const storage::Range> ranges) override { real_.purge(ranges); }
  uint64_t disk_bytes() override { return real_.disk_bytes(); }
  uint64_t disk_bytes(const storage::Range& range) override { return real_.disk_bytes(range); }
  std::optional<std::string> write_obstacle() override { return real_.write_obstacle(); }
  std::unique_ptr<Reader> snapshot() override { return real_.snapshot(); }

 private:
  Store& real_;
};

}  // namespace ctxvc::testing
