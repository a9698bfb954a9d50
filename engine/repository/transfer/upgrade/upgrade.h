#pragma once

#include "engine/repository/repository.h"

namespace ctxvc {

// Opens a store's repository. A store of format 1 is first brought up to format 2, which changes no
// commit id. If that is cut short, the next call goes on with it. `inform` is told of its progress.
std::unique_ptr<Repository> open_repository(
    storage::Store& store, const Clock& clock, Random& random, Repository::Options options = {},
    const std::function<void(const std::string&)>& inform = [](auto&) {});

}  // namespace ctxvc
