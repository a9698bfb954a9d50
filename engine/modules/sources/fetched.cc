#include "engine/modules/sources/fetched.h"

#include <algorithm>

#include "base/error.h"

namespace ctxvc::sources {
namespace {

// Inherited facts can't be inputs: a `forget` in the ancestor could not reach what was fetched with
// them.
const Fact* own_live_fact(const Reading& reading, const std::string& key) {
  const auto found = reading.find(key, Reading::Patches::kInForce);
  const bool is_usable = found && found->standing == Standing::kLive && found->from == nullptr;
  return is_usable ? found->fact.get() : nullptr;
}

const Fact* written_by(const Reading& reading, const policy::Source& source,
                       const std::string& key) {
  const Fact* fact = reading.state().fact(key);
  const bool is_its =
      fact != nullptr && source_of(reading.context().values(), *fact) == label_of(source);
  return is_its ? fact : nullptr;
}

// When the first of the inputs expires. Empty if they are no longer current.
std::optional<Time> end_of(const Reading& reading, const policy::Source& source,
                           std::span<const Input> inputs) {
  if (!are_current(reading, source, inputs)) return std::nullopt;
  Time end = kNever;
  for (const Input& input : inputs)
    end = std::min(end, reading.state().fact(input.name)->valid_until);
  return end;
}

// The versions of a field that an erasure has cut, and that were not fetched again for the same
// inputs. It is cached with the context's values, so each erasure discards it.
struct CutVersions {
  mutable Serial read_up_to{};
  mutable std::vector<FactPtr> facts;
  size_t memory_bytes() const { return 1024; }
};

bool have_same_inputs(Values& values, const Fact& a, const Fact& b) {
  return std::ranges::equal(a.derived_from, b.derived_from, [&](const Input& x, const Input& y) {
    return json::equivalent(json::View(values.text(x.value)), json::View(values.text(y.value)));
  });
}

}  // namespace

bool was_cut(const Reading& reading, const policy::Source& source, const std::string& key) {
  Context& context = reading.context();
  Values& values = context.values();
  if (context.epoch() == 0) return false;
  const auto cut =
      values.derived<CutVersions>(ValueId::kNone, fmt::format("cut {} {}", source.name, key),
                                  [] { return std::make_shared<CutVersions>(); });
  std::vector<FactPtr> versions;
  context.commits().for_each(next(cut->read_up_to), context.last_serial(),
                             [&](const Commit& commit) {
                               for (const Change& change : commit.changes) {
                                 const auto* set = std::get_if<FactChange>(&change);
                                 if (set != nullptr && set->key == key && set->fact &&
                                     writer_of(set->fact->value) == commit.serial) {
                                   versions.push_back(set->fact);
                                 }
                               }
                             });
  for (FactPtr& fact : versions) {
    const ValuePtr id = fact->source == ValueId::kNone ? nullptr : values.get(fact->source);
    // If an erasure has cut the fact's source too, it may have been this source.
    const bool may_be_its = source_of(values, *fact) == label_of(source) ||
                            (id && id->status != Value::Status::kPresent);
    if (!may_be_its) continue;
    std::erase_if(cut->facts,
                  [&](const FactPtr& it) { return have_same_inputs(values, *it, *fact); });
    if (values.get(fact->value)->status != Value::Status::kPresent)
      cut->facts.push_back(std::move(fact));
  }
  cut->read_up_to = context.last_serial();
  return std::ranges::any_of(cut->facts, [&](const FactPtr& it) {
    return are_current(reading, source, it->derived_from);
  });
}

std::string label_of(const policy::Source& source) {
  return fmt::format("api:{}{}", kFetchedSourcePrefix, source.name);
}

std::vector<Input> inputs_of(const Reading& reading, const policy::Source& source) {
  std::vector<Input> inputs;
  for (const auto& [name, key] : source.parameters) {
    const Fact* fact = own_live_fact(reading, key);
    if (fact == nullptr) {
      refuse("it needs {} as a live fact of this context, not an inherited one; set it here",
             in_quotes(key));
    }
    inputs.push_back({key, fact->value});
  }
  return inputs;
}

bool has_inputs(const Reading& reading, const policy::Source& source) {
  return std::ranges::all_of(source.parameters, [&](const policy::Source::Parameter& parameter) {
    return own_live_fact(reading, parameter.key) != nullptr;
  });
}

bool are_current(const Reading& reading, const policy::Source& source,
                 std::span<const Input> inputs) {
  Values& values = reading.context().values();
  const auto is_current = [&](const Input& input, const policy::Source::Parameter& parameter) {
    const Fact* fact = input.name == parameter.key ? own_live_fact(reading, input.name) : nullptr;
    return fact != nullptr &&
           (fact->value == input.value || json::equivalent(json::View(values.text(fact->value)),
                                                           json::View(values.text(input.value))));
  };
  return std::ranges::equal(inputs, source.parameters, is_current);
}

const Fact* fetched(const Reading& reading, const policy::Source& source, const std::string& key) {
  const Fact* fact = written_by(reading, source, key);
  return fact != nullptr && are_current(reading, source, fact->derived_from) ? fact : nullptr;
}

const Fact* last_good(const Reading& reading, const policy::Source& source,
                      const std::string& key) {
  const Fact* fact = fetched(reading, source, key);
  return fact != nullptr && own_live_fact(reading, key) == fact ? fact : nullptr;
}

bool is_fallback(const Reading& reading, const std::string& key, const Reading::Found& found) {
  if (found.fact->span == ValueId::kNone) return false;
  const std::optional<FactView> view = reading.view(key, found);
  return view && bytes_of(view->span) == kFallbackSpan;
}

void drop_outdated(Draft& draft, const Reading& after, const policy::Sources& sources,
                   std::span<const std::string> written) {
  const auto is_written = [&](const auto& entry) {
    return std::ranges::binary_search(written, entry.key);
  };
  for (const policy::Source& source : sources.all) {
    const bool has_new_inputs = std::ranges::any_of(source.parameters, is_written);
    for (const policy::Source::Fill& fill : source.fills) {
      // A merge may bring a fetched fact without its inputs.
      if (!has_new_inputs && !is_written(fill)) continue;
      const Fact* fact = written_by(after, source, fill.key);
      if (fact != nullptr && !are_current(after, source, fact->derived_from)) {
        draft.apply(FactChange{fill.key, nullptr});
      }
    }
  }
}

void end_with_inputs(Draft& draft, const Reading& after, const policy::Sources& sources) {
  for (const policy::Source& source : sources.all) {
    const Fact* checked = nullptr;  // The fields of one reply have the same inputs.
    std::optional<Time> end;
    for (const policy::Source::Fill& fill : source.fills) {
      const Fact* fact = written_by(after, source, fill.key);
      // Skip a fact that a pending erasure hides: it may yet be restored, together with its inputs.
      if (fact == nullptr || !is_live(*fact, after.moment()) || !after.readable(fact->value))
        continue;
      if (checked == nullptr || checked->derived_from != fact->derived_from) {
        checked = fact;
        end = end_of(after, source, fact->derived_from);
      }
      if (!end) {
        draft.apply(FactChange{fill.key, nullptr});
      } else if (*end < fact->valid_until) {
        auto shortened = std::make_shared<Fact>(*fact);
        shortened->valid_until = *end;
        draft.apply(FactChange{fill.key, std::move(shortened)});
      }
    }
  }
}

}  // namespace ctxvc::sources
