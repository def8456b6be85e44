# Encoders, error bounds and random weights are plain loops, which the compiler can vectorise without changing a result.
PLAIN_LOOP_FLAGS := $(if $(filter -O2,$(CFLAGS)),-O3) -fno-trapping-math
$(BUILD)/obj/producer/encode/%.o: FILE_FLAGS += $(PLAIN_LOOP_FLAGS)
$(BUILD)/obj/conformance/suite/forward/tiny/tensors.o $(BUILD)/obj/producer/sample_payload.o: FILE_FLAGS += $(PLAIN_LOOP_FLAGS)
$(patsubst %,$(BUILD)/obj/validator/diff/%.o,allowance bounds groups rows): FILE_FLAGS += $(PLAIN_LOOP_FLAGS)
