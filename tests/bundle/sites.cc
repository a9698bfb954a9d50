#include "tests/bundle/sites.h"

#include "engine/repository/collection/trim.h"
#include "engine/repository/transfer/bundle/inventory.h"

namespace ctxvc::testing {

Site::Site(int number) {
  // Every fixture has the same seed, so each reads its own stretch of the sequence.
  std::string skipped(number * 1'000'003, '\0');
  repository().random().fill(skipped);
}

std::string Site::pack(std::string_view inventory, std::string_view context) {
  bundle::Transfers transfers(repository());
  std::string bytes;
  std::string next;
  do {
    bundle::Transfers::Page page = transfers.send(context, inventory, false, next);
    bytes += page.data;
    next = std::move(page.next);
  } while (!next.empty());
  return bytes;
}

Taken Site::take(std::string_view bytes, std::string_view context, bool force) {
  return database().unbundle(
      {.bytes = bytes, .context = context, .force = force, .with_doubtful = force});
}

std::string Site::inventory(std::string_view context) {
  return bundle::take_inventory(repository(), context);
}

std::string Site::missing(Site& from, std::string_view context) {
  return from.pack(inventory(context), context);
}

bundle::Unbundled Site::pull(Site& from, bool force) {
  Taken taken = try_pull(from, force);
  if (const auto* conflict = std::get_if<Conflict>(&taken)) refuse("{}", conflict->message);
  return std::get<bundle::Unbundled>(std::move(taken));
}

Serial Site::forget_key(std::string_view key, Duration grace) {
  return database()
      .forget({.context = kContext, .key = key, .reason = "asked", .grace = grace})
      .receipts.at(0)
      .first.id;
}

Serial Site::forget_text(std::string_view text, Duration grace) {
  const Forgotten done = database().forget({.context = kContext, .text = text, .grace = grace});
  return done.receipts.empty() ? Serial::kNone : done.receipts[0].first.id;
}

void Site::trim() {
  Transaction transaction = repository().open(kContext);
  trim_history(transaction, transaction.now());
}

void TwoSites::wait(Duration time) {
  for (Site* site : {&origin, &laptop}) {
    site->clock_.advance(time);
    site->sweep_all();
  }
}

void TwoSites::TearDown() {
  EXPECT_THAT(origin.damage(), IsEmpty());
  EXPECT_THAT(laptop.damage(), IsEmpty());
}

std::string refusal(const std::function<void()>& run) {
  try {
    run();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace ctxvc::testing
