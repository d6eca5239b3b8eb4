#include "base/protobuf.h"

#include <doctest/doctest.h>

#include "base/random.h"

using namespace nmt;

TEST_CASE("protobuf fields are written as in the format's specification") {
  CHECK(proto::Message().add_integer(1, 150).bytes == "\x08\x96\x01");
  CHECK(proto::Message().add_bytes(2, "testing").bytes == "\x12\x07testing");
  CHECK(proto::Message().add_message(3, proto::Message().add_integer(1, 150)).bytes == "\x1a\x03\x08\x96\x01");
  CHECK(proto::Message().add_integer(1, -2).bytes == "\x08\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01");
}

TEST_CASE("a protobuf field comes back as it was written, and one that is cut short is refused") {
  Random random(1);
  for (int bits = 0; bits < 63; ++bits) {
    const auto value = static_cast<int64_t>(random.below(uint64_t{1} << bits));
    const auto number = static_cast<uint32_t>(1 + random.below(10000));
    const std::string text(value % 300, 'x');
    const std::string stored =
        proto::Message().add_integer(number, value).add_real(number, 1.5F).add_bytes(number, text).bytes;
    std::string_view rest = stored;
    CHECK(proto::take_field(rest).integer == value);
    CHECK(proto::take_field(rest).real() == 1.5F);
    std::string_view cut = rest.substr(0, random.below(rest.size()));
    CHECK_THROWS_AS(proto::take_field(cut), proto::Malformed);
    const proto::Field last = proto::take_field(rest);
    CHECK((last.key == proto::bytes(number) && last.bytes == text && rest.empty()));
  }
}
