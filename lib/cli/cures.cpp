#include "cli/cures.h"

#include "base/thread.h"
#include "cli/console.h"
#include "device/codes.h"
#include "formats/corpus/records.h"

namespace nmt::inline cli {
namespace {

void offer_cures_through_clean() {
  const std::string clean = "pass it through nmt-clean, with ";
  offer_cure(text::wrong_encoding, "convert it with iconv -f NAME -t UTF-8, or " + clean +
                                       "--encoding NAME; without that flag it drops a few such lines");
  offer_cure(text::unmarked_utf16, "convert it with iconv -f UTF-16LE -t UTF-8, or from UTF-16BE");
  offer_cure(formats::two_languages, "take one with nmt-clean FILE | cut -f 2");
  offer_cure(formats::one_language, "make pairs of it and its translation with nmt-clean");
  offer_cure(formats::one_column, "put a tab between them, or " + clean + "--delimiter");
  offer_cure(formats::ambiguous_delimiter, clean + "--delimiter");
  offer_cure(formats::bad_quotes, "if quotes are only text, " + clean + "--quotes no");
  offer_cure(formats::ambiguous_columns, clean + "--columns");
  offer_cure(formats::ambiguous_sheet, clean + "--sheet");
  for (const Code code : {formats::ambiguous_languages, formats::mixed_varieties, formats::several_members})
    offer_cure(code, clean + "--langs");
}

void offer_device_cures() {
  offer_cure(device::gpu_unusable, "or use --device cpu");
  offer_cure(device::gpu_memory_full, "or use --device cpu");
  offer_cure(device::precision_unavailable, "use --precision auto");
  offer_cure(device::slow_gemm, "or try another --precision");
}

}  // namespace

void offer_common_cures() {
  offer_cures_through_clean();
  offer_device_cures();
  offer_cure(too_many_threads, "lower --threads, or raise the limits on memory and processes (ulimit -v and -u)");
}

}  // namespace nmt::inline cli
