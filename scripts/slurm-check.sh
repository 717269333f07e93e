#!/usr/bin/env bash
# Runs tests/slurm.ts against a throw-away Slurm of one node. See docs/launchers.md.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
  [[ $EUID == 0 ]] || { echo "slurmd needs root." >&2; exit 1; }
  for program in slurmctld slurmd srun munged ip; do
    command -v "$program" >/dev/null && continue
    echo "$program is missing: apt-get install --no-install-recommends slurmctld slurmd slurm-client munge iproute2" >&2
    exit 1
  done
  # srun listens on every interface, so it gets a network that has only loopback.
  exec unshare --net "$0" --inside
fi

cd "$(dirname "$0")/.."
ip link set lo up
# Slurm resolves no IPv4 address on a host whose only one is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

folder=$(mktemp -d)
daemons=()
finish() {
  local status=$?
  ((status == 0)) || tail -n 20 "$folder"/*.log >&2 || true
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$folder"
}
trap finish EXIT

await() {
  for _ in {1..300}; do
    "$@" && return
    sleep 0.1
  done
  echo "Never happened: $*" >&2
  return 1
}
node_is_idle() { [[ $(sinfo --noheader --format %T) == idle ]]; }

export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
NodeName=node NodeAddr=127.0.0.1 CPUs=1
PartitionName=main Nodes=node Default=YES
CONF

# munged wants a socket that all can reach.
chmod 755 "$folder"
mkdir "$folder/state" "$folder/spool"
mungekey --create --keyfile "$folder/munge.key"
munged --foreground --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
  --pid-file "$folder/munged.pid" --seed-file "$folder/munge.seed" &>"$folder/munged.log" &
daemons+=($!)
await test -S "$folder/munge.socket"
slurmctld -D &>"$folder/slurmctld.log" &
daemons+=($!)
slurmd -D -N node &>"$folder/slurmd.log" &
daemons+=($!)
await node_is_idle

srun --version
PATH=$PWD/node_modules/.bin:$PATH node --test-reporter spec tests/slurm.ts
