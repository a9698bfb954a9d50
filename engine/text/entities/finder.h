#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/time.h"
#include "engine/text/entities/phrases.h"

namespace re2 {
class RE2;
}

namespace ctxvc::entities {

// Regular expressions for an application's own ids, such as order numbers.
struct Patterns {
  struct Shape {
    std::string name;
    std::shared_ptr<const re2::RE2> pattern;
  };

  std::vector<Shape> shapes;
  size_t fingerprint = 0;  // For the keys of caches.
};

// The spellings by which people name things. A spelling's meanings are the ids that it may name.
struct Aliases {
  Phrases spellings;
  size_t fingerprint = 0;  // For the keys of caches.

  size_t memory_bytes() const { return spellings.memory_bytes(); }
};

// What an application adds to the built-in kinds of entity. Either part may be null.
struct Lexicon {
  std::shared_ptr<const Patterns> patterns;
  std::shared_ptr<const Aliases> aliases;
};

struct FindOptions {
  Lexicon lexicon;
  std::optional<std::chrono::local_days> today;
  bool is_zone_unknown = false;  // Where the text was written, it may be a day earlier or later.
  // Where there are no patterns, find what looks like an id: a word with digits, or a long number.
  bool guesses_ids = false;
};

// Returns the first `kEntitiesMax` entities in the first `kTextBytesMax` bytes, in order and
// without overlaps. Of two that overlap, the one that starts first wins, and then the longer. Pure
// and thread-safe.
std::vector<Entity> find_entities(std::string_view text, const FindOptions& options = {});

// The share of a text's bytes that its entities take, from 0 to 1.
double density(std::span<const Entity> entities, size_t text_bytes);
// Finds the entities in a text of any length, such as a prompt, and returns their `density`.
double entity_density(std::string_view text, const Lexicon& lexicon);

// The day at `time` in a zone such as "Asia/Shanghai" or "+08:00". Empty if there is no such zone.
std::optional<std::chrono::local_days> day_in(const std::string& zone, Time time);

}  // namespace ctxvc::entities
