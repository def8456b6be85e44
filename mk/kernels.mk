# The SIMD kernels, and `make test-neon`, which runs NEON's differential tests under qemu-user.

# They rely on inlining, so they are optimised in every build; with a check on each of their unrolled pointer
# steps, that would take minutes. ASan still sees every access. Vectors never cross a file's edge.
LIGHT_SANITIZERS := -O1 -g1 -fno-sanitize=alignment,null,object-size,pointer-overflow,bounds,shift \
	-fno-sanitize-address-use-after-scope
$(BUILD)/obj/kernels/isa/%: FILE_FLAGS += -fopenmp-simd -Wno-psabi \
	$(if $(findstring -fsanitize,$(CODE_FLAGS)),$(LIGHT_SANITIZERS),-O2)

ifneq ($(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null)),)
$(BUILD)/obj/kernels/isa/avx2.%: FILE_FLAGS += -mavx2 -mfma -mf16c
$(BUILD)/obj/kernels/isa/avx512.%: FILE_FLAGS += -mfma -mf16c -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mprfchw
endif

# The trials reach none of the libraries: the linker drops the functions that would, and the host's headers do.
TRIAL_SOURCES := tests/kernels/programs/trials.c $(wildcard tests/support/trial*.c) $(call sources,kernels reference/codecs spec) \
	producer/sample_payload.c producer/encode/rounding.c validator/diff/errors.c \
	reference/checksum.c reference/math.c reference/ops.c reference/report.c $(addprefix base/,buffer.c error.c scope.c sort.c text.c)

$(BUILD)/trials: $(call objects,$(TRIAL_SOURCES))
	@$(LINK) -static -Wl,--gc-sections $^ -lm -o $@

.PHONY: test-neon
test-neon:
	@ci/install-packages neon
	@$(MAKE) BUILD=$(BUILD)/neon CC=aarch64-linux-gnu-gcc OPENMP=0 SANITIZE= CPPFLAGS='-idirafter /usr/include' \
		CFLAGS='-O1 -ffunction-sections -fdata-sections' $(BUILD)/neon/trials
	qemu-aarch64 $(BUILD)/neon/trials
