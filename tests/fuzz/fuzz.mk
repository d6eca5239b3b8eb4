# `make fuzz`: the readers of corpora, checkpoints, shards, tokenizers and pretrained models under libFuzzer and the sanitizers.
FUZZERS := checkpoint corpus import shards tokenizer
FUZZED_SOURCES := $(filter-out %/command_line.cpp %/augmentations.cpp %/inspect.cpp,$(wildcard $(patsubst %,lib/%/*.cpp,base text text/formats tokenizer corpus model model/* \
  checkpoint convert))) lib/device/arena.cpp lib/train/state/run_state.cpp tests/fuzz/entry.cpp
FUZZ_FLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS

.PHONY: fuzz
fuzz:
	@tools/dev/setup.sh build fuzz
	@$(MAKE) BUILD=$(BUILD)/fuzz CXX=clang++ CXXFLAGS='$(FUZZ_FLAGS) -fsanitize=fuzzer-no-link' $(FUZZERS:%=run-%-fuzzer)

$(BUILD)/%-fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(call objects,$(FUZZED_SOURCES))
	@echo "link $@"
	@$(CXX) $(CXXFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

run-%-fuzzer: $(BUILD)/%-fuzzer
	@tests/fuzz/run.sh $<
