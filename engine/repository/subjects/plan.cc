#include "engine/repository/subjects/plan.h"

#include <algorithm>

#include "base/json.h"
#include "engine/repository/children/inherited.h"
#include "engine/repository/erasure/planning.h"
#include "engine/repository/erasure/search_texts.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/matcher.h"

namespace ctxvc {
namespace {

template <typename Texts>
void encode_texts(Encoder& out, const Texts& texts) {
  out.number(texts.size());
  for (const std::string& text : texts) out.text(text);
}

std::vector<std::string> decode_texts(Decoder& in) {
  std::vector<std::string> texts(in.count());
  for (std::string& text : texts) text = in.text();
  return texts;
}

// A context stays if one that stays inherits from it.
void keep_inherited(Repository& repository, const Person& person, CasePlan& plan) {
  std::set<ContextId> dropped = plan.dropped();
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const auto& [context, labels, is_shared] : person.contexts) {
      if (!dropped.contains(context.id) ||
          !is_inherited_from(repository, {context.name, context.id}, dropped))
        continue;
      dropped.erase(context.id);
      plan.contexts.at(context.id).is_dropped = false;
      has_changed = true;
    }
  }
}

class PersonalTexts {
 public:
  explicit PersonalTexts(CasePlan& plan) : plan_(plan) {}

  void add_id() {
    const bool is_short = text::visible_length(plan_.subject) < privacy::kDistinctiveCharactersMin;
    add("", plan_.subject, is_short ? std::optional(Reason::kShort) : std::nullopt);
  }

  void add_facts(Context& context, const Person::Entry& entry, const PolicyWords& policies) {
    const bool is_shared = entry.is_or_was_shared(context);
    for_each_fact_version(context, entry.labels, [&](const FactVersion& fact, auto value) {
      if (!fact.is_personal || fact.owner == Owner::kOthers) return;
      for_each_search_text(value, [&](const SearchText& it) {
        std::optional<Reason> reason;
        if (!it.is_distinctive) reason = Reason::kShort;
        if (it.is_distinctive && policies.include(it.text)) reason = Reason::kCommon;
        if (fact.authority <= Authority::kModel) reason = Reason::kUntrusted;
        if (is_shared && fact.owner != Owner::kPerson) reason = Reason::kSharedContext;
        if (fact.is_hidden) plan_.hidden.emplace(it.text);
        add(fact.key, it.text, reason);
      });
    });
  }

  std::vector<LeftValue> left() && {
    std::vector<LeftValue> left;
    for (auto& [text, value] : left_) {
      if (!plan_.personal.contains(text) && std::ranges::count(plan_.given, text) == 0)
        left.push_back(std::move(value));
    }
    return left;
  }

 private:
  using Reason = LeftValue::Reason;

  void add(const std::string& key, std::string_view text, std::optional<Reason> reason) {
    if (reason) {
      left_.try_emplace(std::string(text), LeftValue{key, std::string(text), *reason});
    } else {
      plan_.personal[std::string(text)].insert(key);
    }
  }

  CasePlan& plan_;
  std::map<std::string, LeftValue> left_;
};

}  // namespace

std::vector<std::string> CasePlan::texts() const {
  std::vector<std::string> all = given;
  for (const auto& [text, keys] : personal) all.push_back(text);
  return all;
}

std::set<ContextId> CasePlan::dropped() const {
  std::set<ContextId> ids;
  for (const auto& [id, each] : contexts) {
    if (each.is_dropped) ids.insert(id);
  }
  return ids;
}

std::string CasePlan::encode() const {
  Encoder out;
  encode_texts(out.text(scope).text(tenant).text(subject).number(raw(bounds)), given);
  out.number(personal.size());
  for (const auto& [text, keys] : personal) encode_texts(out.text(text), keys);
  for (const auto& [id, each] : contexts)
    encode_label_ids(out.bytes(id.view()).number(raw(each.is_dropped)), each.labels);
  return out.take();
}

CasePlan CasePlan::decode(std::string_view bytes) {
  Decoder in(bytes);
  CasePlan plan{std::string(in.text()), std::string(in.text()), std::string(in.text()),
                in.choice(privacy::Bounds::kInsideWords), decode_texts(in)};
  for (size_t left = in.count(); left > 0; --left) {
    std::set<std::string>& keys = plan.personal[std::string(in.text())];
    for (std::string& key : decode_texts(in)) keys.insert(std::move(key));
  }
  while (!in.done()) {
    Entry& each = plan.contexts[in.id<ContextId>()];
    each.is_dropped = in.choice(true);
    each.labels = decode_label_ids(in);
  }
  return plan;
}

std::vector<LeftValue> plan_for(Repository& repository, const Person& person, CasePlan& plan) {
  plan.tenant = person.tenant;
  for (const auto& [context, labels, is_shared] : person.contexts)
    plan.contexts[context.id] = {labels, !is_shared};
  keep_inherited(repository, person, plan);

  const auto read_each = [&](const auto& read) {
    for (const Person::Entry& each : person.contexts) {
      repository.resuming([&] {
        if (const View view = repository.view(each.context.id)) read(*view, each);
      });
    }
  };
  PolicyWords policies;
  read_each([&](Context& it, const Person::Entry&) { policies.add_policies_of(repository, it); });
  PersonalTexts texts(plan);
  texts.add_id();
  read_each([&](Context& it, const Person::Entry& each) { texts.add_facts(it, each, policies); });
  return std::move(texts).left();
}

bool is_about_others(const Context& context, const CasePlan& plan) {
  const auto own = plan.contexts.find(context.id());
  return std::ranges::any_of(labels_of(context), [&](const Label& it) {
    return !it.is_hidden &&
           (own == plan.contexts.end() || std::ranges::count(own->second.labels, it.id) == 0);
  });
}

std::set<std::string> held_by_others(Context& context, const CasePlan& plan,
                                     const privacy::Redactor& all_texts) {
  std::set<std::string> held;
  if (labels_of(context).empty() || plan.personal.empty()) return held;
  const auto own = plan.contexts.find(context.id());
  const bool is_persons_too = own != plan.contexts.end();
  const std::vector<LabelId> labels = is_persons_too ? own->second.labels : std::vector<LabelId>();
  for_each_fact_version(context, labels, [&](const FactVersion& fact, std::string_view value) {
    if ((is_persons_too && fact.owner != Owner::kOthers) || !all_texts.redact(value)) return;
    for (const auto& [text, keys] : plan.personal) {
      if (held.contains(text)) continue;
      const auto cut = privacy::Redactor({text}, plan.bounds).redact(value);
      // An ordinary fact that is just the text, such as a town, is the other subject's own. One
      // that is the person's address or number only refers to them.
      if (cut && (fact.is_personal || keys.contains(fact.key) ||
                  (cut->nothing_left && without_detections(text) == text)))
        held.insert(text);
    }
  });
  return held;
}

}  // namespace ctxvc
