#!/bin/bash
# PID 1 of a test's namespace. Each line of input kills the helper and starts another. It prints the real-time signals that it gets.
# Takes the binary, a folder of its own, and "host" to show the helper the namespace as the machine's first.
set -eu
[[ $$ == 1 ]] || exit 1
mkdir "$2/proc"
mount -t proc proc "$2/proc"
printf systemd >"$2/proc/1/comm"
if [[ $3 == host ]]; then
  mount -t tmpfs tmpfs /proc
  mkdir -p /proc/self/ns
  ln -s "$2"/proc/{1,sys,uptime} /proc/
  ln -s 'pid:[4026531836]' /proc/self/ns/pid
  ln -s "$1" /proc/self/exe
else
  mount --bind "$2/proc" /proc
fi
for signal in {34..64}; do
  # shellcheck disable=SC2064
  trap "echo signal $signal" "$signal"
done
while read -r _; do
  if [[ -n ${helper:-} ]]; then
    echo "killing $(basename "$(readlink "$2/proc/$helper/exe")")"
    kill -KILL "$helper"
    wait "$helper" || true
  fi
  "$1" reboot-helper &
  helper=$!
done
