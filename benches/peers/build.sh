#!/bin/sh
# Installs the peers and the Python packages that the scripts here need, and builds the drivers.
# usage: build.sh [siconos|chrono|cholmod|pinocchio]   (default: all)
# Needs pip, apt-get for Siconos and CHOLMOD, and micromamba for Chrono. Everything built goes to $CCP_PEERS.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
out=${CCP_PEERS:-$HOME/.cache/ccp-peers}
chrono=$out/chrono
mkdir -p "$out"

python3 -m pip install -q numpy scipy h5py clarabel mujoco

if [ "${1:-siconos}" = siconos ]; then
  [ -d /usr/include/siconos ] || { apt-get update -q && apt-get install -qy libsiconos-numerics-dev libsuitesparse-dev time; }
  python3 -m pip install -q scikit-sparse==0.4.16
  cc -O2 -isystem /usr/include/siconos -isystem /usr/include/siconos/numerics -isystem /usr/include/suitesparse \
    "$here/siconos_peer.c" -o "$out/siconos_peer" -lsiconos_numerics -lm
fi
if [ "${1:-chrono}" = chrono ]; then
  [ -d "$chrono" ] || micromamba create -qy -p "$chrono" -c conda-forge pychrono=10.0.0 eigen
  # No -march flag: Eigen's alignment must match the library's.
  c++ -std=c++17 -O3 -DNDEBUG -isystem "$chrono/include" -isystem "$chrono/include/eigen3" \
    "$here/chrono_peer.cpp" -o "$out/chrono_peer" -L"$chrono/lib" -Wl,-rpath,"$chrono/lib" -lChrono_core
fi
if [ "${1:-cholmod}" = cholmod ]; then
  dpkg -s libsuitesparse-dev libopenblas-dev >/dev/null 2>&1 ||
    { apt-get update -q && apt-get install -qy libsuitesparse-dev libopenblas-dev; }
  cc -O2 -isystem /usr/include/suitesparse "$here/cholmod_peer.c" -o "$out/cholmod_peer" -lcholmod -lopenblas -lm
fi
if [ "${1:-pinocchio}" = pinocchio ]; then
  python3 -m pip install -q 'pin>=4.1'
fi
