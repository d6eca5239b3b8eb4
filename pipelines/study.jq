# Words for the tables of scaling.sh and ablation.sh. Their input is the array of a run's records; see nmt-run(5).

def records($event): map(select(.event == $event));
def start: records("start")[0];
def diverged: records("end")[-1].reason == "diverged";
def total(field): map(field) | add;
def cpu_threads: start.ranks | map(select(.device | startswith("CPU")).threads) | add // 0;

def grouped: round | tostring | if length > 3 then (.[:-3] | tonumber | grouped) + "," + .[-3:] else . end;
def decimals($places): (. * pow(10; $places) | round | tostring) as $digits
  | ([range($places + 1 - ($digits | length)) | "0"] | join("")) + $digits | .[:-$places] + "." + .[-$places:];
def percent: "\(100 * . | round)%";
def table_row: "| " + join(" | ") + " |";

def setting: start | "`\(.settings.arch)`, \(.parameters | grouped) parameters, \(.settings.optimizer); ranks of "
  + (.ranks[0] | "\(.threads) thread\(if .threads == 1 then "" else "s" end) on \(.device)");

# These two take `train` records.
def speed: total(.tokens) / total(.seconds);
def network_share: total(.ranks | total(.communication_seconds) / length) / total(.seconds);

# Each validation on the first set, with the updates and the training time before it.
def curve: records("valid")[0].set as $set | [foreach .[] as $record (0;
  . + (if $record.event == "train" then $record.seconds else 0 end);
  if $record.event == "valid" and $record.set == $set and $record.nll != null
  then {seconds: ., update: $record.update, nll: $record.nll} else empty end)];

# Where the curve first reaches a perplexity, or null. The log of the perplexity is taken as straight between two
# validations. If the first is already there, the result is only a `bound`.
def reaching($perplexity): ($perplexity | log) as $nll | curve | (map(.nll <= $nll) | index(true)) as $at
  | if $at == null then null
    elif $at == 0 then .[0] + {bound: true}
    else .[$at - 1] as $before | .[$at] as $after | (($before.nll - $nll) / ($before.nll - $after.nll)) as $share
      | def between(field): ($before | field) * (1 - $share) + ($after | field) * $share;
        {seconds: between(.seconds), update: between(.update)}
    end;
