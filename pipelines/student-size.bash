# The stage of distill.sh that makes the student small enough for the speed that is wanted.
# shellcheck disable=SC2154 # distill.sh sets the variables.

USUAL_SPEEDUP=15
# Quality falls quickly below the second, so only --speedup goes there.
LEAST_WIDTH=64 LEAST_USUAL_WIDTH=128
# Translating scores every subword, so a student that is to be fast gets few.
SUBWORDS_PER_WIDTH=32

# fit_student SPEEDUP LEAST_WIDTH WIDTH LAYERS FEWEST_SUBWORDS MOST_SUBWORDS, with the teacher's `nmt-ckpt inspect --json`
# as input. It shrinks these sizes until the student should be SPEEDUP times as fast, or can shrink no more.
# It prints the width, layers and subwords, the speedup to expect, and whether that is enough.
fit_student() {
  awk -v wanted="$1" -v least="$2" -v width="$3" -v layers="$4" -v fewest="$5" -v most="$6" -v per_width=$SUBWORDS_PER_WIDTH '
    # In multiplications for a token. The pruned beam has about 2.3 rows. Each result of a product is also scaled, rounded
    # or ranked, which timings of widths from 128 to 768 put at 512 more. `inner` is the width of all feed-forward matrices.
    function cost(width, inner, encoders, decoders, subwords) {
      return (width + 512) * (encoders * (4 * width + inner) + 2.3 * (decoders * (8 * width + inner) + subwords))
    }
    function subwords() { return per_width * width > most ? most : per_width * width < fewest ? fewest : per_width * width }
    function speedup() { return teacher / cost(width, 8 * width, layers, 1, subwords()) }
    /^  "config"/, /^  }/ { gsub(/[":,]/, ""); has[$1] = $2 }
    END {
      inner = has["architecture"] == "lstm" ? 4 * has["width"] : (has["gated"] == "yes" ? 3 : 2) * has["ffn"]
      teacher = cost(has["width"], inner, has["encoder_layers"], has["decoder_layers"], has["vocabulary"])
      while (speedup() < wanted) {
        if (layers > 2 && (32 * layers > width || width <= least)) layers--
        else if (width > least) width -= width > 256 ? 64 : 32
        else break
      }
      printf "%d %d %d %.1f %s\n", width, layers, subwords(), speedup(), (speedup() < wanted ? "false" : "true")
    }'
}

has_given_size() { [[ " ${train_flags[*]} " =~ \ --(config|arch|layers|decoder-layers|width|ffn|heads)[\ =] ]]; }

# Prints "WIDTH LAYERS SUBWORDS", or nothing if nmt-train refuses its flags. It starts from the model that nmt-train would
# choose, as the text and the limit can teach no larger one.
choose_student_size() {
  local pairs width layers fitted subwords expected is_enough
  local least=$((${#speedup} > 0 ? LEAST_WIDTH : LEAST_USUAL_WIDTH)) limit="there is no smaller student"
  pairs=$(wc -l <"$text/train.tsv")
  read -r width layers <<<"$(planned_size "$pairs")"
  [[ -n $layers ]] || return 0
  fitted=$(nmt-ckpt inspect "$teacher" --json --no-statistics |
    fit_student "${speedup:-$USUAL_SPEEDUP}" $least "$width" "$layers" "${vocab_size:-0}" "${vocab_size:-$(subwords_for_corpus "$pairs")}")
  read -r width layers subwords expected is_enough <<<"$fitted"
  say "chose --width $width --layers $layers --vocab-size $subwords, for about $expected times the teacher's speed"
  ((width <= LEAST_WIDTH)) || limit="a smaller student would lose much quality; to have one all the same, give --speedup"
  $is_enough || say "that is less than ${speedup:-$USUAL_SPEEDUP} times, but $limit"
  echo "$width $layers $subwords"
}

# Sets `vocab_size` and adds to `train_flags`. The sizes follow the options until training begins, and then stay.
# A folder that has no record had its sizes from the user, or from nmt-train.
size_student() {
  local record=$dir/.student-size earlier='' size='' width layers files=("$tokenizer")
  [[ ! -f $record ]] || earlier=$(<"$record")
  if [[ -d $dir/run ]]; then
    size=$earlier
    [[ -z $speedup || ${size##* } == "$speedup" ]] || die "$dir was trained for another speed; give another folder with -o"
  elif $is_sized_here; then
    step "Size the student"
    size=$(choose_student_size)
    size=${size:+$size ${speedup:-$USUAL_SPEEDUP}}
  fi
  if [[ $size != "$earlier" ]]; then
    list_shards "$dir"/shards/{train,valid}
    rm -f "${files[@]}"
    into "$record" echo "$size"
  fi
  [[ -n $size ]] || return 0
  read -r width layers vocab_size _ <<<"$size"
  train_flags=(--width "$width" --layers "$layers" "${train_flags[@]}")
}
