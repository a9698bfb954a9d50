#pragma once

#include <thread>

#include "engine/repository/erasure/forget.h"
#include "engine/repository/format/header.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/verification/verify.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/faults/faulty_disk.h"
#include "tests/faults/flips.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {

// An engine on a FaultyDisk.
class OnFaultyDisk : public ::testing::Test {
 protected:
  OnFaultyDisk() { open(); }

  void close() {
    database_.reset();
    store_.reset();
  }

  void open() {
    close();
    disk_ = std::make_unique<FaultyDisk>(path_);
    store_ = storage::open_rocks_store({.folder = path_, .env = disk_->env()});
    database_ = std::make_unique<Database>(*store_, clock_, random_, Database::Options{});
  }

  std::string random_text(size_t size) { return to_hex(noise(dice_, size / 2)); }

  Committed say(std::string_view context, const std::string& text,
                const WriteOptions& options = {}) {
    const std::string message = user_message(text);
    return committed(database_->commit({context, options, {message}}));
  }

  void set(std::string_view context, std::string_view key, const std::string& text) {
    const std::string value = '"' + text + '"';
    committed(database_->commit({.context = context, .set = {{.key = key, .value = value}}}));
  }

  // Every stored value that a read would show.
  std::string readable(std::string_view context, std::string_view branch = "main") {
    const Transaction transaction = database_->engine().repository.open(context);
    const State state =
        transaction->version(transaction->branch(branch, transaction.now()).head)->state;
    std::string all;
    for (const auto& [key, message] : state.messages())
      all += transaction->values().text(message.value);
    for (const auto& [key, fact] : state.facts()) all += transaction->values().text(fact->value);
    return all;
  }

  void expect_clean() {
    for (const auto& damage : database_->verify("").damage) ADD_FAILURE() << damage.problem;
  }

  bool writes_resume() {
    for (int tries = 0; tries < 6000 && store_->write_obstacle(); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return !store_->write_obstacle();
  }

  std::mt19937_64 dice_{1};
  ManualClock clock_;
  SeededRandom random_{1};
  ScratchFolder folder_;
  const std::string path_ = folder_ / "store";
  std::unique_ptr<FaultyDisk> disk_;
  std::unique_ptr<storage::Store> store_;
  std::unique_ptr<Database> database_;
};

}  // namespace ctxvc::testing
