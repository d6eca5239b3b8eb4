# `make` builds bin/. The README lists the other targets.
#   MPI=0      build without MPI
#   MPICXX=... the compiler wrapper of the MPI to build with
#   CLD2=0     build nmt-filter without its language identifier
#   HTML=0     build nmt-translate without HTML and Markdown, and nmt-ckpt without Marian's own files
#   CUDA=0     build without the GPU back end, even if nvcc is found
#   INSTALL=0  list missing packages, but do not install them
#   WERROR=1   stop at a warning, as CI does
VERSION := 0.1.0
# Once `make demo` has taken the libraries from conda-forge, every build uses them.
-include build/conda/settings.mk
MPI ?= 1
MPICXX ?= mpicxx
CLD2 ?= 1
HTML ?= 1
INSTALL ?= 1
BUILD ?= build
BIN ?= bin

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

CXXFLAGS ?= -O2
WERROR_FLAG := $(if $(filter 1,$(WERROR)),-Werror)
COMMON_CXXFLAGS = -std=c++20 -Wall -Wextra $(WERROR_FLAG) -Wno-missing-field-initializers -fno-math-errno -pthread -Ilib \
  $(CPPFLAGS) $(CXXFLAGS)
ALL_CXXFLAGS = $(COMMON_CXXFLAGS)
# --as-needed keeps MPI and oneDNN out of the text tools, so that they start in milliseconds.
LIBS = -pthread -Wl,--as-needed -lfmt -lzstd -lz -lxxhash -licui18n -licuuc $(CLD2_LIBS) -lsentencepiece -lexpat -lgettextpo -lsimdjson -larchive -ldnnl -lhwy -lhwloc -fopenmp -ldl $(MPI_LIBS) $(LDLIBS)

LIB_SOURCES := $(sort $(shell find lib -name '*.cpp' -not -path 'lib/device/cuda/*'))
TEST_SOURCES := $(sort $(shell find tests -name '*_test.cpp' -not -path 'tests/gpu-sim/*') $(wildcard tests/support/*.cpp))
TOOL_SOURCES := $(wildcard tools/nmt-*.cpp)
TOOLS := $(TOOL_SOURCES:tools/%.cpp=$(BIN)/%)
objects = $(1:%.cpp=$(BUILD)/%.o)
comma := ,

ifeq ($(MPI),0)
LIB_SOURCES := $(filter-out lib/comm/mpi_%,$(LIB_SOURCES))
else
LIB_SOURCES := $(filter-out lib/comm/no_mpi.cpp,$(LIB_SOURCES))
# The wrappers of Open MPI and MPICH both print their command with -show.
MPI_COMMAND := $(shell $(MPICXX) -show 2>/dev/null)
MPI_CFLAGS = $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_COMMAND))) -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX
MPI_LIBS = $(filter -L% -l% -Wl$(comma)%,$(MPI_COMMAND))
endif

LIB_SOURCES := $(filter-out lib/prepare/filter/$(if $(filter 0,$(CLD2)),cld2,no)_identifier.cpp,$(LIB_SOURCES))
CLD2_LIBS := $(if $(filter 0,$(CLD2)),,-lcld2)

LIB_SOURCES := $(filter-out lib/device/cpu/$(if $(filter x86_64%,$(shell $(CXX) -dumpmachine)),no_bytes.cpp,bytes/%),$(LIB_SOURCES))

ifeq ($(HTML),0)
LIB_SOURCES := $(filter-out lib/formats/document/html/% lib/formats/document/markdown/% %/marian/yaml.cpp,$(LIB_SOURCES))
TEST_SOURCES := $(filter-out tests/formats/html_% tests/formats/markdown_%,$(TEST_SOURCES))
else
LIB_SOURCES := $(filter-out lib/formats/document/no_html.cpp %/no_yaml.cpp,$(LIB_SOURCES))
LIBS += -lgumbo -lmd4c -lyaml
endif

export MPI MPICXX CLD2 HTML INSTALL

export NMT_PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/nmt-peers

.PHONY: all demo run-demo test test-build test-threads test-peers test-cluster lint bench clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(TOOLS)

$(BIN)/nmt-serve: LIBS += -lmicrohttpd -lsqlite3
$(BUILD)/lib/comm/mpi_%.o: ALL_CXXFLAGS += $(MPI_CFLAGS)
$(BUILD)/lib/comm/mpi_transport.o: $(BUILD)/mpi-command
$(BUILD)/lib/base/version.o: ALL_CXXFLAGS += -DNMT_VERSION='"$(VERSION)"'

# Tests compile in a third of the time unoptimised, and spend little of their own.
$(BUILD)/tests/%.o: OPTIMISE = -O0
$(BUILD)/tests/%.o: ALL_CXXFLAGS += -Itests

# GCC takes whichever of the two forms fits a file's flags, and falls back on the header itself.
ifeq ($(findstring clang,$(CXX)),)
PRECOMPILED := $(addprefix $(BUILD)/base/precompiled.h.gch/,hot cold)
USE_PRECOMPILED := -I$(BUILD) -include base/precompiled.h
endif

$(BUILD)/packages-found:
	@tools/dev/check-packages.sh $(LIB_SOURCES) $(TOOL_SOURCES) -- $(CXX) $(COMMON_CXXFLAGS) $(MPI_CFLAGS)
	@mkdir -p $(@D) && touch $@

$(BUILD)/base/precompiled.h.gch/%: lib/base/precompiled.h | $(BUILD)/packages-found
	@mkdir -p $(@D)
	@$(CXX) $(COMMON_CXXFLAGS) $(if $(filter cold,$*),-O0) -x c++-header $< -o $@

# Highway includes each kernel again from a header of its own, so the compiler takes our headers for the system's.
LIST_HEADERS = $(if $(filter lib/device/cpu/%,$<),-MD,-MMD)

$(BUILD)/%.o: %.cpp | $(PRECOMPILED) $(BUILD)/packages-found
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(CXX) $(USE_PRECOMPILED) $(ALL_CXXFLAGS) $(OPTIMISE) $(LIST_HEADERS) -MP -c $< -o $@

# Changes when the set of sources does, so that the archive never keeps a stale member.
$(BUILD)/sources: FORCE
	@mkdir -p $(@D)
	@echo $(LIB_SOURCES) | cmp -s - $@ || echo $(LIB_SOURCES) >$@

$(BUILD)/mpi-command: FORCE
	@mkdir -p $(@D)
	@echo '$(MPI_COMMAND)' | cmp -s - $@ || echo '$(MPI_COMMAND)' >$@

$(BUILD)/libnmt.a: $(call objects,$(LIB_SOURCES)) $(BUILD)/sources
	@rm -f $@
	@$(AR) rcs $@ $(filter %.o,$^)

$(BIN)/%: $(BUILD)/tools/%.o $(BUILD)/libnmt.a
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/unit-tests: $(call objects,$(TEST_SOURCES)) $(BUILD)/libnmt.a
	@echo "link $@"
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

# These install what they need before anything is compiled, hence the second make.
demo:
	+@tools/dev/with-libraries.sh build demo -- $(MAKE) run-demo $(CUDA_ONLY_WITH_GPU)

run-demo: all
	@pipelines/demo.sh

test-build: all $(BUILD)/unit-tests test-gpu-sim-build

test:
	@tools/dev/setup.sh build test
	@$(MAKE) test-build
	@tests/run.sh $(BUILD)/unit-tests $(wildcard tests/cli/*.bats)

$(BUILD)/engine-tests: $(call objects,tests/translate/engine_test.cpp $(wildcard tests/support/*.cpp)) $(BUILD)/libnmt.a
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/copy-document: $(BUILD)/tests/peers/copy_document.o $(BUILD)/libnmt.a
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/memory-speed: $(BUILD)/tests/bench/memory_speed.o $(BUILD)/libnmt.a
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

# ThreadSanitizer needs its addresses where it expects them.
test-threads:
	@tools/dev/setup.sh build test
	@$(MAKE) BUILD=$(BUILD)/tsan CXXFLAGS='-O1 -g1 -fsanitize=thread' $(BUILD)/tsan/engine-tests
	@TSAN_OPTIONS=halt_on_error=1:suppressions=tests/support/tsan-suppressions.txt setarch -R $(BUILD)/tsan/engine-tests

test-peers:
	@tools/dev/setup.sh build test bench
	@$(MAKE) all $(BUILD)/copy-document
	@tests/peers/python.sh >/dev/null
	@tests/run.sh $(wildcard tests/peers/*.bats)

test-cluster:
	@tools/dev/setup.sh build test cluster
	@$(MAKE) all
	@JOBS=1 tests/run.sh $(wildcard tests/cluster/*.bats)

bench:
	@tools/dev/setup.sh build bench
	@$(MAKE) all
	@tests/bench/train.sh
	@tests/bench/toolkits.sh
	@tests/bench/precision.sh
	@tests/bench/decode.sh
	@tests/bench/memory.sh
	@tests/bench/serve.sh
	@tests/bench/fine-tune.sh
	@tests/bench/firefox.sh
	@tests/bench/loss-scale.sh
	@tests/bench/network.sh
	@tests/bench/links.sh
	@tests/bench/text.sh
	@tests/bench/filter.sh
	@tests/bench/quality.sh
	@tests/bench/defaults.sh
	@tests/bench/recipes.sh
	@tests/bench/report.sh

lint:
	@tools/dev/setup.sh build lint
	+@tools/dev/lint.sh $(ALL_CXXFLAGS) -Itests $(MPI_CFLAGS) -DNMT_VERSION='"$(VERSION)"' $(INTERFACE_FLAG)

include lib/device/cuda/cuda.mk
include tests/gpu-sim/sim.mk
include tests/fuzz/fuzz.mk
include tools/dev/package/package.mk

# Two recipes train in build/ by default, perhaps for days, so their folders stay. BIN may hold other programs.
clean:
	rm -rf $(filter-out %/multi30k %/wmt16-en-de,$(wildcard $(BUILD)/*)) $(TOOLS) $(BIN)/libnmt-cuda.so
	@rmdir $(BUILD) $(BIN) 2>/dev/null || true

-include $(patsubst %.o,%.d,$(call objects,$(LIB_SOURCES) $(TEST_SOURCES) $(TOOL_SOURCES) tests/peers/copy_document.cpp tests/bench/memory_speed.cpp))
