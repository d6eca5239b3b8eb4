#!/usr/bin/env bats
# The simulated GPU against PyTorch's recorded logits, gradients and losses.
load cuda
load pytorch

@test "logits and gradients on a simulated GPU are PyTorch's" {
  (cd "$ROOT" && NMT_TEST_DEVICE=cuda build/unit-tests --test-case='pytorch:*') | tee results
  grep -qE 'test cases: +2 \| +2 passed' results
}

@test "ten updates on a simulated GPU have PyTorch's losses, for both models, norms and optimizers" {
  for model in {transformer,lstm}-{pre,post}; do
    for optimizer in adamw muon; do follows_pytorch "$model" $optimizer nmt-train --device cuda; done
  done
}
