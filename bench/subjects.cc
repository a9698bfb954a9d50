// Forgetting people in a store of a million messages.

#include <atomic>
#include <thread>

#include "base/json_view.h"
#include "base/json_writer.h"
#include "base/time.h"
#include "bench/harness/agent.h"
#include "bench/harness/daemon.h"
#include "bench/scenarios.h"
#include "tests/support/postgres.h"

namespace ctxvc::bench {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMessagesPerContext = 20;
constexpr size_t kContextsPerTenant = 50;
constexpr size_t kContextsOfPerson = 100;

std::string tenant_of(size_t context) { return fmt::format("t{}", context / kContextsPerTenant); }

// Each context is about one person. The two who are called `busy` have many, all over the store,
// and an address that some others quote.
void fill_company(Bench& bench, Client& client, size_t contexts) {
  const size_t step = std::max<size_t>(contexts / kContextsOfPerson, 4);
  for (size_t i = 0; i < contexts; ++i) {
    Thread thread = bench.corpus.thread(fmt::format("{}/{}", tenant_of(i), i), kMessagesPerContext,
                                        i * kMessagesPerContext);
    if (i % (5 * step) == 3)
      thread.messages.back() =
          R"({"role":"user","content":"Ask busy-1@example.com or busy-2@example.com."})";
    auto request = import_request(client.store(), thread, 0, kMessagesPerContext);
    const bool is_busy = i % step == 1 || i % step == 2;
    request.getAbout().setSubject(wire::text(is_busy ? fmt::format("busy-{}@example.com", i % step)
                                                     : fmt::format("person-{}", i)));
    client.send(kj::mv(request)).result();
  }
  client.send(client.store().gcRequest()).result();
}

// Returns the certificate.
std::string forget_person(Client& client, const std::string& subject, Duration grace,
                          const std::string& prefix = "") {
  auto request = client.store().forgetRequest();
  request.setSubject(wire::text(subject));
  request.setPrefix(wire::text(prefix));
  grace == Duration::zero() ? request.setNow(true) : request.getAfter().setValue(grace.count());
  std::string certificate = wire::copy(client.send(kj::mv(request)).result().getCertificate());
  check(json::View(certificate)["status"].text() ==
                (grace == Duration::zero() ? "erased" : "hidden") &&
            json::View(certificate)["removed"]["contexts"].number() > 0,
        "the person is forgotten");
  return certificate;
}

size_t pending_requests(Client& client) {
  auto request = client.store().listCertificatesRequest();
  request.setPending(true);
  return client.send(kj::mv(request)).result().getCertificates().size();
}

size_t count_contexts_of(Client& client, const std::string& subject) {
  auto request = client.store().lsRequest();
  request.setSubject(wire::text(subject));
  return client.send(kj::mv(request)).result().getContexts().size();
}

std::string status_of(Client& client, const std::string& certificate) {
  auto request = client.store().listCertificatesRequest();
  request.setId(wire::text(certificate));
  return json::View(
             wire::view(client.send(kj::mv(request)).result().getCertificates()[0]))["status"]
      .text();
}

void measure_subjects(Bench& bench, Daemon& daemon, const std::string& key) {
  Client& client = daemon.client();
  const size_t contexts = bench.quick ? 400 : 50'000;
  fill_company(bench, client, contexts);
  Agent agent(client);
  const std::vector<Thread> threads = bench.corpus.threads("other", 200, 1000);
  size_t turns = 0;
  const auto turn = [&] {
    const size_t number = turns++;
    return agent.turn({&threads[number % threads.size()], number / threads.size()});
  };
  for (size_t i = 0; i < threads.size(); ++i) turn();
  Samples idle;
  for (size_t i = 0; i < bench.scaled(3000); ++i) {
    idle.add(turn());
    std::this_thread::sleep_for(1ms);
  }

  Samples busy;
  Micros longest = 0;
  Micros erasing = 0;
  {
    std::atomic<bool> is_done = false;
    std::exception_ptr failure;
    const std::jthread officer([&] {
      try {
        auto io = kj::setupAsyncIo();
        Client officers(io, daemon.address());
        const Stopwatch watch;
        forget_person(officers, "busy-1@example.com", {});
        erasing = watch.elapsed();
      } catch (...) {
        failure = std::current_exception();
      }
      is_done = true;
    });
    do {
      const Micros time = turn();
      busy.add(time);
      longest = std::max(longest, time);
      std::this_thread::sleep_for(1ms);
    } while (!is_done);
    if (failure) std::rethrow_exception(failure);
  }

  // One tenant each, so that the searches don't take a thousand times the one above.
  const size_t requests = contexts / kContextsPerTenant - 2;
  const auto person_in = [](size_t tenant) {
    return tenant * kContextsPerTenant + (tenant % 2 == 0 ? 8 : 10);
  };
  const auto forget_in = [&](size_t tenant, Duration grace) {
    forget_person(client, fmt::format("person-{}", person_in(tenant)), grace,
                  tenant_of(person_in(tenant)));
  };
  const Stopwatch alone;
  forget_in(requests, {});
  const Micros one = alone.elapsed();
  // The grace periods must all end together, after the last request has been made.
  const Stopwatch request;
  forget_in(requests + 1, 24h);
  const auto due =
      std::chrono::steady_clock::now() +
      std::chrono::microseconds(static_cast<int64_t>(2 * request.elapsed())) * requests + 5s;
  for (size_t i = 0; i < requests; ++i)
    forget_in(
        i, std::max<Duration>(
               std::chrono::duration_cast<Duration>(due - std::chrono::steady_clock::now()), 1ms));
  std::this_thread::sleep_until(due);
  const Stopwatch together;
  while (pending_requests(client) > 1) std::this_thread::sleep_for(200ms);
  const Micros all = together.elapsed();

  const Stopwatch hiding;
  auto hide = client.store().forgetRequest();
  hide.setSubject("busy-2@example.com");
  hide.setNoWait(true);
  const std::string id =
      json::View(wire::view(client.send(kj::mv(hide)).result().getCertificate()))["id"].text();
  while (count_contexts_of(client, "busy-2@example.com") > 0) std::this_thread::sleep_for(10ms);
  const Micros own = hiding.elapsed();
  while (status_of(client, id) != "hidden") std::this_thread::sleep_for(50ms);
  Report& report = bench.report;
  report.compare(key + "_hide", {key + "_hide_us", "Hiding a person", hiding.elapsed()},
                 {key + "_hide_goal_us", "Goal", 1e6}, at_most(1));
  report.record({key + "_hide_own_us", "  their own contexts", own});
  report.compare(key + "_erase", {key + "_erase_us", "Erasing one", erasing},
                 {key + "_erase_goal_us", "Goal", 1e7}, at_most(1));
  report.compare(key + "_p99", {key + "_turn_p99_us", "Others' turns, p99", busy.p99()},
                 {key + "_idle_p99_us", "idle", idle.p99()}, at_most(5));
  report.record({key + "_turn_max_us", "  the longest", longest});
  report.record({key + "_one_us", "Erasing one in a small tenant", one});
  report.record({key + "_together_us", fmt::format("  {} that are due together", requests), all});
  report.record(
      {key + "_store_bytes", "The store",
       static_cast<double>(client.send(client.store().statusRequest()).result().getDiskBytes())});
}

}  // namespace

void forget_subjects(Bench& bench) {
  Daemon daemon(bench);
  measure_subjects(bench, daemon, "subject");
}

void forget_subjects_on_postgres(Bench& bench) {
  testing::Postgres server;
  Daemon daemon(bench, json::Object().add("postgres", server.new_database()).json());
  measure_subjects(bench, daemon, "postgres_subject");
}

}  // namespace ctxvc::bench
