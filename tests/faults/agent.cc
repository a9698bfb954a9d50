#include "tests/faults/agent.h"

#include <fmt/ranges.h>

#include <map>
#include <optional>
#include <random>
#include <set>
#include <thread>

#include "rpc/client/client.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using Store = wire::Store::Client;
using Strings = std::vector<std::string>;

constexpr const char* kShared = "shared";

void require(bool holds, std::string_view problem) {
  if (!holds) fail(ErrorCode::kFailed, "{}", problem);
}

std::string message(std::string_view text) {
  return fmt::format(R"({{"role":"user","content":"{}"}})", text);
}

class Agent {
 public:
  Agent(World& world, int number, uint64_t seed)
      : world_(world), own_(fmt::format("agent-{}", number)), dice_(seed) {}

  void run() {
    append_to_main();
    while (!world_.faults_are_over && !world_.has_failed) {
      take_step();
      ++world_.steps;
    }
    check_everything();
    const std::lock_guard lock(world_.mutex);
    world_.counts += counts_;
  }

 private:
  struct Append {
    std::string context;
    std::string branch;
    std::string id;  // The request's, and the message's text.
    std::string expect;
  };

  void take_step() {
    const uint64_t roll = dice_() % 100;
    if (roll < 25) return append_to_main();
    if (roll < 55) return count_up();
    if (roll < 72) return try_on_a_branch(/*merges=*/roll < 68);
    if (roll < 80) return repeat_an_old_write();
    if (roll < 87) return check_own();
    if (roll < 95) return forget_a_secret(/*at_once=*/roll < 91);
    if (roll < 97) return drop_a_secret();
    send([](Store& store) { return store.gcRequest(); });
    ++counts_.collections;
  }

  // Repeats the call until it is answered. `was_repeated_` then says if it may have run before.
  template <typename Make>
  auto send(const Make& make)
      -> decltype(std::declval<Client>().send(make(std::declval<Store&>()))) {
    was_repeated_ = false;
    for (const auto deadline = std::chrono::steady_clock::now() + 1min;;) {
      try {
        return client_.send(make(client_.store()));
      } catch (const Error& error) {
        const bool is_open = error.code() == ErrorCode::kOutcomeUnknown;
        if (!is_open && error.code() != ErrorCode::kUnavailable) throw;
        if (world_.has_failed || std::chrono::steady_clock::now() > deadline) throw;
        was_repeated_ |= is_open;
        counts_.calls_left_open += is_open ? 1 : 0;
        std::this_thread::sleep_for(3ms);
      }
    }
  }

  template <typename Make>
  bool finds(Make make) {
    try {
      send(make);
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
      return false;
    }
  }

  template <typename Make>
  void remove(Make make) {
    require(finds(make) || was_repeated_, "what was to be removed was lost before");
  }

  std::string new_id() { return fmt::format("{}-{}", own_, ++ids_); }

  Reply<wire::Committed> append(const Append& write) {
    return send([&](Store& store) {
      auto request = store.commitRequest();
      request.setContext(write.context);
      request.initAppend(1).set(0, message(write.id));
      request.getOptions().setBranch(write.branch);
      request.getOptions().setRequestId(write.id);
      request.getOptions().setExpect(write.expect);
      return request;
    });
  }

  std::string acknowledged(const Reply<wire::Committed>& reply) {
    ++counts_.commits;
    counts_.retries_found_done += reply.result().getReplayed() ? 1 : 0;
    return wire::copy(reply.result().getCommit());
  }

  // The messages of `main`, and its commit.
  std::pair<Strings, std::string> read(const std::string& context) {
    std::pair<Strings, std::string> state{{}, "none"};
    try {
      const auto reply = send([&](Store& store) {
        auto request = store.showRequest();
        request.setContext(context);
        return request;
      });
      for (const auto each : reply.result().getMessages()) state.first.push_back(wire::copy(each));
      state.second = wire::copy(reply.result().getCommit());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound) throw;
    }
    ++counts_.reads;
    return state;
  }

  void append_to_main() {
    const std::string id = new_id();
    old_writes_.emplace_back(id, acknowledged(append({own_, "", id})));
    messages_.push_back(message(id));
  }

  void repeat_an_old_write() {
    const auto& [id, commit] = old_writes_[dice_() % old_writes_.size()];
    const auto reply = append({own_, "", id});
    require(reply.result().getReplayed() && wire::view(reply.result().getCommit()) == commit,
            "an acknowledged write was lost, or was applied again");
  }

  void learn_count(uint64_t count) {
    for (uint64_t known = world_.known_count; known < count;) {
      world_.known_count.compare_exchange_weak(known, count);
    }
  }

  std::string read_shared() {
    const uint64_t least = world_.known_count;
    auto [messages, head] = read(kShared);
    require(messages.size() >= std::max<uint64_t>(least, shared_.size()) &&
                std::equal(shared_.begin(), shared_.end(), messages.begin()),
            "a write that had been acknowledged or read was lost");
    require(std::set(messages.begin(), messages.end()).size() == messages.size(),
            "a write was applied twice");
    for (const std::string& each : messages) {
      require(!refused_.contains(each), "a write that lost its `expect` was applied");
    }
    shared_ = std::move(messages);
    learn_count(shared_.size());
    return head;
  }

  void count_up() {
    const std::string head = read_shared();
    const std::string id = new_id();
    const auto reply = append({kShared, "", id, head});
    if (reply.conflicted()) {
      ++counts_.lost_expects;
      refused_.insert(message(id));
      require(read_shared() != head, "an `expect` of the head was refused");
      return;
    }
    acknowledged(reply);
    shared_.push_back(message(id));
    learn_count(shared_.size());
  }

  void try_on_a_branch(bool merges) {
    const std::string branch = new_id();
    const auto ref_request = [&](bool deletes) {
      return [&, deletes](Store& store) {
        auto request = store.branchRequest();
        request.setContext(own_);
        request.setName(branch);
        request.setDelete(deletes);
        return request;
      };
    };
    require(!send(ref_request(false)).conflicted() || was_repeated_, "a new branch existed");
    const std::string id = new_id();
    acknowledged(append({own_, branch, id}));
    if (dice_() % 2 == 0) append_to_main();
    if (merges) {
      acknowledged(send([&, request_id = new_id()](Store& store) {
        auto request = store.mergeRequest();
        request.setContext(own_);
        request.setRev(branch);
        request.getOptions().setRequestId(request_id);
        return request;
      }));
      messages_.push_back(message(id));
      ++counts_.merges;
    }
    remove(ref_request(true));
  }

  // Returns the secret, and the commit that has it.
  std::pair<std::string, std::string> tell_secret(const std::string& context,
                                                  const std::string& key) {
    const std::string secret = fmt::format("{:016x}{:016x}", dice_(), dice_());
    return {secret, acknowledged(send([&](Store& store) {
              auto request = store.setRequest();
              request.setContext(context);
              request.getFact().setKey(key);
              request.getFact().setValue(fmt::format("\"{}\"", secret));
              request.getOptions().setRequestId(key);
              return request;
            }))};
  }

  void note_erased(const std::string& secret) {
    const std::lock_guard lock(world_.mutex);
    world_.erased.push_back(secret);
  }

  void forget_a_secret(bool at_once) {
    const std::string key = new_id();
    const auto [secret, commit] = tell_secret(own_, key);
    remove([&](Store& store) {
      auto request = store.forgetRequest();
      request.setContext(own_);
      request.setKey(key);
      request.setNow(at_once);
      return request;
    });
    forgotten_.emplace(key, commit);
    if (at_once) note_erased(secret);
    ++counts_.erasures;
  }

  void drop_a_secret() {
    const std::string context = new_id();
    const std::string secret = tell_secret(context, "secret").first;
    const auto drop = [&](Store& store) {
      auto request = store.dropRequest();
      request.setContext(context);
      return request;
    };
    // A retry that finds nothing leaves the purge to the scheduler.
    if (finds(drop)) {
      note_erased(secret);
    } else {
      require(was_repeated_, "a context was lost");
    }
    dropped_.push_back(context);
    ++counts_.drops;
  }

  void check_own() {
    const Strings stored = read(own_).first;
    if (stored == messages_) return;
    fail(ErrorCode::kFailed, "a write was lost or applied twice: {} has {}, not {}", own_, stored,
         messages_);
  }

  void check_everything() {
    check_own();
    read_shared();
    for (const std::string& context : dropped_) {
      require(read(context).second == "none", "a dropped context is back");
    }
    for (const auto& secret : forgotten_) {
      const auto get = [&](Store& store) {
        auto request = store.getRequest();
        request.setContext(own_);
        request.setKey(secret.first);
        request.setRev(secret.second);
        return request;
      };
      require(!finds(get), "a forgotten fact is back");
    }
    const auto reply = send([](Store& store) { return store.verifyRequest(); });
    for (const auto damage : reply.result().getDamage()) {
      fail(ErrorCode::kFailed, "verify says: {}", wire::view(damage.getProblem()));
    }
  }

  World& world_;
  const std::string own_;
  std::mt19937_64 dice_;
  kj::AsyncIoContext io_ = kj::setupAsyncIo();
  Client client_{io_, world_.address};
  uint64_t ids_ = 0;
  bool was_repeated_ = false;
  Counts counts_;

  // The model.
  Strings messages_;
  Strings shared_;  // What the shared context is known to start with.
  std::set<std::string> refused_;
  std::vector<std::pair<std::string, std::string>> old_writes_;  // Request id and commit.
  std::map<std::string, std::string> forgotten_;                 // Key and commit.
  Strings dropped_;
};

}  // namespace

void World::report(const std::string& problem) {
  const std::lock_guard lock(mutex);
  if (!has_failed.exchange(true)) failure = problem;
}

void run_agent(World& world, int number, uint64_t seed) {
  try {
    Agent(world, number, seed).run();
  } catch (const std::exception& error) {
    world.report(error.what());
  }
}

}  // namespace ctxvc::testing
