core_sources += \
	core/benchmarks/latency.c core/benchmarks/model.c core/benchmarks/pingpong.c \
	core/benchmarks/reach.c core/benchmarks/reach.h \
	core/curve.c core/curve.h \
	core/lookup.c core/lookup.h \
	core/model_text.c core/model_text.h \
	core/predict.c core/predict.h core/predict_input.c \
	core/roofline.c core/roofline.h core/roofline_export.c core/roofline_svg.c
server_sources += api/model.c api/roofline.c api/source.c api/source.h
cli_sources += cli/model.c
worker_sources += \
	kernels/benchmarks/latency.c \
	kernels/benchmarks/link.c kernels/benchmarks/link.h \
	kernels/benchmarks/model.c \
	kernels/benchmarks/mpi_launch.c \
	kernels/benchmarks/pingpong.c \
	kernels/cpu/model.c \
	kernels/ops/model.h
isa_sources += kernels/cpu/model_loops.c kernels/cpu/model_loops.h
gpu_sources += kernels/gpu/model.cu

# The MPI helper has the worker's harness and plugins, and kernels/mpi/host.c in place of its CPU backend. Only
# pair.c sees mpi.h.
if HAVE_MPI
pkglibexec_PROGRAMS += nodemark-mpi
noinst_LIBRARIES += kernels/mpi/libpair.a
endif
kernels_mpi_libpair_a_SOURCES = kernels/mpi/pair.c kernels/mpi/pair.h
kernels_mpi_libpair_a_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
nodemark_mpi_SOURCES = kernels/mpi/host.c kernels/mpi/main.c kernels/mpi/options.c kernels/mpi/options.h \
	kernels/benchmarks/link.c kernels/devices.c kernels/job.c kernels/measure.c kernels/topology.c \
	$(timer_sources) $(core_sources) $(host_sources)
nodemark_mpi_LDADD = kernels/mpi/libpair.a $(MPI_LIBS) $(HWLOC_LIBS) $(DL_LIBS) $(LDADD)

unit_sources += tests/unit/model.c tests/unit/roofline.c

EXTRA_PROGRAMS += bench/solver_kernels
bench_solver_kernels_SOURCES = bench/solver_kernels.c core/stats.c
bench_solver_kernels_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
EXTRA_DIST += bench/netpipe.py bench/predict.py

bench_targets += bench-predict bench-netpipe
.PHONY: bench-predict bench-netpipe
bench-predict: all bench/solver_kernels
	@NODEMARK_BUILD=$(abs_builddir) /usr/bin/python3 -B $(srcdir)/bench/predict.py
bench-netpipe: all
	@NODEMARK_BUILD=$(abs_builddir) /usr/bin/python3 -B $(srcdir)/bench/netpipe.py
