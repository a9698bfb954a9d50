#include "rpc/gateway/access.h"

#include <algorithm>

#include "engine/context/writing/source.h"
#include "engine/repository/catalog/names.h"
#include "engine/repository/objects/ref.h"
#include "rpc/wire/struct_form.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::gateway {
namespace {

using wire::Power;

using Struct = capnp::DynamicStruct::Builder;

// Whether the name looks like a revision, such as `turn:5` or a commit id. A branch's name takes
// precedence over those forms, so such a branch could impersonate a commit of `main`.
bool reads_as_revision(std::string_view name) {
  const std::string text = ascii_lower(name);
  const std::string_view point = std::string_view(text).substr(text.rfind('@') + 1);
  return text.find('~') != std::string::npos || point.starts_with("turn:") ||
         point.starts_with("time:") ||
         (text.size() >= 4 && text.find_first_not_of("0123456789abcdef") == std::string::npos);
}

class Guard {
 public:
  Guard(const Grant& grant, const wire::Operation& operation, Struct request)
      : grant_(grant),
        operation_(operation),
        power_(operation.only_lists(request) ? Power::READ : operation.power),
        request_(request) {}

  void apply() {
    if (power_ == Power::NONE) return;
    if (power_ == Power::OPERATOR) deny("it is only for the daemon's own user, on its socket");
    check_scope();
    if (operation_.name == "replay" && !flag("dry_run")) require_use_of_providers(grant_);
    if (power_ == Power::READ) return;
    if (grant_.read_only) deny("it may only read");
    if (grant_.no_main) check_branch();
    check_powers();
    check_sources();
    set("author", grant_.name);
  }

 private:
  template <typename... Args>
  [[noreturn]] void deny(fmt::format_string<Args...> why, Args&&... args) const {
    fail(ErrorCode::kDenied, "{} is not allowed this {}: {}", in_quotes(grant_.name),
         operation_.name, fmt::format(why, std::forward<Args>(args)...));
  }

  // Members go by their names in JSON. One that the request doesn't have is empty or false.
  const wire::Member* find(std::string_view name) const { return operation_.member(name); }
  capnp::DynamicValue::Reader get(const wire::Member& member) const {
    return wire::holder_of(member, request_).asReader().get(member.field);
  }
  bool has(std::string_view name) const { return find(name) != nullptr; }
  bool flag(std::string_view name) const { return has(name) && get(*find(name)).as<bool>(); }
  std::string_view text(std::string_view name) const {
    return has(name) ? wire::view(get(*find(name)).as<capnp::Text>()) : "";
  }
  void set(std::string_view name, const std::string& value) const {
    if (const auto* member = find(name))
      wire::holder_of(*member, request_).set(member->field, wire::text(value));
  }

  // Whether the request must name a context, since it gives nothing that stands in for one.
  bool needs_context() const {
    bool has_alternatives = false;
    for (const wire::Member& member : wire::members_of(request_.getSchema())) {
      if (!annotated(member.field, wire::Annotation::kInsteadOfContext)) continue;
      if (member.type.isBool() ? flag(member.name) : !text(member.name).empty()) return false;
      has_alternatives = true;
    }
    return has_alternatives && has("context");
  }

  void check_scope() const {
    if (grant_.prefix.empty()) return;
    const auto require_covered = [&](std::string_view name) {
      if (!covers(grant_.prefix, name))
        deny("it reaches only contexts under {}", in_quotes(grant_.prefix));
    };
    bool is_bounded = false;
    for (const wire::Member& member : wire::members_of(request_.getSchema())) {
      const bool is_bound = annotated(member.field, wire::Annotation::kBound);
      is_bounded = is_bounded || is_bound;
      if (!is_bound && !annotated(member.field, wire::Annotation::kNamesContext)) continue;
      if (covers(grant_.prefix, text(member.name))) continue;
      if (!is_bound) deny("it must name a `{}` under {}", member.name, in_quotes(grant_.prefix));
      set(member.name, grant_.prefix);
    }

    const std::string_view context = text("context");
    const std::string_view prefix = text("prefix");
    if (!context.empty() || needs_context() || (!has("prefix") && !is_bounded)) {
      require_covered(context);
      if (prefix.empty()) return;
    }
    // A bound member limits an operation that names no context and no prefix.
    if (prefix.empty() && is_bounded && (power_ != Power::READ || !has("prefix"))) return;
    // A listing or search that is wider than the grant is narrowed to it. A wider `forget` is
    // refused, since narrowing it would make it seem complete.
    if (power_ == Power::READ && covers(prefix, grant_.prefix)) return set("prefix", grant_.prefix);
    require_covered(prefix);
  }

  bool makes_branches() const { return operation_.name == "branch"; }

  void check_branch() const {
    // Only the engine knows which branches other contexts inherit from, so it does that check.
    if (const auto* member = find("sandboxed"))
      wire::holder_of(*member, request_).set(member->field, true);
    if (makes_branches()) return;
    const bool names_one = !text("branch").empty() && text("branch") != kMainBranch;
    if (power_ > Power::OVERRIDE || power_ == Power::FORGET || !names_one) {
      deny("it may write only to branches other than main");
    }
  }

  void check_powers() const {
    if ((flag("force") || operation_.needs == wire::Authority::USER) &&
        grant_.authority < Authority::kUser) {
      deny("that takes the authority `user`");
    }
    const bool is_trusted = grant_.authority >= Authority::kApi;
    if (makes_branches() && (grant_.no_main || !is_trusted) && reads_as_revision(text("name"))) {
      deny("its branches may not be named like revisions");
    }
    if (is_trusted) return;
    // `ours` is restricted too: on a branch it overrules main's fact, and the merge back then has
    // no collision.
    using Strategy = wire::MergeRequest::Strategy;
    const Strategy strategy =
        has("strategy") ? get(*find("strategy")).as<Strategy>() : Strategy::UNSET;
    if (power_ >= Power::OVERRIDE || !text("inherit").empty() ||
        operation_.needs == wire::Authority::API || strategy == Strategy::OURS ||
        strategy == Strategy::THEIRS) {
      deny("that takes the authority `api` or `user`");
    }
    if (power_ == Power::FORGET) {
      const auto forget = request_.asReader().as<wire::ForgetRequest>();
      if (forget.getNow() || forget.getAfter().isValue())
        deny("its forget always has the default grace period");
      if (forget.getAll() || forget.hasSubject() || forget.getEverywhere())
        deny("its forget must name a key or a text, in a context or under a prefix");
    }
  }

  void check_source(std::string_view source) const {
    // A source that names no authority passes here. The engine refuses it.
    if (authority_in(source).value_or(Authority::kWeb) > grant_.authority) {
      deny("its sources may claim at most the authority `{}`", name_of(grant_.authority));
    }
  }

  void check_fact(wire::FactInput::Reader fact) const {
    check_source(wire::view(fact.getSource()));
    const Trust ceiling = default_trust(grant_.authority);
    if ((fact.getTrust() == wire::Trust::VERIFIED && ceiling < Trust::kVerified) ||
        (fact.getTrust() == wire::Trust::INFERRED && ceiling < Trust::kInferred)) {
      deny("its facts are at most {}", name_of(ceiling));
    }
  }

  void check_sources() const {
    if (text("source").empty() && grant_.authority < Authority::kApi) {
      set("source", fmt::format("{}:{}", name_of(grant_.authority), grant_.name));
    }
    check_source(text("source"));
    const capnp::Type fact_type = capnp::Type::from<wire::FactInput>();
    for (const auto field : request_.getSchema().getFields()) {
      if (field.getType() == fact_type)
        check_fact(request_.asReader().get(field).as<wire::FactInput>());
      if (field.getType() != fact_type.wrapInList()) continue;
      for (const auto fact : request_.asReader().get(field).as<capnp::List<wire::FactInput>>())
        check_fact(fact);
    }
  }

  const Grant& grant_;
  const wire::Operation& operation_;
  const Power power_;
  Struct request_;
};

}  // namespace

void require_use_of_providers(const Grant& grant) {
  if (!grant.no_proxy && !grant.read_only) return;
  fail(ErrorCode::kDenied, "{} is not allowed to call providers: {}", in_quotes(grant.name),
       grant.no_proxy ? "it was made with `no_proxy`" : "it may only read");
}

void apply_grant(const Grant& grant, const wire::Operation& operation, Struct request) {
  Guard(grant, operation, request).apply();
}

}  // namespace ctxvc::gateway
