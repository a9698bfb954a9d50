#pragma once

// Forward declarations, for headers whose private members use the store but whose users must not.
namespace ctxvc::storage {

class Reader;  // NOLINT(bugprone-forward-declaration-namespace): Cap'n Proto has its own.
class Store;
struct Batch;

}  // namespace ctxvc::storage
