#include "engine/repository/request_ids.h"

#include <algorithm>

#include "base/bytes.h"
#include "engine/repository/format/header.h"
#include "engine/repository/history/merge_base.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/objects/input.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

// Encodes the request as one string, without the text that `detectors` find in it. That text is
// added to `detected`.
std::string filtered_request(RequestIdentity identity, privacy::Detectors detectors,
                             std::set<std::string>& detected) {
  Encoder pieces;
  std::vector all(identity.pieces.begin(), identity.pieces.end());
  if (!identity.message.empty() || !identity.metadata.empty())
    all.insert(all.end(), {identity.message, identity.metadata});
  for (const std::string_view piece : all) {
    std::vector<std::string> texts;
    for (privacy::Detection& each : privacy::detect(piece, detectors)) {
      detected.insert(texts.emplace_back(std::move(each.text)));
    }
    const auto cut = texts.empty()
                         ? std::nullopt
                         : privacy::Redactor(texts, privacy::Bounds::kInsideWords).redact(piece);
    pieces.text(cut ? cut->bytes : piece);
  }
  return pieces.take();
}

uint64_t fingerprint(std::string_view salt, std::string_view request) {
  return Decoder(sha256({salt, request}).view()).fixed();
}

// Concatenates the salts of the commit and of the values that its request supplied. Returns nothing
// if one of those values has been erased or redacted.
template <typename ReadValue>
std::optional<std::string> salts_of(const Context& context, const Commit& commit, ReadValue read) {
  std::optional<std::string> salts(commit.salt.view());
  for_each_value(commit, [&](ValueId id) {
    if (writer_of(id) != commit.serial &&
        std::ranges::count(context.header().shared_values, id) == 0)
      return;
    const auto value = read(id);
    if (!value || value->status != Value::Status::kPresent) salts.reset();
    if (salts) *salts += value->salt.view();
  });
  return salts;
}

// Whether `record` is of this same request. Returns nothing if neither fingerprint can be checked.
std::optional<bool> is_same_request(Context& context, const RequestRecord& record,
                                    RequestIdentity identity) {
  if (record.is_of_format_1) identity = {identity.pieces};
  std::set<std::string> detected;
  const std::string request = filtered_request(identity, record.detectors, detected);
  if (record.fingerprint != 0 && context.epoch() == record.epoch) {
    return fingerprint(context.header().version.epoch_salt.view(), request) == record.fingerprint;
  }
  const CommitPtr commit = context.commits().find(record.serial);
  if (record.lasting_fingerprint == 0 || !commit || commit->seal) return std::nullopt;
  const auto salts =
      salts_of(context, *commit, [&](ValueId id) { return context.values().stored(id); });
  if (!salts) return std::nullopt;
  return fingerprint(*salts, request) == record.lasting_fingerprint;
}

bool has_reached(Context& context, const RequestRecord& record, const Ref& branch) {
  return branch.serial == record.branch || (context.commits().find(record.serial) &&
                                            is_ancestor(context, record.serial, branch.head));
}

}  // namespace

std::optional<RequestRecord> find_repeat(Repository& repository, const Transaction& transaction,
                                         std::string_view context, std::string_view request_id,
                                         RequestIdentity identity, std::string_view branch) {
  if (request_id.empty()) return std::nullopt;
  require_optional_name(request_id, "the request id");
  const auto record = repository.requests().find(context, request_id, transaction.now());
  if (!record) return std::nullopt;
  // The first attempt may have had an unknown outcome on another daemon, and so be visible but not
  // yet durable. An empty write waits until it is durable.
  if (repository.is_shared()) std::ignore = repository.store().write({});

  const bool is_dropped = !transaction || transaction->id() != record->context;
  const Ref* target =
      is_dropped || branch.empty() ? nullptr : transaction->find_ref(branch, transaction.now());
  const bool elsewhere = target != nullptr && record->branch != Serial::kNone &&
                         !has_reached(*transaction, *record, *target);
  const auto is_its_branch = [&](const auto& entry) {
    return entry.second.serial == record->branch &&
           transaction.now() < entry.second.lease.expires_at();
  };
  if (elsewhere && std::ranges::none_of(transaction->refs(), is_its_branch)) return std::nullopt;

  const std::optional<bool> is_same = is_dropped ? std::nullopt
                                      : elsewhere
                                          ? false
                                          : is_same_request(*transaction, *record, identity);
  if (is_same == true) return record;
  if (is_same == false) {
    refuse(
        "the request id {} was already used for a different write, commit {}; if this is a retry "
        "with another message or metadata, it is done, and otherwise use a new id",
        in_quotes(request_id), short_id(record->commit));
  }
  refuse(
      "the request id {} was already used for commit {}, which can't be compared with this write "
      "since {}; if this is a retry, it is done, and otherwise use a new id",
      in_quotes(request_id), short_id(record->commit),
      is_dropped ? "its context was dropped" : "something was forgotten");
}

void remember_request(Repository& repository, Transaction& transaction, std::string_view request_id,
                      RequestIdentity identity, const Performed& performed) {
  if (request_id.empty()) return;
  Context& context = *transaction;
  const Commit& commit = performed.commit;
  RequestRecord record{context.id(), performed.branch, commit.serial,
                       commit.id,    commit.turn,      context.epoch()};

  // A fingerprint must cover all that was stored, and nothing that the detectors cut out, or it
  // could confirm a guess at that. So none is recorded unless filtering the request cuts the same.
  std::set<std::string> cut;
  for (const privacy::Detection& each : performed.cut) {
    record.detectors.set(raw(each.detector));
    cut.insert(each.text);
  }
  std::set<std::string> detected;
  const std::string request = filtered_request(identity, record.detectors, detected);
  if (detected == cut) {
    record.fingerprint = fingerprint(context.header().version.epoch_salt.view(), request);
    const auto salts =
        performed.is_all_in_commit
            ? salts_of(context, commit, [&](ValueId id) { return context.values().get(id); })
            : std::nullopt;
    if (salts) record.lasting_fingerprint = fingerprint(*salts, request);
  }
  repository.requests().add(context, request_id, record, transaction.now(),
                            /*replaces=*/transaction.is_confirmed() && !context.is_new());
}

}  // namespace ctxvc
