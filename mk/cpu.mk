core_sources += \
	core/benchmarks/ert.c core/benchmarks/ert.h \
	core/benchmarks/launch.c \
	core/benchmarks/saxpy.c \
	core/benchmarks/sizing.c core/benchmarks/sizing.h \
	core/benchmarks/stream.c

worker_sources += \
	kernels/arrays.c kernels/arrays.h \
	kernels/backend.h \
	kernels/benchmarks/ert.c \
	kernels/benchmarks/ert_probe.c kernels/benchmarks/ert_probe.h \
	kernels/benchmarks/launch.c \
	kernels/benchmarks/saxpy.c \
	kernels/benchmarks/stream.c \
	kernels/cpu/arrays.c \
	kernels/cpu/backend.c kernels/cpu/cpu.h kernels/cpu/queue.h \
	kernels/cpu/isa.c \
	kernels/cpu/kernels.c \
	kernels/cpu/team.c \
	kernels/devices.c \
	kernels/discover.c \
	kernels/job.c kernels/job.h \
	kernels/measure.c kernels/measure.h \
	kernels/ops/array.h kernels/ops/ert.h kernels/ops/launch.h kernels/ops/saxpy.h kernels/ops/stream.h \
	kernels/run.c \
	kernels/topology.c kernels/topology.h \
	kernels/worker.c kernels/worker.h

unit_sources += tests/unit/kernel_plans.c

# Each file of isa_sources is compiled once for each instruction set; see kernels/cpu/isa.h.
isa_sources = kernels/cpu/isa.h kernels/cpu/loops.c kernels/cpu/loops.h kernels/cpu/loops_typed.h
isa_cflags = $(AM_CFLAGS) $(OPENMP_CFLAGS) -ffp-contract=fast
isa_libraries = kernels/cpu/libportable.a
kernels_cpu_libportable_a_SOURCES = $(isa_sources)
kernels_cpu_libportable_a_CFLAGS = $(isa_cflags) -DNM_ISA_SUFFIX=portable -DNM_ISA_IS_PORTABLE
if ISA_X86
isa_libraries += kernels/cpu/libsse2.a kernels/cpu/libavx2.a kernels/cpu/libavx512.a
kernels_cpu_libsse2_a_SOURCES = $(isa_sources)
kernels_cpu_libsse2_a_CFLAGS = $(isa_cflags) -DNM_ISA_SUFFIX=sse2
kernels_cpu_libavx2_a_SOURCES = $(isa_sources)
kernels_cpu_libavx2_a_CFLAGS = $(isa_cflags) -DNM_ISA_SUFFIX=avx2 -mavx2 -mfma -mf16c
kernels_cpu_libavx512_a_SOURCES = $(isa_sources)
kernels_cpu_libavx512_a_CFLAGS = $(isa_cflags) -DNM_ISA_SUFFIX=avx512 -mavx512f -mfma -mf16c
endif
if ISA_NEON
isa_libraries += kernels/cpu/libneon.a
kernels_cpu_libneon_a_SOURCES = $(isa_sources)
kernels_cpu_libneon_a_CFLAGS = $(isa_cflags) -DNM_ISA_SUFFIX=neon
endif
noinst_LIBRARIES += $(isa_libraries)
ARFLAGS = cr

pkglibexec_PROGRAMS += nodemark-worker
nodemark_worker_SOURCES = $(worker_sources) $(core_sources) $(host_sources)
nodemark_worker_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
nodemark_worker_LDADD = $(isa_libraries) $(HWLOC_LIBS) $(DL_LIBS) $(LDADD)

EXTRA_DIST += bench/kernels.py bench/pairs.py tests/loops/check.c

# A peer, built as its author would. Nothing that is installed is built for the building machine.
EXTRA_PROGRAMS += bench/plain_triad
bench_plain_triad_SOURCES = bench/plain_triad.c
bench_plain_triad_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
bench/plain_triad-plain_triad.$(OBJEXT): CFLAGS = -O3 -march=native

bench_targets += bench-kernels
.PHONY: bench-kernels
bench-kernels: all bench/plain_triad
	NODEMARK_BUILD=$(abs_builddir) /usr/bin/python3 -B $(srcdir)/bench/kernels.py
