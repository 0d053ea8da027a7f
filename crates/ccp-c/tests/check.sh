#!/bin/sh
# Checks that the header is the generated one, installs the library, and builds a C program against that.
# usage: check.sh FOLDER   FOLDER holds a finished build. Needs cbindgen, pkg-config and cmake.
set -eu
tests=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cbindgen --quiet --config "$tests/../cbindgen.toml" "$tests/../src/lib.rs" | diff "$tests/../include/ccp.h" -
"$tests/../install.sh" "$work/prefix" "$1"

# shellcheck disable=SC2046 # the flags are several words
cc -std=c99 -Wall -Wextra -Werror -pedantic "$tests/steps.c" -o "$work/steps" \
  $(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --cflags --libs ccp) -lm
LD_LIBRARY_PATH=$work/prefix/lib "$work/steps" "$work/step.npz"
"$1/ccp" solve "$work/step.npz" >/dev/null

cmake -S "$tests" -B "$work/cmake" -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build "$work/cmake" >/dev/null
"$work/cmake/shared_steps" "$work/shared.json"
"$work/cmake/static_steps" "$work/static.json"
