#include "engine/modules/sources/fetch.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "engine/modules/sources/fetched.h"

namespace ctxvc::sources {
namespace {

using Status = FieldReport::Status;

// One field on its way from a reply to the draft.
struct Offer {
  const Fetch& fetch;
  const policy::Source::Fill& fill;
  std::string value;
  std::string problem;  // If set, the value is dropped.
};

// Runs `work`. Returns the message of the kInvalid error that it throws, or an empty string.
template <typename Work>
std::string refusal_of(Work work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
    return error.what();
  }
}

std::string text_for(const Reading& reading, const Fetch& fetch, const std::string& parameter) {
  const auto& parameters = fetch.source.parameters;
  const auto found = std::ranges::find(parameters, parameter, &policy::Source::Parameter::name);
  if (found == parameters.end()) {
    refuse("its address has the parameter {}; name a fact for it under `with`",
           in_quotes(parameter));
  }
  const Input& input = fetch.inputs.at(found - parameters.begin());
  const json::View value(reading.context().values().text(input.value));
  if (value.is_array() || value.is_object() || value.type() == json::Type::kNull) {
    refuse("{} is {}; a request takes a string, a number or a boolean", in_quotes(input.name),
           describe(value.type()));
  }
  return value.is_string() ? value.text() : std::string(value.raw());
}

json::View part_of(json::View value, std::span<const std::string> path) {
  for (const std::string& step : path) {
    const std::vector<json::View> elements = value.elements();
    size_t index = 0;
    value =
        absl::SimpleAtoi(step, &index) && index < elements.size() ? elements[index] : value[step];
  }
  return value;
}

std::string problem_with(const Reading& reading, const Fetch& fetch,
                         const http_client::Reply& reply) {
  if (!are_current(reading, fetch.source, fetch.inputs))
    return "its inputs changed while it was asked";
  if (!reply.succeeded()) return reply.problem();
  return json::check(without_bom(reply.body)) ? "its reply is not JSON" : "";
}

std::vector<Offer> offers_in(RuledDraft& draft, std::span<const Fetch> fetches,
                             std::span<const http_client::Reply> replies) {
  std::vector<Offer> offers;
  auto next = replies.begin();
  for (const Fetch& fetch : fetches) {
    const http_client::Reply* reply = fetch.request ? &*next++ : nullptr;
    const std::string problem =
        reply ? problem_with(draft.reading(), fetch, *reply) : fetch.obstacle;
    for (const policy::Source::Fill& fill : fetch.source.fills) {
      Offer& offer = offers.emplace_back(Offer{fetch, fill, "", problem});
      if (reply == nullptr || !problem.empty()) continue;
      offer.problem = refusal_of([&] {
        const json::View part = part_of(json::View(without_bom(reply->body)), fill.path);
        if (!part) refuse("its reply has nothing at the policy's pointer");
        offer.value = json::minify(part.raw());
        draft.pii_filter().pass(offer.value, "the fetched value", fill.key);
      });
    }
  }
  return offers;
}

// The fact that the policy's checks would see if the offer won its key.
policy::LiveFact as_fact(const Offer& offer, const policy::Facts& facts) {
  const auto current = facts(offer.fill.key);
  policy::LiveFact fact{json::View(offer.value), Authority::kApi, Trust::kVerified,
                        offer.fetch.time, current && current->pii};
  for (const Input& input : offer.fetch.inputs) {
    const policy::LiveFact given = facts(input.name).value();
    fact.trust = std::min(fact.trust, given.trust);
    fact.pii = fact.pii || given.pii;
  }
  return fact;
}

std::vector<policy::Finding> findings_on(RuledDraft& draft, std::span<Offer* const> offers) {
  const Reading reading = draft.reading();
  const policy::Facts before = reading.facts();
  std::map<std::string, policy::LiveFact> offered;
  for (const Offer* offer : offers) offered.emplace(offer->fill.key, as_fact(*offer, before));
  std::vector<std::string> keys;
  keys.reserve(offered.size());
  for (const auto& [key, fact] : offered) keys.push_back(key);
  const policy::Facts after = [&](const std::string& key) -> std::optional<policy::LiveFact> {
    const auto current = before(key);
    const auto found = offered.find(key);
    if (found == offered.end() || (current && current->authority > Authority::kApi)) return current;
    return found->second;
  };
  return check_write(draft.policy(), before, after, keys, policy::Moves::kOneStep);
}

// Drops the offers that the policy would refuse, since one bad value would fail the whole commit.
// All are first tried together, because some values are valid only in combination.
void weed(RuledDraft& draft, std::vector<Offer>& offers) {
  std::vector<Offer*> candidates;
  for (Offer& offer : offers) {
    if (offer.problem.empty()) candidates.push_back(&offer);
  }
  if (findings_on(draft, candidates).empty()) return;
  std::vector<Offer*> accepted;
  for (Offer* offer : candidates) {
    accepted.push_back(offer);
    if (const auto findings = findings_on(draft, accepted); !findings.empty()) {
      offer->problem = findings.front().message;
      accepted.pop_back();
    }
  }
}

bool is_marked(const Reading& reading, const Fact& fact) {
  return reading.context().values().text(fact.span) == kFallbackSpan;
}

void apply_offer(RuledDraft& draft, const Offer& offer, const MayStay& may_stay) {
  const Reading reading = draft.reading();
  const Fetch& fetch = offer.fetch;
  const std::string& key = offer.fill.key;
  const Fact* last = last_good(reading, fetch.source, key);
  // A later fetch has already written this field.
  if (last != nullptr && writer_of(last->value) > fetch.last_serial &&
      last->observed_at >= fetch.time) {
    return;
  }
  if (!offer.problem.empty()) {
    if (last == nullptr || is_marked(reading, *last)) return;
    // If the policy now refuses the last good value, remove it rather than use it as a fallback.
    const policy::Facts facts = reading.facts();
    if (!check_write(draft.policy(), facts, facts, {&key, 1}, policy::Moves::kOneStep).empty()) {
      return draft.draft().apply(FactChange{key, nullptr});
    }
    auto marked = std::make_shared<Fact>(*last);
    marked->span = draft.draft().values().add(std::string(kFallbackSpan));
    draft.draft().apply(FactChange{key, std::move(marked)});
    return;
  }
  if (last != nullptr && may_stay && !is_marked(reading, *last) &&
      reading.readable(last->value)->bytes == offer.value && may_stay(fetch.source, key, *last)) {
    return;
  }
  const std::string label = label_of(fetch.source);
  FactInput input{.key = key, .value = offer.value, .source = label, .ttl = offer.fill.ttl};
  // A clock that was set back must not make the new value lose to the old.
  if (last == nullptr || last->observed_at <= fetch.time) input.observed_at = fetch.time;
  for (const Input& each : fetch.inputs) input.derived_from.push_back(each.name);
  draft.offer(input);
}

}  // namespace

Fetch prepare(const Reading& reading, policy::Source source, const Endpoints& endpoints) {
  const Context& context = reading.context();
  Fetch fetch{.source = std::move(source),
              .time = reading.moment().time,
              .last_serial = context.last_serial()};
  fetch.obstacle = refusal_of([&] {
    const auto found = endpoints.find(fetch.source.name);
    if (found == endpoints.end() || !covers(found->second.prefix, context.name())) {
      refuse("the daemon's configuration has no such source for this context; add it there");
    }
    const Endpoint& endpoint = found->second;
    fetch.inputs = inputs_of(reading, fetch.source);
    std::string url = endpoint.url.expand(
        [&](const std::string& parameter) { return text_for(reading, fetch, parameter); });
    fetch.request = {
        .url = std::move(url), .headers = endpoint.headers, .timeout = endpoint.timeout};
  });
  return fetch;
}

std::vector<http_client::Request> requests_of(std::span<const Fetch> fetches) {
  std::vector<http_client::Request> requests;
  for (const Fetch& fetch : fetches) {
    if (fetch.request) requests.push_back(*fetch.request);
  }
  return requests;
}

std::vector<FieldReport> apply(RuledDraft& draft, std::span<const Fetch> fetches,
                               std::span<const http_client::Reply> replies,
                               const MayStay& may_stay) {
  std::vector<Offer> offers = offers_in(draft, fetches, replies);
  weed(draft, offers);
  std::vector<FieldReport> reports;
  for (const Offer& offer : offers) {
    apply_offer(draft, offer, may_stay);
    FieldReport& report =
        reports.emplace_back(report_on(draft.reading(), offer.fetch.source, offer.fill.key));
    if (report.status == Status::kFresh) continue;
    report.problem = offer.problem.empty() ? "a value from elsewhere stands" : offer.problem;
  }
  return reports;
}

FieldReport report_on(const Reading& reading, const policy::Source& source,
                      const std::string& key) {
  FieldReport report{key, source.name};
  if (const Fact* fact = last_good(reading, source, key)) {
    report.status = is_marked(reading, *fact) ? Status::kFallback : Status::kFresh;
  }
  return report;
}

}  // namespace ctxvc::sources
