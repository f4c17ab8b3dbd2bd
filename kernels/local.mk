timer_sources = \
	kernels/timers/event.h \
	kernels/timers/matcher.c kernels/timers/matcher.h \
	kernels/timers/timer.c kernels/timers/timer.h

pkglibexec_PROGRAMS += nodemark-worker
nodemark_worker_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
nodemark_worker_LDADD = $(isa_libraries) $(LDADD) $(HWLOC_LIBS) $(DL_LIBS)
nodemark_worker_SOURCES = $(cpu_sources) $(timer_sources) \
	kernels/arrays.c kernels/arrays.h \
	kernels/backend.h \
	kernels/benchmarks/ert.c \
	kernels/benchmarks/ert_probe.c kernels/benchmarks/ert_probe.h \
	kernels/benchmarks/latency.c \
	kernels/benchmarks/launch.c \
	kernels/benchmarks/link.c kernels/benchmarks/link.h \
	kernels/benchmarks/model.c \
	kernels/benchmarks/mpi_launch.c \
	kernels/benchmarks/pingpong.c \
	kernels/benchmarks/primitives.c \
	kernels/benchmarks/saxpy.c \
	kernels/benchmarks/stream.c \
	kernels/benchmarks/verify.c \
	kernels/devices.c \
	kernels/discover.c \
	kernels/job.c kernels/job.h \
	kernels/measure.c kernels/measure.h \
	kernels/ops/array.h \
	kernels/ops/ert.h \
	kernels/ops/launch.h \
	kernels/ops/model.h \
	kernels/ops/primitives.h \
	kernels/ops/saxpy.h \
	kernels/ops/stream.h \
	kernels/ops/verify.h \
	kernels/run.c \
	kernels/topology.c kernels/topology.h \
	kernels/verify/arithmetic.c \
	kernels/verify/checks.h \
	kernels/verify/comparator.c kernels/verify/comparator.h \
	kernels/verify/compare.c \
	kernels/verify/findings.c \
	kernels/verify/memory.c \
	kernels/worker.c kernels/worker.h

include kernels/cpu/local.mk
include kernels/gpu/local.mk
include kernels/kokkos/local.mk
include kernels/mpi/local.mk
