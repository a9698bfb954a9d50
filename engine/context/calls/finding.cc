#include "engine/context/calls/finding.h"

#include <algorithm>
#include <set>

#include "engine/context/calls/record.h"
#include "engine/repository/history/reply_index.h"
#include "engine/repository/objects/prefix.h"
#include "messages/call/essence.h"
#include "messages/speaker.h"

namespace ctxvc::calls {
namespace {

// An exchange that more conversations than this have had, such as a greeting, tells none apart.
constexpr size_t kCandidatesMax = 256;
constexpr size_t kRepliesTriedMax = 24;

std::string folder_for_calls(std::string_view scope) {
  const std::string_view parent = normal_tenant(scope);
  return fmt::format("{}{}calls", parent, parent.empty() ? "" : "/");
}

std::string new_name(Repository& repository, std::string_view scope) {
  std::string time =
      format_time(repository.clock().now()).substr(0, sizeof("2000-01-01T00:00:00") - 1);
  std::erase_if(time, [](char it) { return it == '-' || it == ':'; });
  return fmt::format("{}/{}-{:012x}", folder_for_calls(scope), time,
                     repository.random().draw<uint64_t>() >> 16);
}

std::string conversation_id(json::View options) {
  const json::View conversation = options["conversation"];
  return (conversation.is_object() ? conversation["id"] : conversation).text();
}

class Chooser {
 public:
  Chooser(Repository& repository, std::string_view scope, const Subjects& subjects,
          std::span<const Given> given)
      : repository_(repository), scope_(scope), subjects_(subjects), given_(given) {}

  void try_ids(json::View options) {
    const std::string previous = options["previous_response_id"].text();
    const std::string conversation = conversation_id(options);
    try_tag(
        reply_index::tag_of_id(previous.empty() ? conversation : previous), kCandidatesMax,
        [&](Context& context, Time now) -> Fit {
          if (!previous.empty()) return {raw(find_response(context, previous) != nullptr)};
          const CommitPtr head = context.commit(context.branch(kMainBranch, now).head);
          const CommitPtr last = context.commits().search_back(
              head, [&](const Commit& it) { return bool(call_in(context, it)); });
          return {raw(last && conversation_id(call_in(context, *last)["options"]) == conversation)};
        });
  }

  void try_replies() {
    const auto fit = [&](Context& context, Time now) { return best_fit(context, now); };
    size_t newest = 0;
    size_t tried = 0;
    std::optional<ReplyTag> first;
    for (size_t end = given_.size(); end > 0; --end) {
      if (!is_reply_at(end - 1)) continue;
      size_t start = end - 1;
      while (start > 0 && is_reply_at(start - 1)) --start;
      newest = std::max(newest, end);
      if (start > 0) {
        const Given& last = given_[end - 1];
        const std::string id = messages::item_id_of(last.json());
        first = id.empty() ? reply_index::tag_of_text(given_[start - 1].essence(), last.essence())
                           : reply_index::tag_of_id(id);
        if (++tried <= kRepliesTriedMax) try_tag(*first, kCandidatesMax, fit);
        // No other context could have more of the history than one that has its newest reply.
        if (best_.messages >= newest) return;
      }
      end = start + 1;
    }
    if (!first) return;
    try_tag(*first, kCandidatesMax, fit);
    try_tag(reply_index::tag_of_erased(normal_tenant(scope_)), SIZE_MAX, fit);
  }

  std::optional<std::string> only_best() const {
    return names_.size() == 1 ? std::optional(names_[0]) : std::nullopt;
  }

 private:
  struct Fit {
    size_t messages = 0;  // How many of the request's it has, up to the last reply among them.
    bool has_same_system = false;

    auto operator<=>(const Fit&) const = default;
  };

  bool is_reply_at(size_t index) const { return messages::is_reply(given_[index].json()); }

  bool is_about_others(const Repository::Summary& context) const {
    return !context.labels.empty() && !subjects_.ids.empty() &&
           std::ranges::none_of(subjects_.ids, [&](std::string_view id) {
             const SubjectId subject(id);
             return std::ranges::any_of(context.labels,
                                        [&](const Label& it) { return subject.is_named_by(it); });
           });
  }

  void try_tag(ReplyTag tag, size_t count_max, const std::function<Fit(Context&, Time)>& fit_of) {
    std::vector<ContextId> ids = reply_index::candidates(repository_.store(), tag, count_max);
    if (ids.size() == count_max) return;
    std::erase_if(ids, [&](const ContextId& it) { return !seen_.insert(it).second; });
    for (const Repository::Summary& each : repository_.summaries_of(ids)) {
      if (!covers(scope_, each.name) || is_about_others(each)) continue;
      const std::optional<Transaction> transaction = repository_.open(each.id);
      const Fit fit = transaction ? fit_of(**transaction, transaction->now()) : Fit();
      if (fit.messages == 0 || fit < best_) continue;
      if (std::exchange(best_, fit) < fit) names_.clear();
      names_.push_back(each.name);
    }
  }

  Fit best_fit(Context& context, Time now) const {
    Fit best = fit_at(context, context.branch(kMainBranch, now).head);
    for (const Ref& each : recently_abandoned(context, now))
      best = std::max(best, fit_at(context, each.head));
    return best;
  }

  // System messages may differ, since many hold the date. So may the calls' results, which some
  // callers clear once they are old.
  Fit fit_at(Context& context, Serial commit) const {
    const Alignment alignment = align(context, commit, given_);
    Fit fit{.has_same_system = true};
    for (size_t i = 0; i < given_.size(); ++i) {
      const Match& match = alignment.matches[i];
      if (match.kind != Match::Kind::kNew) {
        if (is_reply_at(i)) fit.messages = i + 1;
        continue;
      }
      const std::string role = messages::common_role_of(given_[i].json());
      if (role != "system" && role != "tool") break;
      fit.has_same_system = fit.has_same_system && role != "system";
    }
    return fit;
  }

  Repository& repository_;
  const std::string_view scope_;
  const Subjects& subjects_;
  const std::span<const Given> given_;
  std::set<ContextId> seen_;
  Fit best_;
  std::vector<std::string> names_;  // Of those that fit best.
};

}  // namespace

CommitPtr find_response(Context& context, std::string_view id) {
  for (uint64_t serial = raw(context.last_serial()); serial > 0; --serial) {
    CommitPtr commit = context.find_commit(Serial{serial});
    if (commit && call_in(context, *commit)["id"].text() == id) return commit;
  }
  return nullptr;
}

std::string choose_context(Repository& repository, std::string_view scope, const Subjects& subjects,
                           const messages::CallRequest& request, std::span<const Given> given) {
  Chooser chooser(repository, scope, subjects, given);
  request.continues_at_provider() ? chooser.try_ids(json::View(request.options))
                                  : chooser.try_replies();
  const std::optional<std::string> found = chooser.only_best();
  return found ? *found : new_name(repository, scope);
}

void index_reply(Context& context, const State& state, json::View call) {
  const auto print_at = [&](size_t index) {
    return fingerprint_of(context, state.messages().at_index(index).value.value);
  };
  size_t start = state.messages().size() - 1;
  const auto reply = print_at(start);
  while (start > 0 && print_at(start - 1)->is_reply) --start;
  if (start > 0) {
    const auto question = print_at(start - 1);
    // The caller will send the text that is cut here, and no hash of that may be kept.
    if (question->is_cut || reply->is_cut) {
      reply_index::add_erased_tags(context);
    } else {
      reply_index::add_tag(context, reply_index::tag_of_text(question->essence, reply->essence));
    }
  }
  if (call["api"].text() != name_of(messages::Format::kResponses)) return;
  for (const std::string& id :
       {reply->item_id, call["id"].text(), conversation_id(call["options"])}) {
    if (!id.empty()) reply_index::add_tag(context, reply_index::tag_of_id(id));
  }
}

}  // namespace ctxvc::calls
