// What a large attachment does to the daemon's other callers.

#include <future>
#include <random>

#include "bench/harness/agent.h"
#include "bench/harness/daemon.h"
#include "bench/scenarios.h"

namespace ctxvc::bench {
namespace {

constexpr size_t kPartBytes = size_t{256} << 10;

std::string random_pdf(size_t size) {
  std::string bytes = "%PDF-1.7\n";
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): each run has the same file.
  while (bytes.size() < size) bytes += static_cast<char>(random());
  return bytes;
}

std::string upload(Client& client, std::string_view bytes) {
  for (std::string handle;; bytes.remove_prefix(kPartBytes)) {
    auto request = client.store().attachRequest();
    request.setContext("files");
    request.setData(kj::arrayPtr(bytes.data(), std::min(bytes.size(), kPartBytes)).asBytes());
    request.setMore(bytes.size() > kPartBytes);
    request.setUpload(wire::text(handle));
    const auto reply = client.send(kj::mv(request));
    handle = wire::copy(reply.result().getUpload());
    if (handle.empty()) return wire::copy(reply.result().getAttachment().getId());
  }
}

std::string download(Client& client, const std::string& id) {
  std::string bytes;
  std::string page;
  do {
    auto request = client.store().attachmentRequest();
    request.setContext("files");
    request.setId(wire::text(id));
    request.setPage(wire::text(page));
    const auto reply = client.send(kj::mv(request));
    const auto part = reply.result().getData().asChars();
    bytes.append(part.begin(), part.size());
    page = wire::copy(reply.result().getNext());
  } while (!page.empty());
  return bytes;
}

}  // namespace

void turn_beside_attachment(Bench& bench) {
  Daemon daemon(bench);
  Agent agent(daemon.client());
  const std::string file = random_pdf(bench.scaled(size_t{50} << 20));
  const Thread thread = bench.corpus.thread("thread", bench.scaled(50'000));
  size_t turns = 0;
  const auto turn = [&] { return agent.turn({&thread, turns++}); };
  Samples idle;
  while (turns < bench.scaled(3000)) idle.add(turn());
  const size_t memory_before = daemon.peak_resident_bytes();

  auto moving = std::async(std::launch::async, [&] {
    auto io = kj::setupAsyncIo();
    Client own(io, daemon.address());
    const Stopwatch watch;
    const std::string id = upload(own, file);
    const Micros up = watch.elapsed();
    check(download(own, id) == file, "the file comes back as it went in");
    return std::pair(up, watch.elapsed() - up);
  });
  Samples busy;
  do busy.add(turn());
  while (turns < thread.messages.size() &&
         moving.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  const auto [up, down] = moving.get();

  bench.report.record({"upload_us", "Storing 50 MiB, beside turns", up});
  bench.report.record({"download_us", "Reading it back", down});
  bench.report.compare("attachment_p99",
                       {"attachment_turn_p99_us", "Another's turn, p99", busy.p99()},
                       {"attachment_idle_turn_p99_us", "idle", idle.p99()}, at_most(5));
  const auto growth = static_cast<double>(daemon.peak_resident_bytes() - memory_before);
  bench.report.compare(
      "attachment_memory", {"attachment_memory_bytes", "Growth of peak memory", growth},
      {"attachment_bytes", "The file", static_cast<double>(file.size())}, at_most(2));
}

}  // namespace ctxvc::bench
