#pragma once

#include <memory>
#include <typeindex>
#include <utility>
#include <vector>

namespace ctxvc {

// Holds at most one immutable value of each type. It lets a lower layer carry the data of a higher
// one without naming it. Copies share their values.
class TypeMap {
 public:
  template <typename T>
  TypeMap& put(T value) {
    std::erase_if(entries_, [](const Entry& it) { return it.first == typeid(T); });
    entries_.emplace_back(typeid(T), std::make_shared<const T>(std::move(value)));
    return *this;
  }

  // Null if there is none.
  template <typename T>
  std::shared_ptr<const T> find() const {
    for (const auto& [type, value] : entries_) {
      if (type == typeid(T)) return std::static_pointer_cast<const T>(value);
    }
    return nullptr;
  }

  template <typename T>
  T value_or_default() const {
    const std::shared_ptr<const T> found = find<T>();
    return found ? *found : T();
  }

 private:
  using Entry = std::pair<std::type_index, std::shared_ptr<const void>>;

  std::vector<Entry> entries_;
};

}  // namespace ctxvc
