#include "memory/adapt.h"

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "text/plurals.h"
#include "text/unicode.h"

namespace nmt::memory {
namespace {

using markup::Role;
using Kind = Slot::Kind;

bool has_role(const Slot& slot, Role role) { return slot.code != nullptr && slot.code->role == role; }

// For each slot that opens a pair, the one that closes it.
std::map<const Slot*, const Slot*> closers_of(const Pattern& pattern) {
  std::map<const Slot*, const Slot*> closers;
  std::vector<const Slot*> open;
  for (const Slot& slot : pattern.slots) {
    if (has_role(slot, Role::open)) open.push_back(&slot);
    if (has_role(slot, Role::close) && !open.empty()) closers[open.back()] = &slot, open.pop_back();
  }
  return closers;
}

// Of what follows a number. A translation may have such an hour on the other clock, which shows only for some hours.
bool is_hour(std::string_view rest) {
  std::string next = text::to_lower(text::repair_utf8(rest.substr(0, 16)));
  std::erase(next, '.');
  next.erase(0, next.find_first_not_of("0123456789: "));
  return (next.starts_with("am") || next.starts_with("pm")) && !text::is_in_word(text::character_at(next, 2));
}

class Adapter {
 public:
  Adapter(const Pattern& stored, std::string_view target, const Pattern& wanted)
      : stored_(stored), wanted_(wanted), target_(target), closers_(closers_of(stored)) {}

  std::optional<markup::Segment> run(std::string_view language) {
    if (!pair_slots() || !numbers_agree(language)) return std::nullopt;
    find_places();
    if (!fill_places()) return std::nullopt;
    markup::Segment result = write();
    return is_whole(result) ? std::optional(std::move(result)) : std::nullopt;
  }

 private:
  // The stored slots of one spelling.
  struct Group {
    std::vector<const Slot*> slots;
    size_t next = 0;
    bool is_needed = false;  // whether the target cannot stay as it is there
  };
  struct Place {
    size_t end;
    Group* group;
    const Slot* slot = nullptr;  // stored
  };

  const Slot* successor(const Slot* slot) const { return successors_.contains(slot) ? successors_.at(slot) : nullptr; }
  std::string_view new_spelling(const Slot* slot) const {
    return successor(slot) != nullptr ? wanted_.spelling(*successor(slot)) : "";
  }
  bool changes(const Slot& slot) const { return new_spelling(&slot) != stored_.spelling(slot); }

  // Each wanted slot succeeds a stored one at its place. A stored tag that has no successor is left out.
  bool pair_slots() {
    const std::map<const Slot*, const Slot*> wanted_closers = closers_of(wanted_);
    auto next = stored_.slots.begin();
    for (const Slot& slot : wanted_.slots) {
      if (has_role(slot, Role::close)) continue;
      next = std::find_if(next, stored_.slots.end(), [&](const Slot& old) {
        if (old.kind != slot.kind || old.at != slot.at) return false;
        if (slot.kind != Kind::tag) return true;
        return old.code->role == slot.code->role &&
               (!has_role(slot, Role::open) || closers_.at(&old)->at == wanted_closers.at(&slot)->at);
      });
      if (next == stored_.slots.end()) return false;
      if (has_role(slot, Role::open)) successors_[closers_.at(&*next)] = wanted_closers.at(&slot);
      successors_[&*next++] = &slot;
    }
    for (const Slot& slot : stored_.slots) {
      Group& group = groups_[stored_.spelling(slot)];
      group.slots.push_back(&slot);
      const markup::InlineCode* const code = successor(&slot) != nullptr ? successor(&slot)->code : nullptr;
      group.is_needed |= changes(slot) || (code != nullptr && code->syntax == markup::SpanKind::native);
      changes_numbers_ |= slot.kind == Kind::number && changes(slot);
    }
    return true;
  }

  // Russian has one plural for 2 files and another for 5. A memory holds a message's forms for one and for many.
  bool numbers_agree(std::string_view language) const {
    const auto category = [&](std::string_view digits) {
      return text::plural_category(language, to_number<double>(digits).value_or(0));
    };
    return std::ranges::all_of(successors_, [&](const auto& pair) {
      const auto [old, slot] = pair;
      if (slot->kind == Kind::number) {
        const std::string_view rest = std::string_view(wanted_.segment.text).substr(slot->range.end);
        if (changes(*old) && is_hour(rest)) return false;
        const bool goes_on = rest.size() > 1 && contains(".,", rest[0]) && text::is_ascii_digit(rest[1]);
        return goes_on || !changes(*old) || category(stored_.spelling(*old)) == category(wanted_.spelling(*slot));
      }
      const std::string& count = slot->code->token;
      return count.empty() || category(count) == category("1") || category(count) == category("5");
    });
  }

  // The longest spellings come first, as %1 is part of %10.
  void find_places() {
    std::vector<std::pair<std::string_view, Group*>> order;
    for (auto& [spelling, group] : groups_) order.emplace_back(spelling, &group);
    std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.first.size(); });
    for (const auto& [spelling, group] : order) {
      const bool is_format = spelling.starts_with('%') && !text::is_ascii_digit(spelling.back());
      for (size_t at = 0; (at = target_.find(spelling, at)) != std::string_view::npos; ++at) {
        const size_t end = at + spelling.size();
        const auto after = places_.lower_bound(end);
        if (after != places_.begin() && std::prev(after)->second.end > at) continue;
        if (!is_inside_word(at) && (is_format || !is_inside_word(end))) places_[at] = {end, group};
      }
    }
  }

  bool is_inside_word(size_t at) const {
    return text::is_in_word(text::character_before(target_, at)) && text::is_in_word(text::character_at(target_, at));
  }

  // Slots of one spelling are taken in their order, but a pair is closed by its own end.
  bool fill_places() {
    std::vector<const Slot*> open;
    size_t filled_needed = 0, needed = 0;
    for (auto& [begin, place] : places_) {
      auto& [slots, next, is_needed] = *place.group;
      while (next < slots.size() && has_role(*slots[next], Role::close)) ++next;
      if (!open.empty() && stored_.spelling(*open.back()) == stored_.spelling(*slots[0])) {
        place.slot = open.back();
        open.pop_back();
      } else if (next < slots.size()) {
        place.slot = slots[next++];
        if (has_role(*place.slot, Role::open)) open.push_back(closers_.at(place.slot));
      } else if (is_needed || (changes_numbers_ && slots[0]->kind == Kind::number)) {
        return false;
      }
      filled_needed += place.slot != nullptr && is_needed && successor(place.slot) != nullptr ? 1 : 0;
    }
    for (const auto& [spelling, group] : groups_) {
      const Slot& first = *group.slots[0];
      // A translation may turn two pairs of tags round, so those of one spelling cannot be told apart.
      const bool has_order =
          first.kind == Kind::tag ? !has_role(first, Role::open) : first.code != nullptr && first.code->is_ordered;
      for (const Slot* const slot : group.slots) {
        if (!has_order && new_spelling(slot) != new_spelling(&first)) return false;
        needed += group.is_needed && successor(slot) != nullptr ? 1 : 0;
      }
    }
    return filled_needed == needed;
  }

  markup::Segment write() const {
    markup::Segment result{.is_prose = wanted_.segment.is_prose};
    size_t done = 0;
    for (const auto& [begin, place] : places_) {
      if (place.slot == nullptr) continue;
      result.text += target_.substr(done, begin - done);
      done = place.end;
      if (const Slot* const slot = successor(place.slot)) {
        result.append(wanted_.segment, slot->range);
      } else if (has_role(*place.slot, Role::line_break) || has_role(*place.slot, Role::boundary)) {
        const bool is_inside = !result.text.empty() && done < target_.size();
        if (is_inside && !result.text.ends_with(' ') && !target_.substr(done).starts_with(' ')) result.text += ' ';
      } else if (result.text.ends_with(' ') && target_.substr(done).starts_with(' ')) {
        ++done;
      }
    }
    result.text += target_.substr(done);
    return result;
  }

  // What a translator wrote is trusted. What was changed must have just the source's codes, and no other number, which
  // may have been worked out from an old one.
  bool is_whole(const markup::Segment& result) const {
    const auto counts = [](const Pattern& pattern) {
      return std::ranges::count(pattern.slots, Kind::number, &Slot::kind);
    };
    const auto is_new = [&](std::string_view digits) { return !has_digits(wanted_.segment.text, digits); };
    if (changes_numbers_ &&
        (counts(Pattern(result)) != counts(wanted_) || std::ranges::any_of(digit_runs(result.text), is_new)))
      return false;
    if (std::ranges::none_of(stored_.slots, [&](const Slot& slot) { return slot.code != nullptr && changes(slot); }))
      return true;
    const auto is_active = [](const markup::Span& span) {
      return markup::is_active(span.kind) && span.kind != markup::SpanKind::entity;
    };
    markup::Segment source = wanted_.segment;
    std::erase_if(source.codes, [](const auto& code) { return code.syntax == markup::SpanKind::entity; });
    return markup::has_same_codes(source, result) &&
           std::ranges::none_of(markup::find_spans(result.prose()), is_active);
  }

  const Pattern &stored_, &wanted_;
  std::string_view target_;
  const std::map<const Slot*, const Slot*> closers_;  // stored
  std::map<const Slot*, const Slot*> successors_;     // stored, and wanted
  std::map<std::string_view, Group> groups_;
  std::map<size_t, Place> places_;  // in the target, by their first bytes
  bool changes_numbers_ = false;
};

}  // namespace

std::optional<markup::Segment> adapt(const Pattern& stored, std::string_view target, const Pattern& wanted,
                                     std::string_view language) {
  return Adapter(stored, target, wanted).run(language);
}

}  // namespace nmt::memory
