#include "bench/harness/agent.h"

#include "bench/harness/check.h"

namespace ctxvc::bench {

capnp::Request<wire::CommitRequest, wire::Outcome<wire::Committed>> commit_request(
    wire::Store::Client& store, const Turn& turn) {
  auto request = store.commitRequest();
  request.setContext(wire::text(turn.thread->name));
  request.initAppend(1).set(0, wire::text(turn.message()));
  return request;
}

capnp::Request<wire::ImportRequest, wire::Outcome<wire::Imported>> import_request(
    wire::Store::Client& store, const Thread& thread, size_t position, size_t count) {
  auto request = store.importMessagesRequest();
  request.setContext(wire::text(thread.name));
  request.setPosition(position);
  auto messages = request.initMessages(count);
  for (size_t i = 0; i < count; ++i) messages.set(i, wire::text(thread.messages[position + i]));
  return request;
}

kj::Promise<void> commit_each(wire::Store::Client& store, std::span<const Turn> turns) {
  if (turns.empty()) return kj::READY_NOW;
  return commit_request(store, turns.front()).send().then([&store, turns](auto&& response) {
    check(response.isOk(), "every commit succeeds");
    return commit_each(store, turns.subspan(1));
  });
}

void Agent::Held::extend(wire::Snapshot::Reader state) {
  commit = wire::view(state.getCommit());
  epoch = state.getEpoch();
  for (auto message : state.getMessages()) messages.push_back(wire::copy(message));
}

void Agent::import(const Thread& thread, size_t count) {
  constexpr size_t kRunMessages = 500;
  for (size_t position = 0; position < count; position += kRunMessages) {
    const size_t run = std::min(kRunMessages, count - position);
    const auto reply = client_.send(import_request(client_.store(), thread, position, run));
    check(reply.result().getAdded() == run, "an import adds every message");
  }
}

Micros Agent::turn(const Turn& turn) {
  Held& held = held_[turn.thread->name];
  if (held.commit.empty() && turn.position > 0) {
    for (const auto& page : show(*turn.thread, "")) held.extend(page.result());
  }

  const Stopwatch watch;
  auto request = commit_request(client_.store(), turn);
  request.setRead(true);
  if (!held.commit.empty()) request.setSince(wire::text(held.commit));
  request.setEpoch(held.epoch);
  held.extend(client_.send(kj::mv(request)).result().getState());
  const Micros time = watch.elapsed();

  check(held.messages.size() == turn.position + 1 && held.messages.back() == turn.message(),
        "a turn answers with the new message and no other");
  return time;
}

Micros Agent::read(const Thread& thread, size_t count, const std::string& rev) {
  const Stopwatch watch;
  const auto pages = show(thread, rev);
  std::vector<std::string_view> messages;
  messages.reserve(count);
  for (const auto& page : pages) {
    for (auto message : page.result().getMessages()) messages.push_back(wire::view(message));
  }
  const Micros time = watch.elapsed();

  check(std::ranges::equal(messages, thread.first(count)), "ctxvc gives back what was stored");
  return time;
}

std::vector<std::string> Agent::commits(const Thread& thread) {
  const auto pages = client_.all_pages([&](wire::Store::Client& store) {
    auto request = store.logRequest();
    request.setContext(wire::text(thread.name));
    return request;
  });
  std::vector<std::string> ids;
  for (const auto& page : pages) {
    for (auto commit : page.result().getCommits()) ids.push_back(wire::copy(commit.getCommit()));
  }
  std::reverse(ids.begin(), ids.end());
  return ids;
}

std::vector<Reply<wire::Snapshot>> Agent::show(const Thread& thread, const std::string& rev) {
  return client_.all_pages([&](wire::Store::Client& store) {
    auto request = store.showRequest();
    request.setContext(wire::text(thread.name));
    request.setRev(wire::text(rev));
    return request;
  });
}

}  // namespace ctxvc::bench
