// Reads the Python pickles that torch.save() writes. It only builds a tree of values, and calls nothing.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::convert {

class Pickle {
 public:
  enum class Kind : uint8_t {
    other,  // none, or a number that is not needed
    integer,
    text,
    name,        // of a class or function, as "module.name"
    sequence,    // a tuple or list
    dictionary,  // its items are keys and values in turn
    call,        // its items are a name and a sequence, and then any attributes of the object that it makes
    reference,   // to data outside the pickle; its one item says which
  };
  struct Value {
    Kind kind = Kind::other;
    int64_t integer = 0;
    std::string text;
    std::vector<uint32_t> items;  // by number, as values may be shared, and may even hold themselves
  };

  // The classes and functions that a pickle may name: those of a dictionary of tensors, or any.
  enum class Names : uint8_t { of_tensors, any };

  // Takes one pickle off the start of `bytes`. Throws Error, as do the other functions.
  explicit Pickle(std::string_view& bytes, Names names = Names::of_tensors);

  const Value& root(Kind kind) const;
  // An item of a value, which must exist and be of this kind.
  const Value& item(const Value& of, size_t index, Kind kind) const;
  Kind kind_of(const Value& of, size_t index) const { return values_[of.items[index]].kind; }
  // The value of a key of a dictionary, or null.
  const Value* find(const Value& dictionary, std::string_view key) const;
  const std::vector<Value>& values() const { return values_; }

 private:
  class Machine;

  std::vector<Value> values_;
  uint32_t root_ = 0;
};

}  // namespace nmt::convert
