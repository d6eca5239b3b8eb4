#!/usr/bin/env bats
# Training against PyTorch's recorded losses. tests/model/pytorch_test.cpp compares the logits and gradients.
load training
load pytorch

@test "pytorch: ten updates of AdamW have PyTorch's losses, for both models and norms" {
  for model in {transformer,lstm}-{pre,post}; do follows_pytorch "$model" adamw nmt-train --device cpu --threads 1; done
}

@test "pytorch: ten updates of Muon have PyTorch's losses, for both models and norms" {
  for model in {transformer,lstm}-{pre,post}; do follows_pytorch "$model" muon nmt-train --device cpu --threads 2; done
}

@test "pytorch: so do updates that are split into micro-batches, and among ranks" {
  follows_pytorch lstm-pre adamw nmt-train --device cpu --threads 1 --micro-tokens 10
  needs_mpi
  follows_pytorch transformer-pre muon mpirun --oversubscribe --bind-to none -n 2 nmt-train --device cpu --threads 1
}
