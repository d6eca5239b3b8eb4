#!/usr/bin/env bats
# nmt-filter, on sentences that a small grammar makes in English and German.
load training

# sentences COUNT SEED
sentences() {
  awk -v count="$1" -v state="$2" '
    function below(bound) { state = state * 16807 % 2147483647; return state % bound }
    function add(choices,   all, both) {
      split(all[1 + below(split(choices, all, ","))], both, "=")
      source = source " " both[1]
      target = target " " both[2]
    }
    BEGIN {
      while (count-- > 0) {
        source = target = ""
        add("The teacher=Der Lehrer,My sister=Meine Schwester,Our neighbour=Unser Nachbar,A child=Ein Kind,This woman=Diese Frau,Your friend=Dein Freund")
        add("buys=kauft,paints=malt,finds=findet,needs=braucht,brings=bringt,hides=versteckt,washes=wäscht,shows=zeigt")
        add("fresh=frische,small=kleine,heavy=schwere,yellow=gelbe,beautiful=schöne,cheap=billige,dirty=schmutzige")
        add("apples=Äpfel,chairs=Stühle,flowers=Blumen,shoes=Schuhe,bottles=Flaschen,boxes=Kisten,plates=Teller")
        add("in the garden=im Garten,at school=in der Schule,after work=nach der Arbeit,every morning=jeden Morgen,with pleasure=mit Vergnügen")
        print substr(source, 2) ".\t" substr(target, 2) "."
      }
    }'
}

setup_file() {
  cd "$DATA" || return
  sentences 600 1 >good
  cat >bad <<'PAIRS'
The teacher buys fresh apples.	The teacher buys fresh apples.
A child paints yellow flowers at school.	Un enfant peint des fleurs jaunes dans la cour de son école.
Mijn zus heeft elke ochtend kleine flessen nodig voor haar werk.	Meine Schwester braucht jeden Morgen kleine Flaschen.
My sister needs small bottles.	Моей сестре нужны маленькие бутылки.
Our neighbour washes dirty chairs.	Unser Nachbar wÃ¤scht schmutzige StÃ¼hle.
A child finds 25 apples in the garden.	Ein Kind findet 52 Äpfel im Garten.
This woman hides heavy boxes after work.	Dein Freund zeigt billige Schuhe jeden Morgen.
Your friend shows cheap shoes.	
PAIRS
  cat good bad >noisy
}

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  cp "$DATA"/{good,bad,noisy} .
}

reasons() { cut -f 1 "$1" | xargs; }

@test "filter: drops each kind of noise, lists and counts it, with or without --langs" {
  for langs in '' en,de eng_Latn,de-AT; do
    # shellcheck disable=SC2002 # The input is meant to be a pipe.
    cat noisy | nmt-filter ${langs:+--langs "$langs"} --dropped dropped 2>said | cmp - good
    [[ $(reasons dropped) == 'copy language language script garbled numbers misaligned empty' ]]
    [[ $(cut -f 2 dropped) == "$(seq 601 608)" ]]
    cut -f 3- dropped | cmp - bad
    grep -q 'kept 600 of 608 pairs; dropped 1 with an empty side, 1 garbled, 1 untranslated, .*2 in the wrong language' said
  done
  nmt-filter noisy --skip copy,numbers --skip garbled --skip misaligned --dropped dropped >/dev/null
  [[ $(reasons dropped) == 'language language script empty' ]]
}

@test "filter: on request, drops a pair that has lost or changed a placeholder or a tag" {
  # shellcheck disable=SC2016 # These are printf formats.
  printf '%s\t%s\n' 'Cannot open %s in %s' 'In %2$s lässt sich %1$s nicht öffnen' 'Cannot open %s' 'Öffnen ist nicht möglich' \
    'Hello, {name}!' 'Hallo, {Name}!' 'Press <b>this</b> key' 'Diese Taste </b>hier<b> drücken' >pairs
  nmt-filter pairs | cmp - pairs
  nmt-filter pairs --placeholders --skip placeholders | cmp - pairs
  nmt-filter pairs --placeholders --dropped dropped 2>said | cmp - <(head -n 1 pairs)
  [[ $(reasons dropped) == 'placeholders placeholders placeholders' ]]
  grep 'dropped 3 with mismatched placeholders' said
}

@test "filter: Serbian in Latin letters is not foreign for looking like Croatian or Bosnian" {
  for who in 'The teacher=Učitelj' 'My sister=Moja sestra' 'Our neighbour=Naš komšija' 'Your friend=Tvoj prijatelj'; do
    for what in 'buys fresh bread=kupuje svež hleb' 'writes a long letter=piše dugačko pismo' 'waits for the train=čeka voz' \
      'cannot open the file=ne može da otvori datoteku' 'uses a new program=koristi novi program'; do
      for when in 'every morning=svakog jutra' 'after work=posle posla' 'during the summer=tokom leta' 'in the library=u biblioteci'; do
        printf '%s %s %s.\t%s %s %s.\n' "${who%=*}" "${what%=*}" "${when%=*}" "${who#*=}" "${what#*=}" "${when#*=}"
      done
    done
  done >serbian
  # The identifier misjudges the last but one. Its words are known from the last, which it takes for Croatian.
  cat >>serbian <<'PAIRS'
The government has announced that the law will be changed.	Vlada je najavila da će zakon biti promenjen.
The largest allowed height of the picture in pixels	Najveća dozvoljena visina slike u pikselima
Horizontal position of the label within the frame	Vodoravni položaj oznake unutar okvira
Prints the names of the devices and their properties.	Ispisuje nazive uređaja i njihova svojstva.
Whether the edges of the panel should be visible	Da li ivice panela treba da budu vidljive
The key has an invalid value in this group.	Ključ ima neispravnu vrednost u ovoj grupi.
The width of the line with which the border is drawn	Širina linije kojom se iscrtava okvir
Sorting the nested tables has failed.	Neuspelo sortiranje ugnježdenih tabela.
Sorting nested tables is possible only when the user has chosen the columns.	Sortiranje ugnježdenih tabela moguće je samo kada je korisnik odabrao kolone.
PAIRS
  { cat serbian && sed -n 2p bad; } | nmt-filter --langs en,sr --skip misaligned --dropped dropped | cmp - serbian
  [[ $(reasons dropped) == language ]]
}

@test "filter: a file as Windows saves it, or compressed, gives the same pairs" {
  { printf '\357\273\277' && sed 's/$/\r/' noisy && printf '\r\n'; } | gzip >windows.gz
  nmt-filter windows.gz | cmp - good
}

@test "filter: --scores answers each line, and --keep takes the best by those scores, in order" {
  nmt-filter noisy --scores --threads 1 >scores
  nmt-filter noisy --scores --threads 3 | cmp - scores
  [[ $(grep -cE '^-?[0-9]+\.[0-9]{3}$' scores) == 608 && $(grep -n '^-' scores | cut -d : -f 1) == "$(seq 601 608)" ]]
  nl scores | LC_ALL=C sort -s -k 2,2gr | sed -n 1,152p | awk 'NR == FNR { best[$1]; next } FNR in best' - noisy >best
  nmt-filter --keep 0.25 --dropped dropped <noisy | cmp - best
  nmt-filter noisy --keep 25% | cmp - best
  [[ $(grep -c ^rank dropped) == 448 && $(wc -l <dropped) == 456 ]]
  sentences 30000 2 >large
  nmt-filter large --keep 1 | cmp - large
}

@test "filter: a few pairs are left alone, unless --trusted pairs teach the words" {
  { sentences 5 3 && sed -n 7p bad; } >few
  nmt-filter few 2>said | cmp - few
  grep -q 'give --trusted' said
  nmt-filter few --trusted good | cmp - <(head -n 5 few)
}

@test "filter: short phrases, tagged pairs and languages that the identifier lacks are kept" {
  printf 'OK\tOK\nCancel\tAbbrechen\n%%s: %%d\t%%s: %%d\nNew York\tNew York\nCafé au lait\tMilchkaffee\n' | cat good - >short
  nmt-filter short --langs en,de | cmp - short
  sed -n '2s/^/<2fr> /p' bad | cat good - >tagged
  nmt-filter tagged --skip misaligned | cmp - tagged
  nmt-filter good --langs en,gsw 2>said | cmp - good
  grep -q 'does not know gsw' said
}

@test "filter: it warns of a corpus whose lines are all out of step" {
  paste <(cut -f 1 good) <(cut -f 2 good | tac) >reversed
  paste <(cut -f 1 good) <(cut -f 2 good | tail -n +2) >shifted
  for corpus in reversed shifted; do [[ $(nmt-filter $corpus 2>&1 >/dev/null) == *'check that the lines are aligned'* ]]; done
  nmt-filter noisy 2>said >/dev/null
  [[ $(<said) != *warning* ]]
}

@test "filter: a model finds misaligned pairs among a few, and does not favour copies" {
  nmt-bpe learn good --vocab-size 500 -o bpe
  { cat good && head -n 200 good | cut -f 1 | sed 's/.*/&\t&/'; } | nmt-bpe -m bpe | nmt-shard --vocab bpe -o shards
  nmt-train --data shards "${MODEL[@]}" --max-updates 500 -o run
  { sentences 12 3 && sed -n 7p bad && head -n 1 good | cut -f 1 | sed 's/.*/&\t&/'; } >few
  nmt-filter few -m run --device cpu | cmp - <(head -n 12 few)
  nmt-filter few -m run --device cpu --scores --skip copy --threads 1 >scores
  nmt-filter few -m run --device cpu --scores --skip copy --threads 2 | cmp - scores
  [[ $(nl scores | LC_ALL=C sort -k 2,2g | head -n 2 | awk '{ print $1 }' | xargs) == '13 14' ]]
  fails_with 2 'would overwrite' nmt-filter few -m run -o "$(find run -name '*.safetensors' | head -n 1)"
}

@test "filter: bad input and wrong flags are named, and no file is harmed" {
  echo before >out
  fails_with 1 'most sources seem to be in en, not de' nmt-filter good --langs de,en -o out
  fails_with 1 'line 2 has 2 tabs*nmt-clean' nmt-filter <(printf 'a\tb\na\tb\tc\n') -o out
  fails_with 1 'line 1 has no tab' nmt-filter good --trusted <(echo text) -o out
  fails_with 1 'line 1 is not valid UTF-8' nmt-filter <(printf 'a\t\377\n') -o out
  fails_with 1 'is empty' nmt-filter /dev/null -o out
  fails_with 1 'No space left' sh -c 'nmt-filter good >/dev/full'
  fails_with 1 'another --temp-dir' nmt-filter good --keep 0.5 --temp-dir absent -o out
  fails_with 2 'such as 0.8' nmt-filter good --keep 80
  fails_with 2 'such as en,de' nmt-filter good --langs English,German
  fails_with 2 'leave out --keep' nmt-filter good --keep 0.5 --scores
  fails_with 2 'misaligned' nmt-filter good --skip rank
  ln noisy link
  for flag in -o --dropped; do
    fails_with 2 'would overwrite' nmt-filter noisy "$flag" link
    fails_with 2 'would overwrite' nmt-filter good --trusted noisy "$flag" link
  done
  fails_with 2 'out' nmt-filter good -o out --dropped ./out
  [[ $(cat out) == before ]]
  cmp noisy "$DATA/noisy"
  [[ $(nmt-filter --help | tail -2) == Example:*nmt-filter* ]]
}
