#include "engine/repository/history/revision.h"

#include <charconv>

#include "base/bytes.h"
#include "base/limits.h"

namespace ctxvc {
namespace {

constexpr size_t kIdDigitsMin = 4;

std::optional<uint64_t> parse_count(std::string_view text) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() ? std::optional(count) : std::nullopt;
}

// Has a method for each form of revision, which returns null if `text` is not of that form.
class Resolver {
 public:
  Resolver(Context& context, std::string_view whole, Time now)
      : context_(context), log_(context.commits()), whole_(whole), now_(now) {}

  CommitPtr any_form(std::string_view text) {
    for (const auto form : {&Resolver::whole_id, &Resolver::ref, &Resolver::ancestor,
                            &Resolver::point_on_line, &Resolver::id_prefix}) {
      if (CommitPtr commit = (this->*form)(text)) return commit;
    }
    missing(hint_for(text));
  }

  CommitPtr whole_id(std::string_view text) {
    const auto id = parse_commit_id(text);
    CommitPtr commit = id ? find_commit(context_, *id) : nullptr;
    is_from_id_ = commit != nullptr;
    return commit;
  }

 private:
  [[noreturn]] void missing(std::string_view why) const {
    fail(ErrorCode::kNotFound, "context {} has no revision {}; {}", in_quotes(context_.name()),
         in_quotes(whole_), why);
  }

  std::string hint_for(std::string_view text) const {
    constexpr size_t kCandidatesMax = 1000;
    std::vector<std::string_view> names;
    for (const auto& [name, ref] : context_.refs()) {
      if (names.size() == kCandidatesMax) break;
      if (now_ < ref.lease.expires_at()) names.push_back(name);
    }
    const auto match = text == "HEAD" ? kMainBranch : closest(text, names);
    return match ? fmt::format("did you mean {}?", in_quotes(*match))
                 : "give a branch, a tag, a commit id, REV~N, turn:N or time:RFC3339";
  }

  CommitPtr ref(std::string_view text) {
    const Ref* ref = context_.find_ref(text.empty() ? kMainBranch : text, now_);
    return ref != nullptr ? context_.commit(ref->head) : nullptr;
  }

  CommitPtr ancestor(std::string_view text) {
    const size_t tilde = text.rfind('~');
    if (tilde == std::string_view::npos) return nullptr;
    const auto steps = tilde + 1 == text.size() ? 1 : parse_count(text.substr(tilde + 1));
    if (!steps) return nullptr;
    const CommitPtr start = any_form(text.substr(0, tilde));
    if (*steps > start->depth) {
      missing(fmt::format("only {} commits come before that one", start->depth));
    }
    if (!is_from_id_) return writes_back(start, *steps);
    const uint64_t depth = start->depth - *steps;
    return search_back(
        start, [&](const Commit& commit) { return commit.depth <= depth; },
        [&](const Commit& commit) { return commit.depth == depth; });
  }

  // Goes back `steps` commits, counting only callers' commits. The daemon adds its own at any time,
  // so counting those could change what `main~1` means between two commands.
  CommitPtr writes_back(const CommitPtr& start, uint64_t steps) {
    const uint64_t writes = start->writes_before() + raw(start->origin == Origin::kCaller);
    if (steps >= writes)
      missing("callers made fewer commits than that; the daemon's own don't count");
    const uint64_t wanted = writes - 1 - steps;
    return search_back(
        start, [&](const Commit& commit) { return commit.writes_before() <= wanted; },
        [&](const Commit& commit) {
          return commit.origin == Origin::kCaller && commit.writes_before() == wanted;
        });
  }

  // Like `CommitLog::search_back`, but throws if retention may have removed the commit that is
  // sought. `is_certain` can confirm that the commit found is the right one all the same.
  CommitPtr search_back(const CommitPtr& start, const std::function<bool(const Commit&)>& reached,
                        const std::function<bool(const Commit&)>& is_certain = {}) {
    bool passed_a_seal = false;  // Whether the last commit that was passed is sealed.
    CommitPtr found = log_.search_back(start, [&](const Commit& commit) {
      if (reached(commit)) return true;
      passed_a_seal = commit.seal.has_value();
      return false;
    });
    if (passed_a_seal && !(found && is_certain && is_certain(*found))) {
      missing("retention has trimmed that part of its history; `log` shows what is left");
    }
    return found;
  }

  CommitPtr point_on_line(std::string_view text) {
    constexpr size_t kWordLength = 5;
    const size_t at = text.rfind('@');
    const std::string_view line = at == std::string_view::npos ? "" : text.substr(0, at);
    const std::string_view point = text.substr(at + 1);
    const std::string word = ascii_lower(point.substr(0, kWordLength));
    if (word == "turn:") return at_turn(any_form(line), point.substr(kWordLength));
    if (word == "time:") return at_time(any_form(line), parse_time(point.substr(kWordLength)));
    return nullptr;
  }

  CommitPtr at_turn(const CommitPtr& start, std::string_view number) {
    const auto turn = parse_count(number);
    if (!turn) refuse("{} has no turn number; write it like turn:3", in_quotes(whole_));
    CommitPtr found = search_back(start, [&](const Commit& c) { return c.turn <= *turn; });
    if (!found) missing("its history starts at a later turn");
    return log_.skip_housekeeping(std::move(found));
  }

  CommitPtr at_time(const CommitPtr& start, Time time) {
    CommitPtr found = search_back(start, [&](const Commit& c) { return c.shown_time() <= time; });
    // The shortcuts can pass over a stretch in which the clock had stepped back, or which was
    // imported after later commits.
    for (CommitPtr each = start; !found && !each->parents.empty();) {
      each = log_.get(each->first_parent());
      if (each->shown_time() <= time) found = each;
    }
    if (!found) missing("its history starts at a later time");
    return found;
  }

  CommitPtr id_prefix(std::string_view text) {
    const std::string digits = ascii_lower(text);
    if (digits.size() < kIdDigitsMin ||
        digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
      return nullptr;
    }
    const std::vector<CommitPtr> matches = log_.with_id_prefix(digits);
    if (matches.size() > 1) {
      refuse("{} is the start of more than one commit id, such as {} and {}; give more digits",
             in_quotes(text), short_id(matches[0]->id), short_id(matches[1]->id));
    }
    is_from_id_ = !matches.empty();
    return matches.empty() ? nullptr : matches[0];
  }

  Context& context_;
  CommitLog log_;
  std::string_view whole_;
  Time now_;
  bool is_from_id_ = false;  // The revision starts with a commit's id, rather than a name.
};

}  // namespace

Revision resolve(Context& context, std::string_view text, Time now) {
  if (text.size() > limits::kNameBytesMax + 64) {
    refuse("the revision {} is too long; names have at most {} bytes", in_quotes(text),
           limits::kNameBytesMax);
  }
  CommitPtr commit = Resolver(context, text, now).any_form(text);
  const Ref* ref = context.find_ref(text.empty() ? kMainBranch : text, now);
  const bool is_branch =
      ref != nullptr && ref->kind == RefKind::kBranch && ref->head == commit->serial;
  const Time time = is_branch ? now : commit->time;
  return {std::move(commit), time, is_branch};
}

std::optional<CommitId> parse_commit_id(std::string_view text) {
  const auto bytes = text.size() == 2 * sizeof(CommitId) ? from_hex(text) : std::nullopt;
  if (!bytes) return std::nullopt;
  return Decoder(*bytes).id<CommitId>();
}

CommitPtr find_commit(Context& context, const CommitId& id) {
  if (const VersionPtr cached = context.versions().find(id)) return cached->commit;
  const std::vector<CommitPtr> matches = context.commits().with_id_prefix(id.hex());
  return matches.empty() ? nullptr : matches[0];
}

std::string short_id(const CommitId& id) { return id.hex().substr(0, 12); }

}  // namespace ctxvc
