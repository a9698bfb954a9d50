#pragma once

#include <string>
#include <vector>

#include "engine/context/policy/judge.h"
#include "engine/context/reading/reading.h"
#include "engine/prompt/render/hooks.h"

// The lines of a prompt that are about facts rather than facts: holds, the step of each task,
// warnings and settled conflicts.
namespace ctxvc::render {

struct Notes {
  std::vector<std::string> lines;  // The most important first.
  // The last journal entry that they draw on, if it is later than the commit: a write that lost
  // makes no commit.
  Serial journal = Serial::kNone;
};

// Looks at journal entries up to `journal`.
Notes notes_on(const Reading& reading, const policy::Policy& policy,
               const std::vector<policy::Finding>& warnings, Serial journal,
               std::span<const Hooks* const> hooks, const PartRenderer& part_renderer);

// One line of the notes. It escapes the text.
std::string element(std::string_view tag, std::string_view attributes, std::string_view text);

// Whether the key's value is personal: it is marked so by the policy, here or in an
// ancestor, or it is derived from one that is, however indirectly.
bool is_personal(const Reading& reading, const policy::Policy& policy, const std::string& key);
// Whether the key is a LangGraph channel that the policy has no field for. A graph's state is not
// meant for its model, and may hold secrets.
bool is_private_channel(const Reading& reading, const policy::Policy& policy,
                        const std::string& key);
// Empty for a verified fact.
std::string trust_mark(Trust trust);

}  // namespace ctxvc::render
