#pragma once

#include <compare>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace ctxvc {

// A persistent ordered map, whose copies share structure. A copy is O(1) and a change O(log n).
// Comparing a map with a changed copy costs in proportion to their difference. It is a
// weight-balanced tree. Nodes that only this map holds are changed in place, so building a map
// allocates once per entry.
//
// Copies may be read on any thread while the original changes. Pointers and iterators are valid
// until the map that they came from is changed or destroyed.
template <typename Key, typename Value>
class SharedMap {
  struct Node;
  using Link = std::shared_ptr<Node>;

 public:
  struct Entry {
    Key key;
    Value value;
  };

  class Iterator {
   public:
    const Entry& operator*() const { return path_.back()->entry; }
    const Entry* operator->() const { return &path_.back()->entry; }
    Iterator& operator++() {
      const Node* node = path_.back()->right.get();
      path_.pop_back();
      for (; node != nullptr; node = node->left.get()) path_.push_back(node);
      return *this;
    }
    bool operator==(std::nullptr_t) const { return path_.empty(); }

   private:
    friend SharedMap;
    Iterator() { path_.reserve(32); }  // Deep enough for nearly any map.
    std::vector<const Node*> path_;    // The ancestors that are still to be visited.
  };

  size_t size() const { return size_of(root_); }
  bool empty() const { return !root_; }

  Iterator begin() const { return from_index(0); }
  std::nullptr_t end() const { return nullptr; }

  Iterator from_index(size_t index) const {
    Iterator position;
    for (const Node* node = root_.get(); node != nullptr;) {
      const size_t before = size_of(node->left);
      if (index <= before) position.path_.push_back(node);
      if (index == before) break;
      if (index < before) {
        node = node->left.get();
      } else {
        index -= before + 1;
        node = node->right.get();
      }
    }
    return position;
  }

  // From the first entry whose key is not below `key`.
  Iterator from_key(const Key& key) const {
    Iterator position;
    for (const Node* node = root_.get(); node != nullptr;) {
      const bool is_below = node->entry.key < key;
      if (!is_below) position.path_.push_back(node);
      node = (is_below ? node->right : node->left).get();
    }
    return position;
  }

  // `index` must be below size().
  const Entry& at_index(size_t index) const {
    for (const Node* node = root_.get();;) {
      const size_t before = size_of(node->left);
      if (index == before) return node->entry;
      const bool go_left = index < before;
      if (!go_left) index -= before + 1;
      node = (go_left ? node->left : node->right).get();
    }
  }

  // Null if the key is absent.
  template <typename Like>
  const Value* find(const Like& key) const {
    for (const Node* node = root_.get(); node != nullptr;) {
      const auto order = key <=> node->entry.key;
      if (std::is_eq(order)) return &node->entry.value;
      node = (std::is_lt(order) ? node->left : node->right).get();
    }
    return nullptr;
  }

  void put(const Key& key, Value value) { put(root_, key, value); }

  void erase(const Key& key) {
    if (find(key) != nullptr) erase(root_, key);
  }

  // Calls visit(key, before, after) for each key whose value differs, in key order. A side that
  // lacks the key is null.
  template <typename Visit>
  static void diff(const SharedMap& before, const SharedMap& after, Visit visit) {
    Frontier left(before.root_);
    Frontier right(after.root_);
    while (!left.empty() || !right.empty()) {
      if (left.subtree() != nullptr && left.subtree() == right.subtree()) {
        left.pop();
        right.pop();
      } else if (left.subtree() != nullptr || right.subtree() != nullptr) {
        (left.subtree_size() >= right.subtree_size() ? left : right).open();
      } else if (right.empty() || (!left.empty() && left.entry().key < right.entry().key)) {
        visit(left.entry().key, &left.entry().value, static_cast<const Value*>(nullptr));
        left.pop();
      } else if (left.empty() || right.entry().key < left.entry().key) {
        visit(right.entry().key, static_cast<const Value*>(nullptr), &right.entry().value);
        right.pop();
      } else {
        if (!(left.entry().value == right.entry().value)) {
          visit(left.entry().key, &left.entry().value, &right.entry().value);
        }
        left.pop();
        right.pop();
      }
    }
  }

 private:
  struct Node {
    Entry entry;
    Link left;
    Link right;
    size_t size;
  };

  // The part of a map that `diff` has yet to visit, as a stack of entries and unopened subtrees.
  class Frontier {
   public:
    explicit Frontier(const Link& root) { push_subtree(root); }

    bool empty() const { return stack_.empty(); }
    const Node* subtree() const { return !empty() && stack_.back().whole ? top() : nullptr; }
    size_t subtree_size() const { return subtree() != nullptr ? top()->size : 0; }
    const Entry& entry() const { return top()->entry; }
    void pop() { stack_.pop_back(); }
    void open() {
      const Node* node = top();
      pop();
      push_subtree(node->right);
      stack_.push_back({node, false});
      push_subtree(node->left);
    }

   private:
    struct Item {
      const Node* node;
      bool whole;
    };
    const Node* top() const { return stack_.back().node; }
    void push_subtree(const Link& link) {
      if (link) stack_.push_back({link.get(), true});
    }
    std::vector<Item> stack_;
  };

  static size_t size_of(const Link& link) { return link ? link->size : 0; }
  static size_t weight(const Link& link) { return size_of(link) + 1; }
  static void recount(Node& node) { node.size = size_of(node.left) + size_of(node.right) + 1; }

  static Node& own(Link& link) {
    if (link.use_count() > 1) link = std::make_shared<Node>(*link);
    return *link;
  }

  // Lifts the child on the side `up` into its parent's place.
  static void rotate(Link& link, Link Node::*up, Link Node::*down) {
    Link child = std::move(own(link).*up);
    (*link).*up = std::move(own(child).*down);
    recount(*link);
    (*child).*down = std::move(link);
    recount(*child);
    link = std::move(child);
  }

  // 3 and 2 are the only integer ratios for which one single or double rotation is always enough.
  static void rebalance(Link& link) {
    Node& node = *link;
    recount(node);
    const bool leans_left = weight(node.left) > weight(node.right);
    Link Node::*heavy = leans_left ? &Node::left : &Node::right;
    Link Node::*light = leans_left ? &Node::right : &Node::left;
    if (weight(node.*heavy) <= 3 * weight(node.*light)) return;
    const Node& child = *(node.*heavy);
    if (weight(child.*light) >= 2 * weight(child.*heavy)) rotate(node.*heavy, light, heavy);
    rotate(link, heavy, light);
  }

  static void put(Link& link, const Key& key, Value& value) {
    if (!link) {
      link = std::make_shared<Node>(Node{{key, std::move(value)}, nullptr, nullptr, 1});
      return;
    }
    Node& node = own(link);
    const auto order = key <=> node.entry.key;
    if (std::is_eq(order)) {
      node.entry.value = std::move(value);
      return;
    }
    put(std::is_lt(order) ? node.left : node.right, key, value);
    rebalance(link);
  }

  static Entry take_first(Link& link) {
    Node& node = own(link);
    if (!node.left) {
      Entry first = std::move(node.entry);
      link = Link(node.right);
      return first;
    }
    Entry first = take_first(node.left);
    rebalance(link);
    return first;
  }

  static void erase(Link& link, const Key& key) {
    Node& node = own(link);
    if (const auto order = key <=> node.entry.key; std::is_neq(order)) {
      erase(std::is_lt(order) ? node.left : node.right, key);
    } else if (node.right) {
      node.entry = take_first(node.right);
    } else {
      link = Link(node.left);
      return;
    }
    rebalance(link);
  }

  Link root_;
};

}  // namespace ctxvc
