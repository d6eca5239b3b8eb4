#!/usr/bin/env bats
# Builds for other machines: with another MPI, for aarch64, and with no root. The last two take a quarter of an hour each.
command=() # train_command sets it.
load ../cli/training

# Apart from the make that runs these tests.
make_() { env -u MAKEFLAGS -u MAKELEVEL -u MPICXX make CUDA=0 "$@"; }

@test "builds: with MPICH, three ranks give the losses of one" {
  cp -a "$ROOT/build" objects
  make_ -C "$ROOT" BUILD="$PWD/objects" BIN="$PWD/mpich" MPICXX=mpicxx.mpich "$PWD/mpich/nmt-train"
  [[ $(ldd mpich/nmt-train) == *libmpich* ]]
  (make_number_shards)
  train 1 alone --precision fp32 --max-updates 12
  train_command 1 run --precision fp32 --max-updates 12
  UCX_TLS=self,sm mpirun.mpich -n 3 mpich/nmt-train "${command[@]:1}"
  [[ $(logged run start '.ranks | length') == 3 ]]
  same_losses alone run 12 1e-4
}

@test "builds: for aarch64, the unit tests pass under qemu" {
  "$ROOT/tests/cluster/aarch64.sh" "$PWD"
}

@test "builds: with no root, make demo takes its libraries from conda-forge" {
  command -v micromamba || skip "needs micromamba"
  as_user=()
  folder=$(mktemp -d)
  git -C "$ROOT" ls-files | tar -C "$ROOT" --create --files-from - | tar -C "$folder" --extract
  ((EUID != 0)) || { chown -R nobody "$folder" && as_user=(setpriv --reuid nobody --regid nogroup --clear-groups); }
  run "${as_user[@]}" env -u MAKEFLAGS -u MAKELEVEL HOME="$folder" CONDA=1 make -C "$folder" demo
  libraries=$(ldd "$folder/bin/nmt-train" || true)
  rm -rf "$folder"
  [[ $status == 0 && $output == *"msgstr[1]"* && $libraries == *build/conda/env/lib/libdnnl* ]]
}
