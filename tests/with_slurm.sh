#!/usr/bin/env bash
# Run a command beside a one-node SLURM that lives in a temporary folder.
# Call it under `unshare --net --mount`: the daemons then see only a private loopback and a private /etc/slurm.
set -euo pipefail
home=$(mktemp -d)
node=$(hostname -s)
trap 'kill $(jobs -p); wait; rm -rf "$home"' EXIT
chmod 755 "$home"
mkdir "$home"/{etc,state,spool}

ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo() fails with no address but 127.0.0.1
mount --bind "$home/etc" /etc/slurm # the executor drops SLURM_CONF, so the default path must hold our file

# MinJobAge keeps finished jobs, for the tests to ask about.
printf '%s\n' >/etc/slurm/slurm.conf \
    ClusterName=test SlurmUser=root "SlurmctldHost=$node(127.0.0.1)" \
    "AuthInfo=socket=$home/munge" CommunicationParameters=NoCtldInAddrAny,NoInAddrAny \
    "StateSaveLocation=$home/state" "SlurmdSpoolDir=$home/spool" \
    "SlurmctldPidFile=$home/controller.pid" "SlurmdPidFile=$home/node.pid" \
    MinJobAge=3600 ProctrackType=proctrack/linuxproc SelectType=select/cons_tres SelectTypeParameters=CR_Core \
    "NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000" \
    "PartitionName=all Nodes=$node Default=YES State=UP"

mungekey --create --keyfile="$home/key"
munged --foreground --key-file="$home/key" --socket="$home/munge" \
    --pid-file="$home/munge.pid" --seed-file="$home/seed" &>"$home/munge.log" &
for _ in {1..50}; do [[ -S $home/munge ]] || sleep 0.1; done
slurmctld -D -c &>"$home/controller.log" &
slurmd -D &>"$home/node.log" &
for _ in {1..30}; do [[ $(timeout 3 sinfo --noheader --format=%T) == idle ]] && break || sleep 1; done

"$@"
