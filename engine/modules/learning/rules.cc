#include "engine/modules/learning/rules.h"

#include <re2/re2.h>

#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {
namespace {

constexpr size_t kLessonsMax = 32;
constexpr size_t kTimesMax = 100;

std::shared_ptr<const RE2> read_phrase(Reader& reader, const yaml::Node& node) {
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  options.set_max_mem(int64_t{1} << 20);
  auto phrase = std::make_shared<const RE2>(reader.patterns.read(node).text(), options);
  if (!phrase->ok()) node.refuse("the pattern is too large; shorten it");
  if (RE2::PartialMatch("", *phrase)) node.refuse("it matches an empty message; make it stricter");
  return phrase;
}

Lesson read_lesson(Reader& reader, const yaml::Node& node) {
  node.allow_keys({"set", "to", "times", "said", "written"});
  Lesson lesson{.key = read_name(node.at("set"))};
  if (reader.policy.task(lesson.key) != nullptr) {
    node.at("set").refuse("a task's step can't be learned; name another key");
  }
  lesson.value = read_value(node.at("to"), reader.policy.field(lesson.key));
  if (const yaml::Node* times = node.find("times")) {
    lesson.times = times->count();
    if (lesson.times == 0 || lesson.times > kTimesMax) times->refuse("give from 1 to 100");
  }
  const yaml::Node* said = node.find("said");
  const yaml::Node* written = node.find("written");
  if ((said == nullptr) == (written == nullptr)) {
    node.refuse("say what to count, with one of `said` and `written`");
  }
  if (said != nullptr) {
    lesson.said = read_phrase(reader, *said);
    return lesson;
  }
  lesson.written = read_condition(reader, *written);
  if (lesson.written->keys().size() != 1 || lesson.written->keys()[0] == lesson.key) {
    written->refuse("it must test one key, other than the one that is set");
  }
  return lesson;
}

}  // namespace

void read_learning(Reader& reader, const yaml::Node& section) {
  if (section.items().size() > kLessonsMax) section.refuse("it has over 32 rules; give fewer");
  Learning learning;
  for (const yaml::Node& node : section.items()) {
    learning.lessons.push_back(read_lesson(reader, node));
  }
  if (learning.lessons.empty()) return;
  reader.policy.sections.put(std::move(learning));
  reader.policy.has_jobs = true;
}

}  // namespace ctxvc::policy
