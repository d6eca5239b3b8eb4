# Builds the CUDA back end against the simulator, which needs the CUDA and NCCL headers, MPI and Boost.Context.
#   gpu-sim             build/gpu-sim/libnmt-cuda.so
#   test-gpu-sim-build  all that tests/cli/cuda*.bats need, or nothing where the simulator cannot be built
#   gpu-count           the launches of one update of each preset
#   lint-cuda           clang-tidy on the back end and the simulator
.PHONY: gpu-sim gpu-count lint-cuda test-gpu-sim-build

ifeq ($(CUDA)$(MPI)$(if $(HAVE_NCCL),1),111)
SIM := $(BUILD)/gpu-sim
SANITIZE := -fsanitize=address,alignment -fno-sanitize-recover=all
SIM_FLAGS := -fPIC -Itests $(CUDA_INCLUDE) $(MPI_CFLAGS) -fopenmp-simd
SIM_KERNEL_FLAGS := -x c++ -Itests/gpu-sim/include -include gpu-sim/device_code.h -fno-strict-aliasing -Wno-unknown-pragmas
SIM_NCCL_FLAG := -DNMT_NCCL_LIBRARY='"libnmt-gpu-sim.so"'
SIM_LIBS = -lboost_context -lfmt -ldl -pthread $(MPI_LIBS)

# The back end's host code is the real plug-in's own objects, but for the name by which it finds NCCL.
SIM_CORE := $(patsubst tests/gpu-sim/%.cpp,$(SIM)/core/%.o,$(wildcard tests/gpu-sim/*.cpp))
SIM_HOST := $(filter-out %/nccl_link.o,$(call objects,$(CUDA_SOURCES))) $(SIM)/nccl_link.o
sim_kernels = $(CUDA_KERNELS:lib/device/cuda/%.cu=$(SIM)/$(1)/%.o)

define sim_compile
@mkdir -p $(@D)
@echo "compile $< for $(@D)"
@$(CXX) $(SIM_FLAGS) $(ALL_CXXFLAGS) $(1) -MMD -MP -c $< -o $@
endef

$(SIM)/core/%.o: tests/gpu-sim/%.cpp
	$(call sim_compile,)
$(SIM)/nccl_link.o: lib/device/cuda/nccl_link.cpp
	$(call sim_compile,$(SIM_NCCL_FLAG))
$(SIM)/plain/%.o: lib/device/cuda/%.cu
	$(call sim_compile,$(SIM_KERNEL_FLAGS) -fvisibility=hidden -O1)
$(SIM)/sanitized/%.o: lib/device/cuda/%.cu
	$(call sim_compile,$(SIM_KERNEL_FLAGS) -fvisibility=hidden -O1 -g1 $(SANITIZE))
$(SIM)/sanitized/%.o: tests/gpu-sim/%.cu
	$(call sim_compile,$(SIM_KERNEL_FLAGS) -O1 -g1 $(SANITIZE))

$(SIM)/libnmt-cuda.so: $(call sim_kernels,plain)
$(SIM)/sanitized/libnmt-cuda.so: $(call sim_kernels,sanitized)
$(SIM)/libnmt-cuda.so $(SIM)/sanitized/libnmt-cuda.so: $(SIM_CORE) $(SIM_HOST)
	@echo "link $@"
	@$(CXX) -shared $(LDFLAGS) $(if $(findstring sanitized,$@),$(SANITIZE)) $^ \
	  -Wl,--no-undefined,-Bsymbolic,-soname,libnmt-gpu-sim.so $(SIM_LIBS) -o $@

$(SIM)/planted-faults: $(SIM)/sanitized/planted_faults.o $(SIM_CORE) $(BUILD)/lib/device/cuda/runtime.o
	@echo "link $@"
	@$(CXX) $(LDFLAGS) $(SANITIZE) $^ $(SIM_LIBS) -o $@

gpu-sim: $(SIM)/libnmt-cuda.so
test-gpu-sim-build: all gpu-sim $(SIM)/sanitized/libnmt-cuda.so $(SIM)/planted-faults $(BUILD)/unit-tests \
  gpu-check-bundle

gpu-count: gpu-sim $(BIN)/nmt-train $(BIN)/nmt-shard
	@tests/gpu/count.sh

lint-cuda:
	@tests/gpu-sim/tidy.sh '$(SIM_KERNEL_FLAGS)' $(SIM_FLAGS) $(ALL_CXXFLAGS) $(INTERFACE_FLAG) $(SIM_NCCL_FLAG)

-include $(wildcard $(SIM)/*.d $(SIM)/*/*.d)
else
gpu-sim gpu-count:
	@echo "make: the simulator needs nvcc, nccl.h and MPI; install them, and leave CUDA and MPI at 1" >&2; exit 1
test-gpu-sim-build lint-cuda:
endif
