#include "engine/repository/catalog/read_set.h"

#include <algorithm>

#include "base/check.h"

namespace ctxvc {
namespace {

thread_local ReadSet* recording = nullptr;

}  // namespace

ReadSet::Recording::Recording(ReadSet& set) {
  CHECK(recording == nullptr);
  recording = &set;
}

ReadSet::Recording::~Recording() { recording = nullptr; }

void ReadSet::add(const ContextId& id) {
  if (recording != nullptr && std::ranges::count(recording->contexts, id) == 0)
    recording->contexts.push_back(id);
}

void ReadSet::add_absence() {
  if (recording != nullptr) recording->has_absence = true;
}

}  // namespace ctxvc
