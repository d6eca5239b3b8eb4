#include "corpus/augmentations.h"

#include "base/checks.h"
#include "base/names.h"
#include "base/units.h"

namespace nmt::corpus {

AugmentRates AugmentRates::parse(const std::vector<std::string>& items) {
  // A run stores its flags as they were given, so a change here changes the runs that are resumed.
  constexpr AugmentRates usual{{0.01, 0.01, 0.2, 0.05, 0.05, 0.15}};
  AugmentRates result;
  for (const std::string& item : items) {
    const size_t colon = item.find(':');
    const std::string name = item.substr(0, colon);
    check_choice(name, all_names<Augmentation>("all"));
    if (const std::optional<Augmentation> kind = value_named<Augmentation>(name)) {
      const double rate = colon == std::string::npos ? usual[*kind] : parse_number(item.substr(colon + 1));
      check_range(rate, 0, 1);
      result.rates[static_cast<size_t>(*kind)] = rate;
    } else if (colon == std::string::npos) {
      result = usual;
    } else {
      fail_usage("'all' takes no rate; give it alone, and then a rate such as typos:0.1");
    }
  }
  return result;
}

}  // namespace nmt::corpus
