#!/bin/sh
# Formats, tests and lints the shipped Rego, and each example's Rego on top of it.
set -eu

examples=$(git ls-files --cached --others --exclude-standard '*.rego' | grep -v '^policies/' |
    xargs -n 1 dirname | sort -u)

# shellcheck disable=SC2086
opa fmt --fail --list policies $examples
opa check --strict policies
opa test --fail-on-empty policies
regal lint policies
for folder in $examples; do
    opa test --fail-on-empty --run 'data.stanchion.rules' policies "$folder"
    regal lint "$folder"
done
