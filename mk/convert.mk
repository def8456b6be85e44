# Its `omp simd` loops need no OpenMP library, and compare floats that may be NaN without trapping.
$(BUILD)/obj/kernels/errors.o: FILE_FLAGS += -fopenmp-simd -fno-trapping-math
