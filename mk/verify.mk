core_sources += \
	core/benchmarks/verify.c core/benchmarks/verify.h \
	core/comparison.c core/comparison.h \
	core/element.c core/element.h \
	core/exercise.c core/exercise.h \
	core/npy.c core/npy.h \
	core/tolerance.c core/tolerance.h
worker_sources += \
	kernels/benchmarks/verify.c \
	kernels/cpu/verify.c kernels/cpu/verify_loops.h \
	kernels/ops/verify.h \
	kernels/verify/arithmetic.c kernels/verify/checks.h kernels/verify/findings.c kernels/verify/memory.c \
	kernels/verify/comparator.c kernels/verify/comparator.h
isa_sources += kernels/cpu/verify_loops.c
gpu_sources += kernels/gpu/verify.cu
worker_sources += kernels/verify/compare.c
cli_sources += cli/compare.c cli/worker.c cli/worker.h
server_sources += api/tolerance.c
unit_sources += tests/unit/comparison.c tests/unit/exercise.c tests/unit/npy.c

EXTRA_DIST += bench/verify.py
bench_targets += bench-verify
.PHONY: bench-verify
bench-verify: all
	@NODEMARK_BUILD=$(abs_builddir) /usr/bin/python3 -B $(srcdir)/bench/verify.py
