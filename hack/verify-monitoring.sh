#!/usr/bin/env bash
# Runs the unit tests of the alerts, and checks that they and the dashboard ask only for metrics that exist.
set -euo pipefail
cd "$(dirname "$0")/.."
files=charts/nodemark/files

promtool test rules test/chart/testdata/alerts_test.yaml

# promtool parses queries only as rules, so each panel becomes one.
# They are taken out first, because a failure inside <(...) would pass as "0 rules found".
panels=$(grep -oE '"expr": *"([^"\\]|\\.)*"' $files/dashboard.json | sed 's/.*/  - {record: panel, &}/')
promtool check rules --lint=none <(printf 'groups:\n- name: dashboard\n  rules:\n%s\n' "$panels")

grep -ohE 'nodemark_\w+' $files/* | sort -u | while read -r metric; do
  grep -q "\"$metric\"" agent/metrics.go || { echo "$files uses $metric, which agent/metrics.go lacks" >&2; exit 1; }
done
