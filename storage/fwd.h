#pragma once

// For headers whose private members use the store, and whose users must not.
namespace ctxvc::storage {

class Reader;
class Store;
struct Batch;

}  // namespace ctxvc::storage
