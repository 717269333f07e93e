#!/usr/bin/env bash
# Runs tests/slurm.ts against a throw-away Slurm of two nodes. See docs/launchers.md.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
  [[ $EUID == 0 ]] || { echo "slurmd needs root." >&2; exit 1; }
  for program in slurmctld slurmd srun munged ip; do
    command -v "$program" >/dev/null && continue
    echo "$program is missing: apt-get install --no-install-recommends slurmctld slurmd slurm-client munge iproute2" >&2
    exit 1
  done
  # srun listens on every interface, so it gets a network that has only loopback.
  exec unshare --net "$0" --inside "$@"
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
  # Only a job that is still this shell's own: the test ends it, and its id may have been reused since.
  for job in $(jobs -rp); do [[ $job != "${NODE2_PID:-}" ]] || kill -KILL "$job"; done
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
nodes_are_idle() { [[ $(sinfo --noheader --partition both --format "%D %T") == "2 idle" ]]; }

export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool-%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SlurmdTimeout=10
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001 CPUs=1
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002 CPUs=1
PartitionName=one Nodes=node1 Default=YES
PartitionName=both Nodes=node[1-2]
CONF

# munged wants a socket that all can reach.
chmod 755 "$folder"
mkdir "$folder/state" "$folder"/spool-node{1,2}
mungekey --create --keyfile "$folder/munge.key"
munged --foreground --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
  --pid-file "$folder/munged.pid" --seed-file "$folder/munge.seed" &>"$folder/munged.log" &
daemons+=($!)
await test -S "$folder/munge.socket"
slurmctld -D &>"$folder/slurmctld.log" &
daemons+=($!)
slurmd -D -N node1 &>"$folder/node1.log" &
daemons+=($!)
# In a process namespace of its own, so that one kill takes the daemon and all its jobs, as a power cut would.
unshare --pid --fork --kill-child --mount-proc slurmd -D -N node2 &>"$folder/node2.log" &
export NODE2_PID=$!
await nodes_are_idle

srun --version
PATH=$PWD/node_modules/.bin:$PATH node --test-reporter spec "${@:2}" tests/slurm.ts
