#!/usr/bin/env bats
# nmt-ckpt import, trim and tag, and imported models in the other tools. tests/peers/random_models.py made the fixtures,
# with random weights, and recorded beside each what transformers makes of pairs.tsv.
load training

FIXTURES=$ROOT/tests/fixtures/pretrained
PAIRS=$FIXTURES/pairs.tsv
FAMILIES=(t5 madlad marian m2m100 nllb)
EXACT=(--precision fp32 --length-penalty 0 --device cpu --threads 1)
STEADY=(--precision fp32 --device cpu --threads 1 --log-every 1)

setup_file() {
  make_number_shards
  for family in "${FAMILIES[@]}"; do
    mapfile -t given < <(jq --raw-output '.flags[]' "$FIXTURES/$family.json")
    nmt-ckpt import "$FIXTURES/$family" "${given[@]}" -o "$family"
    nmt-bpe -m "$family" "$PAIRS" | nmt-shard --vocab "$family" -o "$family.shards"
  done
}

recorded() { jq --raw-output "$2" "$FIXTURES/$1.json"; }
scores() { nmt-translate "$1" "${2:-$PAIRS}" --score-pairs "${EXACT[@]}" "${@:3}"; }

# changed FAMILY FILE FILTER: a copy of the fixture in the folder `changed`, with a JSON file edited.
changed() {
  rm -rf changed && cp -r "$FIXTURES/$1" changed
  jq "$3" "$FIXTURES/$1/$2" >"changed/$2"
}

@test "import: every family has the tokens, pair scores and greedy search of transformers" {
  for family in "${FAMILIES[@]}"; do
    nmt-shard dump "$DATA/$family.shards" | diff <(recorded "$family" '.tokens[]') -
    close <(scores "$DATA/$family") <(recorded "$family" '.scores[]') 0.002
    head -n 3 "$PAIRS" | cut -f 1 | nmt-translate "$DATA/$family" --no-protect --beam 1 --n-best 1 "${EXACT[@]}" | cut -f 2 >greedy
    close greedy <(recorded "$family" '.greedy_scores[]') 0.002
  done
}

@test "import: every family trains with the loss and gradient norm of transformers" {
  for family in "${FAMILIES[@]}"; do
    nmt-train --data "$DATA/$family.shards" --init-from "$DATA/$family" -o "$family" "${STEADY[@]}" --max-updates 1 \
      --batch-tokens 9999 --dropout 0 --attention-dropout 0 --ffn-dropout 0 --word-dropout 0 --label-smoothing 0
    close <(logged "$family" train '.loss, .grad_norm') <(recorded "$family" '.loss, .gradient_norm') 0.001
  done
}

@test "import: a run is the same on two ranks and across a resume, and its models average, ensemble and sample" {
  needs_mpi
  for family in madlad marian; do
    given=(--data "$DATA/$family.shards" --init-from "$DATA/$family" "${STEADY[@]}" --batch-tokens 60 --lr 0.01
      --schedule constant --warmup 1 --dropout 0.1 --attention-dropout 0.1 --ffn-dropout 0.1 --word-dropout 0.1)
    nmt-train "${given[@]}" -o whole --max-updates 6
    mpirun --oversubscribe --bind-to none -n 2 nmt-train "${given[@]}" -o parts --max-updates 3
    nmt-train "${given[@]}" -o parts --max-updates 6
    same_losses whole parts 6 0.0001
    nmt-avg whole parts -o mean
    close <(scores mean) <(scores whole "$PAIRS" --ensemble parts) 0.05
    [[ $(nmt-translate mean --sample --n-best 3 <<<'the dog' | wc -l) == 3 ]]
    nmt-ckpt export whole -o "$family"
    rm -r whole parts
  done
}

@test "import: with AVX2 alone it is tuned in int16, and --precision int8 is warned of" {
  grep -q avx2 /proc/cpuinfo || skip "this processor has no AVX2"
  given=(--data "$DATA/t5.shards" --init-from "$DATA/t5" --device cpu --max-updates 1)
  NMT_MAX_ISA=avx2 run -0 nmt-train "${given[@]}" -o fine
  [[ $output == *", int16"* && $output != *coarse* ]]
  NMT_MAX_ISA=avx2 run -0 nmt-train "${given[@]}" -o asked --precision int8
  [[ $output == *"int8 is too coarse"* ]]
}

@test "import: rates follow the tensors' sizes unless --lr is given, also across a resume" {
  given=(--data "$DATA/t5.shards" --init-from "$DATA/t5" --device cpu --precision fp32 --threads 1 --log-every 1 --max-updates 4)
  nmt-train "${given[@]}" -o whole
  run -75 nmt-train "${given[@]}" -o parts --stop-after 2
  nmt-train -o parts --device cpu --precision fp32 --threads 1
  nmt-ckpt diff whole parts
  nmt-train "${given[@]}" -o alike --lr "$(logged whole start .settings.lr)"
  [[ $(logged whole start '.settings["lr-by-size"]') == 1 && $(logged alike start '.settings["lr-by-size"]') == 0 ]]
  run -1 nmt-ckpt diff whole alike
  fails_with 2 "needs --optimizer adamw" nmt-train "${given[@]}" -o refused --optimizer muon --lr-by-size 1
}

@test "import: the prefix and tags come off again, go on each part of a long line, and are checked in shards" {
  for family in "${FAMILIES[@]}"; do
    head -n 5 "$PAIRS" | nmt-bpe -m "$DATA/$family" | nmt-bpe decode -m "$DATA/$family" | diff <(head -n 5 "$PAIRS") -
    cut -f 1 "$PAIRS" | nmt-bpe -m "$DATA/$family" >source
    cut -f 2 "$PAIRS" | nmt-bpe -m "$DATA/$family" --target >target
    nmt-shard source target --vocab "$DATA/$family" -o shards
    cmp shards/shard-00000.bin "$DATA/$family.shards/shard-00000.bin"
    fails_with 1 "does not have the prefix or tags*--target" nmt-shard source source --vocab "$DATA/$family" -o shards
  done
  sentence='the dog runs under the green house.'
  expected=$(nmt-translate "$DATA/t5" --no-protect --beam 1 --n-best 1 "${EXACT[@]}" <<<"$sentence" | cut -f 2)
  for ((i = 0; i < 120; i++)); do printf '%s ' "$sentence"; done | nmt-translate "$DATA/t5" --no-protect --beam 1 --n-best 1 "${EXACT[@]}" | cut -f 2 >parts
  close parts <(echo "$expected") 0.002
}

@test "import: an export comes back with the same weights, tokenizer and direction" {
  for family in "${FAMILIES[@]}"; do
    nmt-ckpt export "$DATA/$family" -o hf
    [[ $(jq .model_type hf/config.json) == "$(jq .model_type "$FIXTURES/$family/config.json")" ]]
    nmt-ckpt import hf -o again
    cmp again "$DATA/$family"
  done
}

@test "import: each export of a model of ours comes back as it was" {
  nmt-bpe learn "$DATA/train.tsv" --vocab-size 300 --reserve '<2de>' -o bpe
  nmt-bpe -m bpe "$DATA/valid.tsv" | nmt-shard --vocab bpe -o shards
  for choice in pre:hf post:hf post:marian; do
    [[ -e ${choice%:*} ]] || nmt-train --data shards "${MODEL[@]}" --norm "${choice%:*}" --max-updates 2 -o "${choice%:*}"
    nmt-ckpt export "${choice%:*}" --format "${choice#*:}" -o hf
    nmt-ckpt import hf -o again
    nmt-ckpt diff "${choice%:*}" again
    nmt-translate again -m bpe <<<one # refuses any other tokenizer than the model's
  done
  nmt-ckpt export post --segmented -o hf
  nmt-ckpt import hf -o again
  nmt-ckpt diff post again
  fails_with 1 "only a post-norm model" nmt-ckpt export pre --format marian -o other
  fails_with 2 "takes no prefix" nmt-ckpt import hf --prefix x -o other
}

@test "import: an unknown family, setting or tensor is refused by name" {
  refused() {
    changed "$1" "$2" "$3"
    fails_with 1 "$4" nmt-ckpt import changed --langs en,de -o out
  }
  refused t5 config.json '.model_type = "bart"' 'model_type = "bart"*marian*m2m_100*t5'
  refused t5 config.json '.feed_forward_proj = "gated-mish"' 'feed_forward_proj = "gated-mish"'
  refused t5 config.json '.quantization_config = {bits: 4}' quantization_config
  refused madlad config.json '.num_layers = 1' 'has the tensor*encoder.block.1'
  refused madlad config.json '.num_layers = 3' 'lacks the tensor encoder.block.2'
  refused madlad config.json '.d_ff = 16' 'wi_0.weight of 12 x 8*calls for 16 x 8'
  refused madlad config.json '.d_model = "wide"' 'd_model = "wide"*whole number'
  refused madlad config.json '.relative_attention_max_distance = 99999' 'outside our limits'
  refused madlad tokenizer_config.json '.tokenizer_class = "ByT5Tokenizer"' 'tokenizer_class = "ByT5Tokenizer"'
  refused madlad model.safetensors.index.json '.weight_map.x = "../other"' 'not in its folder'
  refused marian config.json '.share_encoder_decoder_embeddings = false' share_encoder_decoder_embeddings
  refused marian tokenizer_config.json '.separate_vocabs = true' separate_vocabs
  refused marian vocab.json 'with_entries(select(.key | test("^[<>]")))' 'vocab.json lacks * pieces of source.spm'
  refused marian tokenizer_config.json '.added_tokens_decoder["9999"] = {content: "<new>"}' '<new>*id 9999'
  refused m2m100 config.json '.decoder_ffn_dim = 4' 'decoder_ffn_dim = 4'
  refused nllb tokenizer_config.json '.legacy_behaviour = true' legacy_behaviour
  refused nllb tokenizer.json '.normalizer = {type: "Lowercase"}' Lowercase
  [[ ! -e out ]]
}

@test "import: a wrong or missing language lists the right ones" {
  fails_with 2 "no language*it*it has deu_Latn, eng_Latn, fra_Latn" nmt-ckpt import "$FIXTURES/nllb" --langs eng_Latn,it -o out
  fails_with 2 "no language*xx*it has af, am, *, zu" nmt-translate "$DATA/m2m100" --language xx </dev/null
  fails_with 2 "it has deu, nld" nmt-ckpt import "$FIXTURES/marian" --prefix '>>fra<<' -o out
  fails_with 2 "it has de, fr" nmt-ckpt tag "$DATA/madlad" --langs en,xx -o out
  fails_with 2 "two languages" nmt-ckpt import "$FIXTURES/nllb" --langs eng_Latn -o out
  [[ ! -e out ]]
  nmt-ckpt import "$FIXTURES/marian" -o open
  sed 's/^/>>deu<< /' "$PAIRS" >tagged.tsv
  close <(scores open tagged.tsv) <(recorded marian '.scores[]') 0.002
}

# The recorded scores are for English to German.
@test "import: a request chooses the direction by ordinary codes, whatever the stored default" {
  changed t5 config.json '.task_specific_params = {translation_en_to_de: {prefix: "play with water "}, translation_en_to_fr: {prefix: "the "}}'
  for choice in changed:en,fr "$FIXTURES"/{madlad:'de,fr',marian:'en,nl',m2m100:'de,fr',nllb:'fr,en'}; do
    folder=${choice%:*} && family=${folder##*/} && family=${family/changed/t5}
    nmt-ckpt import "$folder" --langs "${choice##*:}" -o other
    nmt-ckpt import "$folder" -o open
    for stored in other open; do
      asked=(--source-language en-GB --language de-AT)
      close <(scores $stored "$PAIRS" "${asked[@]}") <(recorded "$family" '.scores[]') 0.002
      head -n 3 "$PAIRS" | cut -f 1 | nmt-translate $stored "${asked[@]}" --no-protect --beam 1 --n-best 1 "${EXACT[@]}" | cut -f 2 >greedy
      close greedy <(recorded "$family" '.greedy_scores[]') 0.002
    done
    same_output scores other -- scores open "$PAIRS" --source-language "${choice: -5:2}" --language "${choice: -2}"
    nmt-ckpt export open -o hf && nmt-ckpt import hf -o again && cmp open again && rm -r hf
  done
  fails_with 2 "has no default; give --source-language and --language" nmt-translate open --language de </dev/null
  nmt-ckpt import changed --langs en,fr -o t5
  fails_with 2 "translates from en into de, fr" nmt-translate t5 --language it </dev/null
}

@test "import: another direction keeps the other words of a prefix, and a tag stands only once" {
  prefix() { nmt-ckpt inspect "$1" --json | jq --raw-output .imported.prefix; }
  nmt-ckpt import "$FIXTURES/marian" --prefix '>>nld<< the' -o tagged
  changed t5 config.json '.task_specific_params.translation_en_to_fr.prefix = "translate English to French: "'
  nmt-ckpt import changed --prefix 'translate English to German: the' -o t5
  for flag in --langs --corpus-langs; do
    nmt-ckpt tag tagged $flag en,de -o turned
    [[ $(prefix turned) == '>>deu<< the' ]]
    nmt-ckpt tag t5 $flag en,fr -o turned
    [[ $(prefix turned) == 'translate English to French: the' ]]
  done
  same_output scores turned -- scores t5 "$PAIRS" --language fr
  nmt-ckpt tag tagged --langs en,de --prefix '>>deu<< dog' -o turned
  [[ $(prefix turned) == '>>deu<< dog' ]]
  fails_with 2 "asks for >>nld<<, but the languages for >>deu<<" nmt-ckpt tag tagged --langs en,de --prefix '>>nld<<' -o other
}

@test "import: a T5 of an earlier release, asked for another language, says to import it again" {
  fails_with 2 "into de, not fr; import this T5 again" nmt-translate "$ROOT/tests/formats/release-51f65bc/model-t5.safetensors" --language fr </dev/null
}

# shellcheck disable=SC1112,SC2016 # The marks are meant, and the backquotes are Markdown.
@test "import: an export's card names the marks that must be made plain, and its programs replace them" {
  nmt-ckpt export "$DATA/marian" -o hf
  grep 'first replace each of.*`[^`]*’[^`]*` by `'"'"'`' hf/README.md
  [[ $(grep -c "^plain = str.maketrans(.*\"’\":\"'\"" hf/README.md) == 2 && $(grep -c 'line.translate(plain)' hf/README.md) == 2 ]]
  nmt-ckpt import "$ROOT/tests/fixtures/toolkits/listed" -o listed
  nmt-ckpt export listed -o npz
  grep 'first replace each of.*’' npz/README.md
  train 1 ours --max-updates 1
  nmt-ckpt export ours -o own
  run -1 grep -e 'first replace' -e plain own/README.md
}

@test "import: a mark that the vocabulary lacks takes its plain form, on both sides" {
  nmt-ckpt extend "$DATA/marian" - -o plain <<<$'\'"-\t\'"-'
  # shellcheck disable=SC1112 # The marks are meant.
  printf '“a’s” – a\t«\xc2\xa0der\xc2\xa0»—‘a’\n' | nmt-bpe -m plain | nmt-shard --vocab plain -o shards
  [[ $(nmt-shard dump shards | nmt-bpe decode -m plain) == $'"a\'s" - a\t"der" - \'a\'' ]]
}

@test "import: Marian's output layer is tied unless its configuration says otherwise" {
  nmt-ckpt export "$DATA/marian" -o hf
  # A copy of the embedding's entry that points at other values.
  size=$(od -An -N8 -tu8 hf/model.safetensors)
  head -c $((8 + size)) hf/model.safetensors | tail -c +9 >header
  bytes=$(jq '.["model.shared.weight"].data_offsets | .[1] - .[0]' header) end=$(jq '[.[].data_offsets[1]?] | max' header)
  jq -cj --argjson at "[$end, $((end + bytes))]" '.["lm_head.weight"] = (.["model.shared.weight"] | .data_offsets = $at)' header >longer
  { printf '\0\0\1\0\0\0\0\0%-65536s' "$(<longer)" && tail -c +$((9 + size)) hf/model.safetensors && head -c "$bytes" /dev/zero; } >junk
  mv junk hf/model.safetensors
  nmt-ckpt import hf -o again
  nmt-ckpt diff again "$DATA/marian"
  sed -i 's/"tie_word_embeddings": true/"tie_word_embeddings": false/' hf/config.json
  nmt-ckpt import hf -o untied
  [[ $(nmt-ckpt inspect untied --json | jq -r .config.tied) == source,target ]]
}

@test "extend: new characters are spelt inside words, other text keeps its tokens, and the export comes back" {
  printf 'the Łódź dog 中文\tDateiÖffnen ☃\n' >new.tsv
  head -n 2 "$PAIRS" >old.tsv
  for family in "${FAMILIES[@]}"; do
    nmt-ckpt extend "$DATA/$family" new.tsv -o wider
    nmt-bpe -m wider new.tsv | nmt-shard --vocab wider -o shards
    nmt-shard dump shards | nmt-bpe decode -m wider | diff new.tsv -
    same_output nmt-bpe -m wider old.tsv -- nmt-bpe -m "$DATA/$family" old.tsv
    nmt-ckpt export wider -o hf
    nmt-ckpt import hf -o again
    nmt-ckpt diff wider again
    same_output nmt-bpe -m wider new.tsv -- nmt-bpe -m again new.tsv
  done
  fails_with 2 "nmt-ckpt extend" nmt-ckpt tag "$DATA/t5" --add Ö -o out
}

@test "import: missing, cut and damaged files are named, and the folder is never written to" {
  fails_with 1 "has no config.json" nmt-ckpt import . -o out
  for family in t5 marian m2m100; do
    changed $family config.json .
    weights=$(find changed -name '*.bin' -o -name '*.safetensors')
    fails_with 2 "$weights" nmt-ckpt import changed -o "$weights"
    truncate --size -40 "$weights"
    fails_with 1 "$weights cannot be read" nmt-ckpt import changed --prefix the --langs "en,$([[ $family == marian ]] && echo deu || echo de)" -o out
  done
  changed m2m100 config.json .
  flip_bit changed/pytorch_model.bin 12000
  fails_with 1 "zip archive is damaged" nmt-ckpt import changed --langs en,de -o out
  echo 'version https://git-lfs.github.com/spec/v1' >changed/pytorch_model.bin
  fails_with 1 "git lfs pull" nmt-ckpt import changed --langs en,de -o out
  rm changed/vocab.json
  fails_with 1 "changed*download all the files" nmt-ckpt import changed --langs en,de -o out
  [[ ! -e out ]]
}

@test "trim: the texts keep their tokens, other text is still spelt, and scores only rise" {
  train 1 ours --max-updates 20
  printf 'one two.\teins zwei.\n' >ours.tsv
  head -n 1 "$PAIRS" >kept.tsv
  for full in ours "${FAMILIES[@]/#/$DATA/}"; do
    [[ $full == ours ]] && kept=ours.tsv other=$DATA/valid.tsv || kept=kept.tsv other=$PAIRS
    nmt-ckpt trim "$full" "$kept" -o small
    (($(nmt-ckpt inspect small --json | jq .config.vocabulary) < $(nmt-ckpt inspect "$full" --json | jq .config.vocabulary) - 9))
    same_output nmt-bpe -m small "$kept" -- nmt-bpe -m "$full" "$kept"
    scores small "$kept" >trimmed
    scores "$full" "$kept" | paste trimmed - | awk 'NR == 1 { right = $1 > $2 && $1 < $2 / 2 } END { exit !right }'
    head -n 5 "$other" | grep -v ü >other.tsv # the M2M100 fixture has no id for it
    nmt-bpe -m small other.tsv | nmt-shard --vocab small -o shards
    nmt-shard dump shards | nmt-bpe decode -m small | diff other.tsv -
    nmt-ckpt export small -o hf
    nmt-ckpt import hf -o again
    nmt-ckpt diff small again
  done
  nmt-ckpt trim ours ours.tsv -o plain
  echo '{"source": "\u006fne two.", "target": "eins zwei.", "note": "six ten"}' >ours.jsonl
  echo '<tmx><body><tu><note>six</note><tuv lang="en"><seg>one two.</seg></tuv><tuv lang="de"><seg>eins zwei.</seg></tuv></tu></body></tmx>' >ours.tmx
  for file in ours.jsonl ours.tmx; do
    nmt-ckpt trim ours $file -o small
    nmt-ckpt diff plain small
  done
  fails_with 1 "has no text" nmt-ckpt trim ours /dev/null -o out
  fails_with 2 kept.tsv nmt-ckpt trim small kept.tsv -o kept.tsv
}

@test "tag: a new language starts out as another, and a new tag stays whole" {
  nmt-ckpt tag "$DATA/nllb" --add gsw_Latn --like eng_Latn --langs gsw_Latn,deu_Latn -o swiss
  [[ $(printf 'the\tder\n' | nmt-bpe -m swiss) == 'gsw_Latn ▁'*$'\tdeu_Latn ▁'* ]]
  close <(scores swiss) <(recorded nllb '.scores[]') 0.9
  nmt-ckpt tag "$DATA/t5" --prefix '' -o plain
  [[ $(nmt-bpe -m plain <<<the | tr -d " ") == ▁the ]]
  fails_with 1 "different prefixes" nmt-translate plain --ensemble "$DATA/t5" </dev/null
  nmt-ckpt inspect swiss --json | jq --exit-status '.imported == {family: "NLLB", prefix: "gsw_Latn", target_tag: "deu_Latn"}'

  train 1 ours --max-updates 2
  nmt-ckpt tag ours --add '<formal>' --add '<2fr>' -o tagged
  printf '<formal> one <2fr>\teins\n' | nmt-bpe -m tagged | nmt-shard --vocab tagged -o shards
  [[ $(nmt-shard dump shards) == $'▁ <formal> ▁one ▁ <2fr>\t▁eins' ]]
  nmt-train --data shards --init-from tagged -o further --max-updates 1 --device cpu
  fails_with 2 "has the token*<2fr>*already" nmt-ckpt tag tagged --add '<2fr>' -o out
  fails_with 2 "cannot be a tag" nmt-ckpt tag tagged --add 'two words' -o out
  fails_with 2 "takes no prefix" nmt-ckpt tag tagged --prefix '<2fr>' -o out
}

@test "formats: a checkpoint of version 2, with its tokenizer of version 2, opens" {
  grep -qa '"nmt.format_version":"2"' "$ROOT/tests/formats/imported-v2.safetensors"
  close <(scores "$ROOT/tests/formats/imported-v2.safetensors") <(recorded marian '.scores[]') 0.002
}
