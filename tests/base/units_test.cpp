#include "base/units.h"

#include "support/helpers.h"

using namespace nmt;

TEST_CASE("counts, sizes and durations are written as people write them") {
  CHECK(format_count(999) == "999");
  CHECK(format_count(4562102) == "4,562,102");
  CHECK(format_count(1, "pair") == "1 pair");
  CHECK(format_count(29000, "pair") == "29,000 pairs");
  CHECK(format_bytes(1350000000) == "1.35 GB");
  CHECK(format_bytes(999999) == "1.00 MB");
  CHECK(format_duration(185) == "3m05s");
  CHECK(format_duration(59.7) == "1m00s");
}

TEST_CASE("sizes and durations are read with their units") {
  CHECK(parse_bytes("128M") == 128U << 20);
  CHECK(parse_bytes("1.5k") == 1536);
  CHECK(parse_duration("1h30m") == 5400);
  CHECK(parse_duration("0.5s") == 0.5);
}

TEST_CASE("a malformed quantity is refused") {
  for (const char* text : {"", "10", "m", "-3s", "3x", "nans"})
    CHECK_FAILS_WITH(parse_duration(text), "not a duration");
  for (const char* text : {"", "G", "-1G", "1GG", "1e30"}) CHECK_FAILS_WITH(parse_bytes(text), "not a size");
  for (const char* text : {"", "1.5", "12a", "99999999999999999999"}) CHECK_FAILS_WITH(parse_integer(text), "whole");
  for (const char* text : {"", "inf", "nan", "0,1"}) CHECK_FAILS_WITH(parse_number(text), "not a number");
}
