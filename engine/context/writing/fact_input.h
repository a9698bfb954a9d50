#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/context/reading/reading.h"
#include "engine/context/writing/pii_filter.h"
#include "engine/repository/history/draft.h"

namespace ctxvc {

// A fact as a caller gives it. Empty text and empty optionals were not given.
struct FactInput {
  std::string_view key;
  std::string_view value;
  std::optional<Layer> layer;
  std::string_view kind;
  std::string_view source;
  std::optional<Trust> trust;
  std::optional<double> confidence;
  std::string_view span;
  std::optional<Time> observed_at;
  std::optional<Duration> ttl;
  std::optional<Time> valid_until;
  std::optional<int32_t> priority;
  std::optional<bool> pii;
  std::vector<std::string_view> derived_from;
  std::string_view when;  // A policy's condition, as YAML or JSON.
};

// What `make_fact` needs to know of the write that a new fact belongs to.
struct FactSetting {
  Draft& draft;
  const Reading& reading;  // A reading of the draft's state so far.
  const policy::Policy& policy;
  PiiFilter& pii_filter;
};

// Checks the input, fills in what it leaves out, and adds its values to the draft.
std::shared_ptr<Fact> make_fact(const FactSetting& setting, const FactInput& input);

// Sets the fact's source from `AUTHORITY:ID`. An empty `source` means the default, `api:app`.
void set_source(Draft& draft, Fact& fact, std::string_view key, std::string_view source);
// Sets the attributes that the policy decides, whatever the write says: the layer, the decay and
// the `pii` mark.
void apply_policy(const policy::Policy& policy, std::string_view key, Fact& fact);
// Marks a fact that a person has confirmed: verified, certain, and overriding inherited facts.
void confirm(Fact& fact);

// Sorts a write's facts so that each comes after those that it is derived from. Throws kInvalid on
// a cycle.
std::vector<const FactInput*> in_order_of_derivation(std::span<const FactInput> inputs);

}  // namespace ctxvc
