# `make fuzz`: the readers of corpora, documents, checkpoints, shards, tokenizers and pretrained models under libFuzzer and the sanitizers.
FUZZERS := checkpoint corpus document import shards tokenizer
FUZZ_FLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS

.PHONY: fuzz
fuzz:
	@tools/dev/setup.sh build fuzz
	@$(MAKE) BUILD=$(BUILD)/fuzz CXX=clang++ CXXFLAGS='$(FUZZ_FLAGS) -fsanitize=fuzzer-no-link' $(FUZZERS:%=run-%-fuzzer)

$(BUILD)/%-fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(BUILD)/tests/fuzz/entry.o $(BUILD)/libnmt.a
	@echo "link $@"
	@$(CXX) $(CXXFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

run-%-fuzzer: $(BUILD)/%-fuzzer
	@tests/fuzz/run.sh $<
