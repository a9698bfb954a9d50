#include "engine/prompt/search/finder.h"

#include <algorithm>
#include <set>

#include "engine/prompt/search/ranking.h"

namespace ctxvc::search {
namespace {

Match::Neighbour neighbour_of(const Selection& selection, uint32_t number, int step) {
  const Index& index = selection.index();
  const uint32_t other = selection.neighbour_of(number, step);
  if (other == Placement::kAbsent) return {};
  const Entry& entry = index.entries()[other];
  const uint32_t last_passage = index.passages_end(other) - entry.first_passage - 1;
  return {entry.value, step < 0 ? last_passage : 0, entry.happened_at};
}

}  // namespace

bool wins_its_key(const Reading& reading, const Match& match, Reading::Patches patches) {
  const std::optional<Reading::Found> found = reading.find(match.key, patches);
  return found && found->standing == Standing::kLive && found->fact->value == match.entry.value &&
         (found->from != nullptr ? found->from->id : reading.context().id()) == match.source->id;
}

void Finder::add(const Selection& selection, const Rank& rank, size_t count,
                 const Siblings& children) {
  const Index& index = selection.index();
  const Ranked ranked = rank(selection, count);
  found_.more += ranked.total - ranked.best.size();
  matches_charge_.resize((found_.matches.size() + ranked.best.size()) * 2 * sizeof(Match));
  std::map<uint32_t, std::shared_ptr<const Source>> sources;
  for (const Scored& scored : ranked.best) {
    const Entry& entry = index.entries()[scored.entry];
    std::shared_ptr<const Source>& source = sources[entry.member];
    if (!source) {
      const Index::Member& it = index.members()[entry.member];
      source = std::make_shared<const Source>(Source{it.id, it.name, it.version,
                                                     it.policy != ValueId::kNone,
                                                     it.links != ValueId::kNone, children});
    }
    Match& match =
        found_.matches.emplace_back(Match{source, entry, std::string(index.key_of(entry)),
                                          selection.placement().places[scored.entry], scored});
    if (entry.is_fact || match.place == Placement::kAbsent) continue;
    match.before = neighbour_of(selection, scored.entry, -1);
    match.after = neighbour_of(selection, scored.entry, 1);
    if (!index.members()[entry.member].has_gone) continue;
    match.gone_before = std::ranges::count_if(
        std::span(selection.placement().messages[entry.member]).first(match.place),
        [&](uint32_t it) { return it != Placement::kAbsent && index.entries()[it].is_gone; });
  }
}

void Finder::look_in(const Scope& scope, const Rank& rank, size_t count) {
  // The contexts that have equal links, with the first one's `inherits` document.
  std::vector<std::pair<Siblings, ValueId>> sibling_groups;
  const bool wants_inherited =
      !filter_.history && filter_.kinds[raw(Sender::Kind::kFact)] && !filter_.own;
  indexes_.use(engine_.repository, scope, held_, [&](const Index& index) {
    add(Selection(index, index.main(), filter_), rank, count);
    if (!wants_inherited || !index.has_links()) return;
    std::map<uint32_t, size_t> places;
    for (const Index::Member& member : index.members()) {
      if (member.links == ValueId::kNone || member.expires_at <= filter_.now) continue;
      const auto [place, is_new] = places.try_emplace(member.siblings, sibling_groups.size());
      if (is_new) sibling_groups.push_back({{}, member.links});
      sibling_groups[place->second].first.push_back({member.name, member.id});
    }
  });
  for (const auto& [siblings, links] : sibling_groups)
    look_in_ancestors(scope, siblings, links, rank, count);
}

void Finder::look_in_ancestors(const Scope& scope, const Siblings& siblings, ValueId links,
                               const Rank& rank, size_t count) {
  const View first = engine_.repository.view(siblings[0].id);
  if (!first) return;
  State state;
  state.apply(DocumentChange{Document::kInherits, links});
  const auto has_canary = [](const ResolvedLink& it) { return !it.link.canary.empty(); };
  std::vector<Lineage> lineages = {Lineage::current(engine_, *first, state, filter_.now)};
  // In a rollout, equal links lead to different versions.
  if (std::ranges::any_of(lineages[0].resolved_links, has_canary)) {
    std::set<std::string> seen = {lineages[0].encode_pins()};
    for (const Names::Entry& child : std::span(siblings).subspan(1)) {
      const View context = engine_.repository.view(child.id);
      if (!context) continue;
      Lineage lineage =
          Lineage::of_views(engine_, *context, links_of(*first, state), {}, filter_.now,
                            [&](const ContextId& id) { return engine_.repository.view(id); });
      if (seen.insert(lineage.encode_pins()).second) lineages.push_back(std::move(lineage));
    }
  }
  Siblings children = siblings;
  std::ranges::sort(children, {}, &Names::Entry::name);
  for (const Lineage& lineage : lineages) {
    for (const Ancestor& each : lineage.ancestors) {
      // The scope's own index has had the facts on its `main`.
      bool is_done = false;
      each.borrow([&](Context& it) {
        is_done = scope.is_prefix && covers(scope.name, each.name) &&
                  it.branch(kMainBranch, filter_.now).head == each.version->commit->serial;
      });
      if (is_done) continue;
      look_in_ancestor(each, rank, count, children);
    }
  }
}

void Finder::look_in_version(const Names::Entry& context, const Version& version, Filter filter,
                             const Rank& rank, size_t count, const Siblings& children) {
  filter.turn = version.commit->turn;
  indexes_.use(engine_.repository, {context.name}, held_, [&](const Index& index) {
    const Index::Member* member = index.find(context.id);
    if (member == nullptr) return;
    if (member->head == version.commit->serial)
      return add(Selection(index, index.main(), filter), rank, count, children);
    const Placement placement = index.placement_of(*member, version.state);
    add(Selection(index, placement, filter), rank, count, children);
  });
}

void Finder::look_in(const Reading& reading, const Rank& rank, size_t count) {
  const Context& context = reading.context();
  look_in_version({context.name(), context.id()}, reading.version(), filter_, rank, count, {});
}

void Finder::look_in_ancestor(const Ancestor& ancestor, const Rank& rank, size_t count,
                              const Siblings& children) {
  const Version& version = *ancestor.version;
  if (version.state.facts().empty()) return;
  Filter filter = filter_;
  filter.kinds &= Filter::only({Sender::Kind::kFact});
  look_in_version({ancestor.name, ancestor.id}, version, filter, rank, count, children);
}

void Finder::look_in_ancestors(const Reading& reading, const Rank& rank, size_t count) {
  for (const Ancestor& each : reading.ancestors()) look_in_ancestor(each, rank, count, {});
}

Finder::Found Finder::take(size_t count) {
  Found found = std::exchange(found_, {});
  std::ranges::stable_sort(found.matches, std::greater(),
                           [](const Match& it) { return it.scored.score; });
  // An ancestor's fact is found once for each group of children, and any of them may have it.
  std::map<std::pair<ContextId, ValueId>, size_t> places;
  std::vector<Match> distinct;
  for (Match& match : found.matches) {
    const auto [place, is_new] =
        places.try_emplace({match.source->id, match.entry.value}, distinct.size());
    if (is_new) {
      distinct.push_back(std::move(match));
    } else if (auto& kept = distinct[place->second].source; !kept->children.empty()) {
      Source joined = *kept;
      std::ranges::copy(match.source->children, std::back_inserter(joined.children));
      kept = std::make_shared<const Source>(std::move(joined));
    }
  }
  found.matches = std::move(distinct);
  if (found.matches.size() > count) {
    found.more += found.matches.size() - count;
    found.matches.resize(count);
  }
  return found;
}

Finder::Found Finder::offer(size_t count, size_t count_ahead,
                            const std::function<void(size_t)>& look,
                            const std::function<bool(const Match&)>& accept) {
  std::set<std::pair<ContextId, ValueId>> offered;
  for (size_t wanted = count + count_ahead;; wanted *= 8) {
    look(wanted);
    Found found = take(wanted);
    auto match = found.matches.begin();
    for (; match != found.matches.end() && count > 0; ++match) {
      if (offered.emplace(match->source->id, match->entry.value).second && accept(*match)) --count;
    }
    if (count > 0 && found.more > 0) continue;
    found.matches.erase(found.matches.begin(), match);
    return found;
  }
}

void Finder::look_for(const Question& question, Analyser& analyser, const Scope& scope,
                      size_t count) {
  Ranking ranking(question, analyser);
  ranking.rank_fairly([&] {
    start_again();
    look_in(scope, std::bind_front(&Ranking::rank, &ranking), count);
  });
}

bool Finder::with_reading(const Match& match, const std::function<void(const Reading&)>& use) {
  const Source& source = *match.source;
  bool has_it = false;
  const auto read = [&](Context& context) {
    const Reading reading(engine_, context, resolve(context, kMainBranch, filter_.now));
    if (match.entry.is_fact && !wins_its_key(reading, match, Reading::Patches::kListed)) return;
    has_it = true;
    use(reading);
  };
  const Siblings own = {{source.name, source.id}};
  for (const Names::Entry& each : source.children.empty() ? own : source.children) {
    Ancestor(engine_.repository, each.id, each.name).borrow(read);
    if (has_it) return true;
  }
  return false;
}

void Finder::with_context(const Match& match, const std::function<void(Context&)>& use) {
  constexpr size_t kViewsMax = 64;
  const Source& source = *match.source;
  if (views_.size() > kViewsMax) views_.clear();
  const auto [view, is_new] = views_.try_emplace(source.id);
  if (is_new) view->second = engine_.repository.view(source.id);
  if (!view->second) return;
  // After a trim, for example, the value may belong to another commit.
  if (!view->second->save_version().only_grew_since(source.version)) {
    indexes_.notice({ChangeNotice::Kind::kRewritten, source.id, source.name});
    throw ConcurrentChange();
  }
  use(*view->second);
  view->second->values().clear();
}

}  // namespace ctxvc::search
