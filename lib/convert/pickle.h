// Reads the Python pickles that torch.save() writes for a dictionary of tensors. It only builds a tree of values, and
// calls nothing; a pickle that names any other class or function is refused.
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
    call,        // its items are a name and a sequence
    reference,   // to data outside the pickle; its one item says which
  };
  struct Value {
    Kind kind = Kind::other;
    int64_t integer = 0;
    std::string text;
    std::vector<uint32_t> items;  // by number, as values may be shared, and may even hold themselves
  };

  // Takes one pickle off the start of `bytes`. Throws Error, as do the other functions.
  explicit Pickle(std::string_view& bytes);

  const Value& root(Kind kind) const;
  // An item of a value, which must exist and be of this kind.
  const Value& item(const Value& of, size_t index, Kind kind) const;
  Kind kind_of(const Value& of, size_t index) const { return values_[of.items[index]].kind; }

 private:
  class Machine;

  std::vector<Value> values_;
  uint32_t root_ = 0;
};

}  // namespace nmt::convert
