#include "rpc/mcp/fact_entries.h"

#include "rpc/wire/field_form.h"
#include "rpc/wire/text.h"

namespace ctxvc::mcp {

using wire::view;

kj::Promise<Privacy> privacy_of(Call& call, std::string_view context, std::string_view key,
                                std::string_view rev) {
  return call
      .send("get",
            Object().add_if_any("context", context).add_if_any("key", key).add_if_any("rev", rev))
      .then([](gateway::Response&& outcome) {
        if (!outcome.has("ok")) return Privacy::kUnknown;
        return outcome.get("ok").as<wire::Fact>().getPii() ? Privacy::kPersonal : Privacy::kPlain;
      });
}

kj::Promise<bool> is_personal(Call& call, std::string_view key, bool marked, bool from_main) {
  if (marked || from_main) return marked;
  return privacy_of(call, call.context(), key, "").then([](Privacy now) {
    return now == Privacy::kPersonal;
  });
}

void put_fact_value(Object& entry, std::string_view name, wire::Fact::Reader fact, bool personal) {
  if (personal) return void(entry.add_if_any(name, kMasked));
  put_value(entry, name, view(fact.getValue()));
}

Object& put_origin(Object& entry, wire::Fact::Reader fact) {
  const auto trusts = capnp::Schema::from<wire::Trust>().getEnumerants();
  return entry.add_if_any("source", shortened(view(fact.getSource())))
      .add_if_any("trust", wire::json_name(trusts[static_cast<uint16_t>(fact.getTrust())]))
      .add_if_any("valid_until", time_text(fact.getValidUntil()));
}

}  // namespace ctxvc::mcp
