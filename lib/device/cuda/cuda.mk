# Builds bin/libnmt-cuda.so where nvcc is found.
#   CUDA_ARCHS  compute capabilities to compile for; the last also goes in as PTX, for newer cards
#   gpu-check, gpu-check-bundle  test and measure a real GPU; pack that for another machine
#   gpu-compile-all              compile for every card that users have, with CUDA 12 and 13, and check the machine code
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA ?= $(if $(NVCC),1,0)
DEFAULT_ARCHS := 75 80 90
CUDA_ARCHS ?= $(DEFAULT_ARCHS)
# For the demo, which should not spend minutes on kernels that it cannot run.
CUDA_ONLY_WITH_GPU := $(if $(wildcard /dev/nvidia[0-9]* /usr/lib/wsl/lib/libcuda.so.1),,CUDA=0)

# The tools load only a plug-in that was built from the same interface.
DEVICE_HEADERS := lib/base/error.h $(addprefix lib/device/,codes.h device.h draw_rules.h link.h open_device.h ops.h \
  plugin.h scalar_rules.h tensor.h timetable.h)
INTERFACE_FLAG := -DNMT_DEVICE_INTERFACE='"$(VERSION)-$(firstword $(shell cat $(DEVICE_HEADERS) | cksum))"'
$(BUILD)/lib/device/open_device.o: ALL_CXXFLAGS += $(INTERFACE_FLAG)

.PHONY: gpu-check gpu-check-bundle gpu-compile-all

ifeq ($(CUDA),1)
CUDA_ROOT := $(abspath $(dir $(realpath $(NVCC)))..)
CUDA_INCLUDE := $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_ROOT)/include))
CUDA_LIBRARIES := $(firstword $(wildcard $(CUDA_ROOT)/lib64) $(CUDA_ROOT)/lib)
HAVE_NCCL := $(wildcard $(CUDA_ROOT)/include/nccl.h /usr/include/nccl.h)

CUDA_KERNELS := $(wildcard lib/device/cuda/*.cu)
CUDA_SOURCES := $(filter-out %/$(if $(HAVE_NCCL),no_nccl,nccl_link).cpp,$(wildcard lib/device/cuda/*.cpp))
CUDA_OBJECTS := $(call objects,$(CUDA_SOURCES)) $(CUDA_KERNELS:%.cu=$(BUILD)/%.o)
PLUGIN_FLAGS := -fPIC -fvisibility=hidden $(CUDA_INCLUDE)

CUDA_NUMBERS := $(CUDA_ARCHS:sm_%=%)
NVCC_FLAGS = -std=c++20 -O2 -Ilib $(if $(WERROR_FLAG),-Werror all-warnings) -Xptxas -v \
  -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra,$(addsuffix $(comma),$(WERROR_FLAG))-Wno-missing-field-initializers \
  $(foreach arch,$(CUDA_NUMBERS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
  -gencode arch=compute_$(lastword $(CUDA_NUMBERS)),code=compute_$(lastword $(CUDA_NUMBERS)) -Wno-deprecated-gpu-targets

all: $(BIN)/libnmt-cuda.so

$(call objects,$(CUDA_SOURCES)): ALL_CXXFLAGS += $(PLUGIN_FLAGS)
%/cuda_device.o: ALL_CXXFLAGS += $(INTERFACE_FLAG)
$(BUILD)/lib/device/cuda/nccl_link.o: ALL_CXXFLAGS += -DNMT_NCCL_LIBRARY='"libnccl.so.2"'

$(BUILD)/cuda-archs: FORCE
	@mkdir -p $(@D)
	@echo $(CUDA_NUMBERS) | cmp -s - $@ || echo $(CUDA_NUMBERS) >$@

# The .ptxas file keeps each kernel's registers and spills.
$(BUILD)/%.o: %.cu $(BUILD)/cuda-archs
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(NVCC) $(NVCC_FLAGS) -MMD -MP -c $< -o $@ 2>$(@:.o=.ptxas) || { cat $(@:.o=.ptxas) >&2; exit 1; }

$(BIN)/libnmt-cuda.so: $(CUDA_OBJECTS)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CXX) -shared $(CXXFLAGS) $(LDFLAGS) $^ -Wl,--no-undefined,--exclude-libs,ALL,--enable-new-dtags \
	  -L$(CUDA_LIBRARIES) -Wl,-rpath,$(CUDA_LIBRARIES) -lcublasLt -lcudart_static -lfmt -ldl -lrt -pthread -o $@

gpu-check: all $(BUILD)/unit-tests
	@tests/gpu/check.sh

# The kit's programs are the usual objects, with the stand-in for MPI linked ahead of the library.
BUNDLE := $(BUILD)/bundle
BUNDLED_TOOLS := $(addprefix $(BUNDLE)/nmt-,train translate clean bpe shard score ckpt)
BUNDLED_TESTS := tests/device/% tests/model/% tests/search/% tests/support/% %/optimizer_test.cpp %/local_steps_test.cpp
$(BUNDLED_TOOLS:=.o): $(BUNDLE)/nmt-%.o: $(BUILD)/tools/nmt-%.o
	@mkdir -p $(@D)
	@objcopy --redefine-sym main=main_$* $< $@
$(BUNDLE)/unit-tests.o: $(BUILD)/tests/support/main.o
	@mkdir -p $(@D)
	@objcopy --redefine-sym main=main_tests $< $@
$(BUNDLED_TOOLS) $(BUNDLE)/unit-tests: $(BUNDLE)/all-tools
	@ln -f $< $@
$(BUNDLE)/all-tools: $(BUILD)/tests/gpu/all_tools.o $(BUNDLED_TOOLS:=.o) $(BUNDLE)/unit-tests.o $(BUILD)/lib/comm/no_mpi.o \
  $(call objects,$(filter-out %/main.cpp,$(filter $(BUNDLED_TESTS),$(TEST_SOURCES)))) $(BUILD)/libnmt.a
	@mkdir -p $(@D)
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) $(filter %.o,$^) $(BUILD)/libnmt.a $(filter-out $(MPI_LIBS),$(LIBS)) -o $@

gpu-check-bundle: $(BIN)/libnmt-cuda.so $(BUNDLED_TOOLS) $(BUNDLE)/unit-tests
	@MISSING_ARCHS=$(words $(wordlist $(words . $(CUDA_NUMBERS)),$(words $(DEFAULT_ARCHS)),$(DEFAULT_ARCHS))) \
	  tests/gpu/bundle.sh $(BUILD)/gpu-check.tar.gz $^

gpu-compile-all:
	+@tests/gpu/compile-all.sh

-include $(CUDA_OBJECTS:.o=.d)
else
gpu-check gpu-check-bundle gpu-compile-all:
	@echo "make: $@ needs the CUDA toolkit; put nvcc on PATH, and leave CUDA at 1" >&2; exit 1
endif
