# Its sums may be taken in any order and fused, and it compares floats that may be NaN without trapping.
$(BUILD)/obj/kernels/errors.o: FILE_FLAGS += $(if $(filter -O2,$(CFLAGS)),-O3) -fassociative-math \
	-ffp-contract=fast -funroll-loops -fno-signed-zeros -fno-trapping-math
