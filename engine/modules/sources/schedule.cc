#include "engine/modules/sources/schedule.h"

#include <algorithm>

#include "base/error.h"
#include "engine/modules/sources/fetch.h"
#include "engine/modules/sources/fetched.h"

namespace ctxvc::sources {
namespace {

using namespace std::chrono_literals;

constexpr size_t kAttemptsMax = 100'000;
constexpr int kDoublingsMax = 5;

// Whether the schedule should fetch the field. It should not if a person has overruled the value,
// deprecated it or forgotten any of it, or if a claim on it is waiting.
bool is_wanted(const Reading& head, const policy::Source& source, const std::string& key) {
  const Fact* fact = fetched(head, source, key);
  if ((fact != nullptr && fact->standing == Standing::kDeprecated) || was_cut(head, source, key)) {
    return false;
  }
  const auto found = head.find(key);
  const bool is_outranked =
      found && found->standing == Standing::kLive && found->fact->authority > Authority::kApi;
  return !is_outranked && !head.waiting_claim(key);
}

// When the first of the source's fields is due to be fetched again, judged by the state alone.
Time due_in(const Reading& head, const policy::Source& source, Duration every) {
  Time due = kNever;
  for (const policy::Source::Fill& fill : source.fills) {
    const Fact* fact = last_good(head, source, fill.key);
    const Time now = head.moment().time;
    due = std::min(due,
                   fact != nullptr && fact->observed_at <= now ? fact->observed_at + every : now);
  }
  return due;
}

class Schedule final : public jobs::Job {
 public:
  explicit Schedule(const Endpoints& endpoints) : endpoints_(endpoints) {}

  std::string_view name() const override { return "sources"; }

  jobs::Plan plan(const Reading& head, const policy::Policy& policy) override {
    const auto section = policy.sections.find<policy::Sources>();
    if (!section) return kNever;
    const Time now = head.moment().time;
    Time next = kNever;
    std::vector<Fetch> fetches;
    for (policy::Source source : section->all) {
      const Time idle_at = head.context().lease().renewed_at + source.idle_after;
      const std::optional<Duration> every = source.every;
      if (!every || now >= idle_at || !has_inputs(head, source)) continue;
      std::erase_if(source.fills,
                    [&](const auto& fill) { return !is_wanted(head, source, fill.key); });
      Fetch fetch = prepare(head, std::move(source), endpoints_);
      Time due = due_in(head, fetch.source, *every);
      if (const auto last = attempts_.find(name_of(head.context(), fetch));
          last != attempts_.end()) {
        due = std::max(due, last->second.next);
      }
      if (due <= now) {
        fetches.push_back(std::move(fetch));
      } else if (due < idle_at) {
        next = std::min(next, due);
      }
    }
    if (fetches.empty()) return next;
    return jobs::Step{requests_of(fetches), [this, fetches](RuledDraft& draft, auto replies) {
                        return finish(draft, fetches, replies);
                      }};
  }

 private:
  // A fetch leaves no record in the state unless it changes something, so attempts are tracked in
  // memory. They are keyed by source and URL, so each source backs off separately and new inputs
  // are fetched at once. A restart costs one early request.
  struct Attempt {
    Time next;
    int failures = 0;
  };
  using AttemptName = std::pair<ContextId, size_t>;

  static AttemptName name_of(const Context& context, const Fetch& fetch) {
    const std::string& asked = fetch.request ? fetch.request->url : fetch.obstacle;
    return {context.id(), std::hash<std::string>()(fetch.source.name + ' ' + asked)};
  }

  // Records an attempt. If it failed, returns a description that is safe to log.
  std::string note(const Context& context, Time now, const Fetch& fetch,
                   const http_client::Reply* reply) {
    if (attempts_.size() >= kAttemptsMax) {
      std::erase_if(attempts_, [&](const auto& each) { return each.second.next <= now; });
      if (attempts_.size() >= kAttemptsMax / 2) attempts_.clear();
    }
    Attempt& attempt = attempts_[name_of(context, fetch)];
    const bool has_failed = reply == nullptr || !reply->succeeded();
    attempt.failures = has_failed ? std::min(attempt.failures + 1, kDoublingsMax + 1) : 0;
    const Duration pause =
        fetch.source.every.value_or(1s) * (1 << std::max(attempt.failures - 1, 0));
    attempt.next = now + std::max(pause, reply != nullptr ? reply->retry_after : Duration());
    if (reply == nullptr) return "a source can't be asked; `refresh` says why";
    // The source is configured, so its name is the operator's text, not a user's, and may be
    // logged.
    return has_failed ? fmt::format("{}: {}", fetch.source.name, reply->problem()) : "";
  }

  jobs::Done finish(RuledDraft& draft, std::span<const Fetch> fetches,
                    std::span<const http_client::Reply> replies) {
    const Time now = draft.draft().moment().time;
    jobs::Done done{.message = "Refresh from sources", .wait = 1ms};
    auto reply = replies.begin();
    for (const Fetch& fetch : fetches) {
      std::string problem = note(draft.context(), now, fetch, fetch.request ? &*reply++ : nullptr);
      if (!problem.empty()) done.problem = std::move(problem);
    }
    // An unchanged value is committed again only if it would soon expire or exceed its `max_age`.
    const auto may_stay = [&](const policy::Source& source, const std::string& key,
                              const Fact& fact) {
      const Time round_after_next = now + 2 * source.every.value_or(1s);
      const policy::Field* field = draft.policy().field(key);
      const bool ages = field != nullptr && field->max_age &&
                        fact.observed_at + *field->max_age <= round_after_next;
      return fact.valid_until > round_after_next && !ages;
    };
    for (const FieldReport& field : apply(draft, fetches, replies, may_stay)) {
      if (field.problem.empty() || !done.problem.empty()) continue;
      done.problem = "a reply did not fill a field; `refresh` says why";
    }
    return done;
  }

  const Endpoints& endpoints_;
  std::map<AttemptName, Attempt> attempts_;
};

}  // namespace

std::unique_ptr<jobs::Job> make_schedule(const Endpoints& endpoints) {
  return std::make_unique<Schedule>(endpoints);
}

}  // namespace ctxvc::sources
