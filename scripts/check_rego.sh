#!/bin/sh
# Formats, tests and lints the shipped Rego, and each folder of example Rego on top of it.
# shellcheck disable=SC2086  # the lists of paths are meant to be split
set -eu

shipped=$(find policies -name '*.rego' ! -name '*_test.rego')
examples=$(find . -name '*.rego' ! -path './policies/*' ! -path './tests/*' ! -path './.*' \
    -exec dirname {} \; | sort -u)

opa fmt --fail --list policies $examples
opa test --fail-on-empty policies
regal lint policies
for folder in $examples; do
    echo "$folder"
    opa test --fail-on-empty --ignore '*.yaml' $shipped "$folder"
    regal lint "$folder"
done
