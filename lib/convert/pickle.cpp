#include "convert/pickle.h"

#include <map>

#include "base/error.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::convert {
namespace {

// A tensor takes about 40.
constexpr size_t most_operations = 1 << 20;

[[noreturn]] void fail_malformed() { fail("its pickle is malformed or cut short"); }

bool is_known_name(std::string_view name) {
  return name == "collections.OrderedDict" || name == "torch._utils._rebuild_tensor_v2" ||
         name == "torch._utils._rebuild_parameter" || (name.starts_with("torch.") && name.ends_with("Storage"));
}

}  // namespace

// The stack machine that Python's pickletools module describes, with the opcodes of protocols 2 to 4 that can occur.
class Pickle::Machine {
 public:
  Machine(std::string_view& bytes, std::vector<Value>& values, Names names)
      : bytes_(bytes), values_(values), names_(names) {}

  uint32_t run() {
    for (size_t count = 0; count < most_operations; ++count) {
      const auto opcode = static_cast<unsigned char>(take(1)[0]);
      if (opcode == '.') return pop();
      step(opcode);
    }
    fail("its pickle has too many values");
  }

 private:
  void step(unsigned char opcode) {
    switch (opcode) {
      case 0x80: take(1); break;  // the protocol
      case 0x95: take(8); break;  // the length of a frame
      case '(': marks_.push_back(stack_.size()); break;

      case 'N': push({}); break;
      case 'G': take(8), push({}); break;
      case 0x8A: push_long(take(number(1))); break;
      case 0x88:
      case 0x89: push({Kind::integer, opcode == 0x88 ? 1 : 0}); break;
      case 'K': push({Kind::integer, number(1)}); break;
      case 'M': push({Kind::integer, number(2)}); break;
      case 'J': push({Kind::integer, static_cast<int32_t>(number(4))}); break;
      case 'C':
      case 'U':
      case 0x8C: push({.kind = Kind::text, .text = std::string(take(number(1)))}); break;
      case 'B':
      case 'T':
      case 'X': push({.kind = Kind::text, .text = std::string(take(number(4)))}); break;

      case ')':
      case ']': push({Kind::sequence}); break;
      case '}': push({Kind::dictionary}); break;
      case 0x85:
      case 0x86:
      case 0x87: push({.kind = Kind::sequence, .items = pop_last(opcode - 0x84)}); break;
      case 't': push({.kind = Kind::sequence, .items = pop_to_mark()}); break;
      case 'a': extend(Kind::sequence, pop_last(1)); break;
      case 'e': extend(Kind::sequence, pop_to_mark()); break;
      case 's': extend(Kind::dictionary, pop_last(2)); break;
      case 'u': extend(Kind::dictionary, pop_to_mark()); break;

      case 'q': memo_[number(1)] = top(); break;
      case 'r': memo_[number(4)] = top(); break;
      case 0x94: memo_.emplace(std::ssize(memo_), top()); break;
      case 'h': recall(number(1)); break;
      case 'j': recall(number(4)); break;

      case 'c': {
        const std::string_view module = text::take_until(bytes_, '\n');
        push_name(module, text::take_until(bytes_, '\n'));
        break;
      }
      case 0x93: {
        const std::vector<uint32_t> parts = pop_last(2);
        push_name(values_[parts[0]].text, values_[parts[1]].text);
        break;
      }
      case 0x81:
      case 'R': push_call(pop_last(2)); break;
      case 'b': set_attributes(pop()); break;
      case 'Q': push({.kind = Kind::reference, .items = pop_last(1)}); break;
      default: fail("its pickle has the opcode {:#04x}, which no dictionary of tensors needs", opcode);
    }
  }

  std::string_view take(uint64_t count) {
    if (count > bytes_.size()) fail_malformed();
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  // Of up to 7 bytes, the lowest first.
  static int64_t unsigned_in(std::string_view bytes) {
    int64_t value = 0;
    for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[i]);
    return value;
  }
  int64_t number(int size) { return unsigned_in(take(size)); }

  void push(Value value) {
    stack_.push_back(static_cast<uint32_t>(values_.size()));
    values_.push_back(std::move(value));
  }

  void push_long(std::string_view bytes) {
    const bool is_size = bytes.empty() || (bytes.size() < 8 && (bytes.back() & 0x80) == 0);
    push(is_size ? Value{Kind::integer, unsigned_in(bytes)} : Value{});
  }

  void push_name(std::string_view module, std::string_view name) {
    std::string whole =
        fmt::format("{}.{}", text::repair_utf8(module.substr(0, 100)), text::repair_utf8(name.substr(0, 100)));
    if (names_ != Names::any && !is_known_name(whole))
      fail("its pickle would run {}, which is no part of a dictionary of tensors", text::quote(whole));
    push({.kind = Kind::name, .text = std::move(whole)});
  }

  void push_call(std::vector<uint32_t> parts) {
    const bool makes_dictionary = values_[parts[0]].text == "collections.OrderedDict";
    push(makes_dictionary ? Value{Kind::dictionary} : Value{.kind = Kind::call, .items = std::move(parts)});
  }

  // Those of a dictionary, such as its _metadata, are not needed.
  void set_attributes(uint32_t attributes) {
    if (Value& object = values_[top()]; object.kind == Kind::call) object.items.push_back(attributes);
  }

  uint32_t top() const {
    if (stack_.empty()) fail_malformed();
    return stack_.back();
  }
  uint32_t pop() { return pop_last(1)[0]; }

  std::vector<uint32_t> pop_last(size_t count) {
    if (count > stack_.size()) fail_malformed();
    std::vector<uint32_t> last(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return last;
  }

  std::vector<uint32_t> pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) fail_malformed();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_last(count);
  }

  void extend(Kind kind, const std::vector<uint32_t>& items) {
    Value& value = values_[top()];
    if (value.kind == Kind::call && names_ == Names::any) return;  // a container of some class, which is not needed
    if (value.kind != kind || (kind == Kind::dictionary && items.size() % 2 != 0)) fail_malformed();
    value.items.insert(value.items.end(), items.begin(), items.end());
  }

  void recall(int64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail_malformed();
    stack_.push_back(found->second);
  }

  std::string_view& bytes_;
  std::vector<Value>& values_;
  Names names_;
  std::vector<uint32_t> stack_;
  std::vector<size_t> marks_;
  std::map<int64_t, uint32_t> memo_;
};

Pickle::Pickle(std::string_view& bytes, Names names) { root_ = Machine(bytes, values_, names).run(); }

const Pickle::Value* Pickle::find(const Value& dictionary, std::string_view key) const {
  for (size_t i = 0; dictionary.kind == Kind::dictionary && i < dictionary.items.size(); i += 2) {
    if (values_[dictionary.items[i]].text == key) return &values_[dictionary.items[i + 1]];
  }
  return nullptr;
}

const Pickle::Value& Pickle::root(Kind kind) const { return item({.items = {root_}}, 0, kind); }

const Pickle::Value& Pickle::item(const Value& of, size_t index, Kind kind) const {
  if (index >= of.items.size() || kind_of(of, index) != kind) fail("its pickle is not a dictionary of tensors");
  return values_[of.items[index]];
}

}  // namespace nmt::convert
