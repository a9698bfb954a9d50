#pragma once

#include "base/json.h"
#include "base/json_view.h"
#include "tests/backup/fixture.h"

// A small store about two people, Ada and Bob, who share one context.

namespace ctxvc::testing {

inline constexpr std::string_view kAda = "customer-ada-17";
inline constexpr std::string_view kBob = "customer-bob-18";
inline constexpr std::string_view kMail = "ada@example.com";

inline std::string member(const std::string& certificate, std::string_view pointer) {
  const json::View found = json::View(certificate).at_pointer(pointer);
  return found.is_string() ? found.text() : std::string(found.raw());
}

inline void tell(Database& database, std::string_view context, std::string_view text,
                 Subjects subjects = {}) {
  committed(database.commit({context, {.subjects = std::move(subjects)}, {user_message(text)}}));
}

inline void hold(Database& database, std::string_view context, std::string_view subject,
                 std::string_view key, std::string_view value, std::string_view source = "") {
  const std::string json = json::quote(value);
  committed(database.commit({.context = context,
                             .options = {.subjects = {{subject}}},
                             .set = {{.key = key, .value = json, .source = source, .pii = true}}}));
}

inline void populate(Database& it) {
  hold(it, "users/ada@example.com", kAda, "email", kMail);
  tell(it, "threads/1", "My own words.", {{kAda}});
  tell(it, "group", "Write to ada@example.com.", {{kAda}});
  tell(it, "group", "Bob's words.", {{kBob}});
  it.refs({RefKind::kBranch, "group", "for-ada@example.com"});
  tell(it, "notes", "ADA@example.com is customer-ada-17.");
}

class People : public BackupTest {
 protected:
  People() { populate(database()); }

  Certified forget_ada(Duration grace = {}, std::vector<std::string_view> texts = {}) {
    return database().open_case({.subject = {kAda}, .texts = std::move(texts), .grace = grace});
  }
  void run_jobs() {
    advance_cases(repository());
    sweep_all();
  }
  std::string newest_certificate() {
    return database().certificates("", "", false, "").certificates.back();
  }
  Strings branches(std::string_view context) {
    Strings names;
    const auto list = std::get<RefList>(database().refs({RefKind::kBranch, context}));
    for (const RefInfo& each : list.refs) names.push_back(each.name);
    return names;
  }
  std::string exported(std::string_view subject) {
    std::string all;
    for (const auto& each : database().export_all({subject}, true, "").records) all += each.value;
    return all;
  }
};

}  // namespace ctxvc::testing
