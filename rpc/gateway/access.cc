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

// A branch wins over these forms, so one with such a name would stand in for a commit of main.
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
      : grant_(grant), name_(operation.name), power_(operation.power), request_(request) {}

  void apply() {
    // With nothing to add, these only list.
    const bool lists =
        ((name_ == "branch" || name_ == "tag") && text("name").empty()) ||
        (name_ == "note" && text("note").empty()) ||
        (name_ == "rollout" && request_.asReader().as<wire::RolloutRequest>().getAction() ==
                                   wire::RolloutRequest::Action::UNSET);
    if (lists) power_ = Power::READ;
    if (power_ == Power::NONE) return;
    if (power_ == Power::OPERATOR) deny("it is only for the daemon's own user, on its socket");
    check_scope();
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
    fail(ErrorCode::kDenied, "{} is not allowed this {}: {}", in_quotes(grant_.name), name_,
         fmt::format(why, std::forward<Args>(args)...));
  }

  // Members go by their names in JSON. One that the request doesn't have is empty or false.
  const wire::Member* find(std::string_view name) const {
    const auto& members = wire::members_of(request_.getSchema());
    const auto found = std::ranges::find(members, name, &wire::Member::name);
    return found == members.end() ? nullptr : &*found;
  }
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

  void check_scope() const {
    if (grant_.prefix.empty()) return;
    const auto require_covered = [&](std::string_view name) {
      if (!covers(grant_.prefix, name))
        deny("it reaches only contexts under {}", in_quotes(grant_.prefix));
    };
    if (name_ == "unbundle") {
      // The bundle names contexts too, and only the engine reads it.
      if (!covers(grant_.prefix, text("within"))) set("within", grant_.prefix);
      if (text("context").empty()) return;
    }
    if (name_ == "inherit") require_covered(text("from"));
    // The counts may be of all who link to `from`.
    if (name_ == "rollout" && !covers(grant_.prefix, text("from")))
      deny("it must name a `from` under {}", in_quotes(grant_.prefix));
    const std::string_view context = text("context");
    const std::string_view prefix = text("prefix");
    if (!context.empty() || !has("prefix")) {
      require_covered(context);
      if (prefix.empty()) return;
    }
    // A wider listing or search gets the part that it may see. A wider forget must not seem done.
    if (power_ == Power::READ && covers(prefix, grant_.prefix)) return set("prefix", grant_.prefix);
    require_covered(prefix);
  }

  void check_branch() const {
    // Only the engine knows which branches reach another context's main.
    if (const auto* member = find("sandboxed"))
      wire::holder_of(*member, request_).set(member->field, true);
    if (name_ == "branch") return;
    const bool names_one = !text("branch").empty() && text("branch") != kMainBranch;
    if (power_ > Power::OVERRIDE || power_ == Power::FORGET || !names_one) {
      deny("it may write only to branches other than main");
    }
  }

  void check_powers() const {
    // A bundle's facts have whatever authority it says.
    if ((flag("force") || name_ == "resolve" || name_ == "unbundle") &&
        grant_.authority < Authority::kUser) {
      deny("that takes the authority `user`");
    }
    const bool is_trusted = grant_.authority >= Authority::kApi;
    if (name_ == "branch" && (grant_.no_main || !is_trusted) && reads_as_revision(text("name"))) {
      deny("its branches may not be named like revisions");
    }
    if (is_trusted) return;
    // `ours` too: on a branch it overrules main's fact, and the merge back then meets no collision.
    using Strategy = wire::MergeRequest::Strategy;
    const Strategy strategy = name_ == "merge"
                                  ? request_.asReader().as<wire::MergeRequest>().getStrategy()
                                  : Strategy::UNSET;
    if (power_ >= Power::OVERRIDE || strategy == Strategy::OURS || strategy == Strategy::THEIRS) {
      deny("that takes the authority `api` or `user`");
    }
    if (power_ == Power::FORGET) {
      const auto forget = request_.asReader().as<wire::ForgetRequest>();
      if (forget.getNow() || forget.getAfter().isValue())
        deny("its forget always has the default grace period");
      if (forget.getAll()) deny("its forget must name a key or a text");
    }
  }

  void check_source(std::string_view source) const {
    // One that names no authority is refused further on.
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
    if (name_ == "set") check_fact(request_.asReader().as<wire::SetRequest>().getFact());
    if (name_ == "commit") {
      for (const auto fact : request_.asReader().as<wire::CommitRequest>().getSet())
        check_fact(fact);
    }
  }

  const Grant& grant_;
  const std::string& name_;
  Power power_;
  Struct request_;
};

}  // namespace

void apply_grant(const Grant& grant, const wire::Operation& operation, Struct request) {
  Guard(grant, operation, request).apply();
}

}  // namespace ctxvc::gateway
