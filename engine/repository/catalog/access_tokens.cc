#include "engine/repository/catalog/access_tokens.h"

#include "engine/repository/format/keys.h"
#include "engine/repository/objects/input.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

constexpr size_t kIdBytes = 6;
constexpr size_t kTokensMax = 100'000;

std::string key_with(std::string_view hash) {
  return keys::start(keys::Table::kTokens).bytes(hash).take();
}

// A token is 256 random bits, so its plain hash gives nothing away and needs no stretching.
std::string key_of(std::string_view token) { return key_with(sha256({token}).view()); }

std::string id_in(std::string_view key) { return to_hex(key.substr(1, kIdBytes)); }

Grant decode(std::string_view key, std::string_view row) {
  Decoder in(row);
  return {id_in(key),      std::string(in.text()),       std::string(in.text()),
          in.choice(true), in.choice(Authority::kUser),  in.choice(true),
          in.time(),       !in.done() && in.choice(true)};
}

}  // namespace

std::string AccessTokens::create(Grant& grant) const {
  require_optional_name(grant.name, "the token's name");
  require_optional_name(grant.prefix, "the prefix");
  std::string token = std::string(kTokenPrefix) + random_.draw<Digest>().hex();
  const std::string key = key_of(token);
  grant.id = id_in(key);
  if (grant.name.empty()) grant.name = "token-" + grant.id;
  Encoder row;
  row.text(grant.name).text(grant.prefix).number(grant.read_only).number(raw(grant.authority));
  storage::Batch batch;
  batch.put(key, row.number(grant.no_main).time(grant.expires_at).number(grant.no_proxy).take());
  std::ignore = store_.write(batch);
  return token;
}

std::optional<Grant> AccessTokens::find(std::string_view token, Time now) const {
  const std::string key = key_of(token);
  const auto row = store_.get(key);
  if (!row) return std::nullopt;
  Grant grant = decode(key, *row);
  return now < grant.expires_at ? std::optional(std::move(grant)) : std::nullopt;
}

std::vector<Grant> AccessTokens::list() const {
  std::vector<Grant> grants;
  store_.scan(keys::under(key_with("")), [&](std::string_view key, std::string_view row) {
    grants.push_back(decode(key, row));
    return grants.size() < kTokensMax;
  });
  return grants;
}

Grant AccessTokens::revoke(std::string_view id) const {
  std::optional<Grant> revoked;
  storage::Batch batch{.makes_room = true};
  if (const auto start = from_hex(id); start && start->size() == kIdBytes) {
    store_.for_each(keys::under(key_with(*start)), [&](std::string_view key, std::string_view row) {
      revoked = decode(key, row);
      batch.erase(std::string(key));
    });
  }
  // The caller may have passed a token instead of an id, so the message doesn't quote `id`.
  if (!revoked) fail(ErrorCode::kNotFound, "no token has that id; `token/list` shows their ids");
  std::ignore = store_.write(batch);
  return *revoked;
}

}  // namespace ctxvc
