#include "base/strings.h"
#include "support/fill_file.h"
#include "support/random_text.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

using test::copied, test::fill_file, test::says, test::starred;
using Texts = std::vector<std::string>;

// Each cue takes two seconds, and the next follows at once.
std::string cues(const Texts& texts, bool is_vtt = false) {
  std::string file = is_vtt ? "WEBVTT\n\n" : "";
  for (size_t i = 0; i < texts.size(); ++i)
    file += fmt::format("{0}\n00:00:{1:02}{3}000 --> 00:00:{2:02}{3}000\n{4}\n\n", i + 1, 2 * i, 2 * i + 2,
                        is_vtt ? '.' : ',', texts[i]);
  return file;
}

Texts sentences_in(const std::string& file) {
  Texts seen;
  const auto look = [&](const markup::Segment& source) { return seen.push_back(source.text), source; };
  CHECK(fill_file("a.srt", file, look).bytes == file);
  std::ranges::sort(seen);
  return seen;
}

TEST_CASE("subtitles: a sentence that spans cues is translated whole") {
  CHECK(sentences_in(cues({"A cat sat. But the dog\nran off to", "London, and", "stayed. Cold.", "Done."})) ==
        Texts{"A cat sat.", "But the dog ran off to London, and stayed.", "Cold.", "Done."});
  CHECK(sentences_in(cues({"- Are you?\n- I was...", "...going to see Mr.", "Smith."})) ==
        Texts{"Are you?", "I was going to see Mr. Smith."});
  CHECK(sentences_in(cues({"{\\an8}<i>ANN: All is</i>", "<i>well,</i>\n<i>I hope.</i>", "[door slams]\nwho is it"})) ==
        Texts{"All is well, I hope.", "[door slams]", "who is it"});
  CHECK(sentences_in(cues({"♪ all night ♪", "♪ and day ♪", "But", "- no."})) ==
        Texts{"But", "all night", "and day", "no."});
  CHECK(sentences_in(cues({"<v Al>And then", "<v Bo>no, it", "<v Bo>was R&amp;D."}, true)) ==
        Texts{"And then", "no, it was R&D."});
  CHECK(sentences_in("1\n0:0:1,0 --> 0:0:2,0\nwait\n2\n0:0:9,0 --> 0:0:10,0\nnow\n\nthen") ==
        Texts{"now", "then", "wait"});
  CHECK(sentences_in(cues(Texts(10, "a"))) == Texts{"a a", "a a a a a a a a"});
}

TEST_CASE("subtitles: the translation is shared out at good breaks, and no cue is left empty") {
  const auto shared = [](const Texts& texts, const std::string& translation) {
    return fill_file("a.srt", cues(texts), says(translation)).bytes;
  };
  CHECK(shared({"When we got home", "the lights were on."}, "Als wir endlich heimkamen, brannte schon Licht.") ==
        cues({"Als wir endlich heimkamen,", "brannte schon Licht."}));
  CHECK(shared({"<i>good</i>", "bye..."}, "Tschüs") == cues({"<i>Tschüs</i>", "Tschüs"}));
  CHECK(shared({"We came home", "and it was lit."}, "我们回到家，灯还亮着。") == cues({"我们回到家，", "灯还亮着。"}));
  CHECK(shared({"Go."}, "Wir gehen jetzt alle nach Hause,\n\nweil es schon dunkel wird.") ==
        cues({"Wir gehen jetzt alle nach Hause,\nweil es schon dunkel wird."}));
  CHECK(shared({"<i>Go</i>\n<i>home.</i>"}, "Geh heim.") == cues({"<i>Geh</i>\n<i>heim.</i>"}));
  const auto longer = [](const markup::Segment& source) {
    markup::Segment result;
    result.append(source, {0, 5});
    result.text += "very very very ";
    result.append(source, {5, source.text.size()});
    return result;
  };
  CHECK(fill_file("a.srt", cues({"A <b>big</b> cat", "sat on it."}), longer).bytes ==
        cues({"A <b>very very very</b>", "<b>big</b> cat sat on it."}));
}

TEST_CASE("subtitles: all but the words stays, and the model's text stays text") {
  const auto vtt = [](std::string_view star) {
    return fmt::format(
        "\xEF\xBB\xBFWEBVTT A title\r\n\r\nSTYLE\r\n::cue {{ color: red }}\r\n\r\nNOTE Some words\r\n\r\nan id\r\n"
        "00:01.000 --> 00:02.000 line:0\r\n<v Al>- Yes &amp; <i>no</i>.{0}</v>\r\n- BO: Why?{0}\r\n\r\nNOTE More",
        star);
  };
  CHECK(fill_file("a.vtt", vtt("")).bytes == vtt("*"));
  CHECK(fill_file("a.vtt", cues({"Go."}, true), says("a --> <b> &")).bytes == cues({"a --&gt; &lt;b&gt; &amp;"}, true));
  CHECK(fill_file("a.srt", cues({"Go."}), says("0:1 --> 0:2")).bytes == cues({"0:1 -- > 0:2"}));
  for (const char* text : {" ", "a {\\an8}"}) {
    const test::Filled result = fill_file("a.srt", cues({"Go."}), says(text));
    CHECK(result.bytes == cues({"Go."}));
    CHECK(result.left_empty.at(0).first == 3);
  }
  CHECK_FAILS_WITH(fill_file("a.srt", "Only words.\n"), "has no cues");
  CHECK_FAILS_WITH(fill_file("a.srt", "1\n00:00:01,000 --> soon\nGo.\n"), "line 2 has no valid time");
  CHECK_FAILS_WITH(fill_file("a.srt", cues({std::string(70000, 'a')})), "limit of 64 KiB");
}

TEST_CASE("subtitles: any cues keep their bytes if nothing changes, and else their letters") {
  const std::vector<std::string_view> parts{"a",   "a",   "Aa", " ",     " ",    ". ",    ",",
                                            "...", "\na", "- ", "<i>",   "</i>", "<v X>", "{\\an8}",
                                            "♪",   "[",   "]",  "&amp;", "語",   "<",     "A: "};
  const auto letters = [](std::string_view text) {
    return std::ranges::count(text, 'A') + std::ranges::count(text, 'a');
  };
  Random random(29);
  for (int round = 0; round < 400; ++round) {
    Texts texts(3);
    for (std::string& text : texts) text = "a " + test::random_text(random, parts, 12) + " a a";
    const std::string file = cues(texts, round % 2 == 0);
    CAPTURE(file);
    CHECK(fill_file("a.srt", file, copied).bytes == file);
    CHECK(letters(fill_file("a.srt", file, starred).bytes) >= letters(file));
  }
}

TEST_CASE("subtitles: a line in a colour of its own stays its own line") {
  CHECK(fill_file("a.srt", cues({"<font color=red>be red</font>\n<font color=blue>be blue</font>"})).bytes ==
        cues({"<font color=red>be red*</font>\n<font color=blue>be blue*</font>"}));
  CHECK(sentences_in(cues({"I saw\n<i>Heat</i>"})) == Texts{"I saw <i>Heat</i>"});
}

TEST_CASE("subtitles: a file in another encoding gets a cure that works") {
  CHECK_FAILS_WITH(fill_file("a.srt", cues({"caf\xE9"})), "; convert it with iconv");
}

}  // namespace
}  // namespace nmt::formats
