# Makes test hosts: network namespaces named $CLUSTER-1 and so on, at $NET.1 and so on, with no route out. They are joined
# by a switch in the namespace $CLUSTER-switch, which is at $NET.254.
export CLUSTER=${CLUSTER:-nmt$$}
NET=10.77.0
switch=$CLUSTER-switch made=() relay=''

remove_hosts() {
  local name
  [[ -z $relay ]] || kill "$relay"
  for name in "${made[@]}"; do ip netns del "$name"; done
}

add_namespace() {
  ip netns add "$1" || die "cannot make a network namespace; run this as root"
  made+=("$1")
  ip -n "$1" link set lo up
}

# Many kernels lack netem, and a relay that handles each packet of 1,500 bytes would take a core. Ours takes 64 KiB at a time.
start_relay() {
  local folder
  [[ $2 =~ ^[0-9]+(\.[0-9]+)?ms$ ]] || wrong_usage "ROUND_TRIP takes milliseconds, such as 20ms"
  folder=$(mktemp -d)
  "${CXX:-c++}" -std=c++20 -O1 "$PIPELINES/bench/delay.cpp" -o "$folder/delay"
  mkfifo "$folder/ready"
  ip netns exec "$switch" setpriv --pdeathsig KILL "$folder/delay" "$1" "${2%ms}" >"$folder/ready" &
  relay=$!
  read -r _ <"$folder/ready" || die "cannot make the delayed links; the kernel needs /dev/net/tun"
  rm -r "$folder"
}

# configure NAMESPACE NUMBER HOSTS: all namespaces share the kernel's table of learnt neighbours, which 32 hosts would fill.
configure() {
  local i
  {
    printf 'link set eth0 address 02:00:00:00:00:%02x up\naddr add %s/24 dev eth0\n' "$2" "$NET.$2"
    for i in $(seq "$3") 254; do
      ((i == $2)) || printf 'neigh add %s lladdr 02:00:00:00:00:%02x dev eth0\n' "$NET.$i" "$i"
    done
  } | ip -n "$1" -batch -
}

# make_hosts COUNT RATE [ROUND_TRIP]
make_hosts() {
  local i burst=256k
  [[ ! $2 =~ ^[0-9]{1,3}mbit$ ]] || burst=72k # A burst passes in no time, which would flatter a slow link.
  if [[ ! $1 =~ ^[1-9][0-9]*$ ]] || (($1 > 250)); then wrong_usage "there can be 1 to 250 hosts"; fi
  add_namespace "$switch"
  if [[ -n ${3-} ]]; then
    start_relay "$1" "$3"
    ip -n "$switch" link set port254 name eth0
  else
    ip -n "$switch" link add eth0 type bridge
  fi
  configure "$switch" 254 "$1"
  for i in $(seq "$1"); do
    add_namespace "$CLUSTER-$i"
    if [[ -n $relay ]]; then
      ip -n "$switch" link set "port$i" netns "$CLUSTER-$i" name eth0
    else
      ip -n "$switch" link add "port$i" master eth0 up type veth peer name eth0 netns "$CLUSTER-$i"
    fi
    configure "$CLUSTER-$i" "$i" "$1"
    tc -n "$CLUSTER-$i" qdisc add dev eth0 root tbf rate "$2" burst $burst latency 50ms
  done
}
