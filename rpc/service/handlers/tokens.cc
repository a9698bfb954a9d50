#include "base/error.h"
#include "engine/repository/objects/input.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/handlers.h"

namespace ctxvc::handlers {
namespace {

void put_grant(const Grant& grant, wire::Grant::Builder out) {
  out.setId(text(grant.id));
  out.setName(text(grant.name));
  out.setPrefix(text(grant.prefix));
  out.setReadOnly(grant.read_only);
  out.setAuthority(static_cast<wire::Authority>(raw(Authority::kUser) - raw(grant.authority) + 1));
  out.setNoMain(grant.no_main);
  out.setExpiresAt(to_wire(grant.expires_at));
  out.setNoProxy(grant.no_proxy);
}

Grant grant_from(wire::TokenRequest::Reader request, Time now) {
  const auto wanted = request.getGrant();
  const Duration ttl(request.getTtl());
  require_duration(ttl, "the ttl");
  Grant grant{.name = wire::copy(wanted.getName()),
              .prefix = wire::copy(wanted.getPrefix()),
              .read_only = wanted.getReadOnly(),
              .authority = authority_from(wanted.getAuthority()).value_or(Authority::kUser),
              .no_main = wanted.getNoMain(),
              .expires_at = time_from(wanted.getExpiresAt()).value_or(kNever),
              .no_proxy = wanted.getNoProxy()};
  if (ttl != Duration::zero()) grant.expires_at = std::min(grant.expires_at, now + ttl);
  return grant;
}

void create_token(Database& database, wire::TokenRequest::Reader request,
                  Answer<wire::NewToken> answer) {
  Grant grant = grant_from(request, database.clock().now());
  auto out = answer.initOk();
  out.setToken(text(database.create_token(grant)));
  put_grant(grant, out.initGrant());
}

void create_page_token(Database& database, wire::TokenRequest::Reader request,
                       Answer<wire::Inspector> answer) {
  constexpr std::chrono::hours kLifetime{12};
  const Time now = database.clock().now();
  Grant grant = grant_from(request, now);
  if (grant.expires_at == kNever) grant.expires_at = now + kLifetime;
  auto out = answer.initOk();
  out.setToken(text(database.create_token(grant)));
  out.setExpiresAt(to_wire(grant.expires_at));
}

void list_tokens(Database& database, wire::Nothing::Reader, Answer<wire::Grants> answer) {
  const std::vector<Grant> grants = database.list_tokens();
  put_each(grants, answer.initOk().initTokens(grants.size()), put_grant);
}

void revoke_token(Database& database, wire::RevokeRequest::Reader request,
                  Answer<wire::Grant> answer) {
  put_grant(database.revoke_token(view(request.getId())), answer.initOk());
}

}  // namespace

void add_tokens(Handlers& handlers) {
  handlers.add("token/create", create_token);
  handlers.add("token/list", list_tokens);
  handlers.add("token/revoke", revoke_token);
}

void add_ui(Handlers& handlers, std::function<std::string(std::string token)> link_to_page) {
  handlers.add_async("ui", [link_to_page = std::move(link_to_page)](Call call) {
    auto answer = call.answer<wire::Inspector>();
    auto create = [&database = call.parts.database, request = call.request<wire::TokenRequest>(),
                   answer] { create_page_token(database, request, answer); };
    return call.run({"", kj::mv(create)}).then([&link_to_page, answer]() mutable {
      if (!answer.isOk()) return;
      try {
        answer.getOk().setUrl(link_to_page(wire::copy(answer.getOk().getToken())));
      } catch (const Error& error) {
        describe(error, answer.initFailure());
      }
    });
  });
}

void add_open_proxy(Handlers& handlers, OpenProxy open) {
  handlers.add_async("proxy", [open = std::move(open)](Call call) -> kj::Promise<void> {
    auto answer = call.answer<wire::ProxyAccess>();
    try {
      open(view(call.request<wire::ProxyRequest>().getProvider()), answer.initOk());
    } catch (const Error& error) {
      describe(error, answer.initFailure());
      return kj::READY_NOW;
    }
    return call.run(
        {"", [&database = call.parts.database,
              request = call.request<wire::ProxyRequest>().getToken(), answer]() mutable {
           Grant grant = grant_from(request, database.clock().now());
           answer.getOk().setToken(text(database.create_token(grant)));
         }});
  });
}

}  // namespace ctxvc::handlers
