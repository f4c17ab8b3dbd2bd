timer_sources = kernels/timers/event.h kernels/timers/matcher.c kernels/timers/matcher.h \
	kernels/timers/timer.c kernels/timers/timer.h
worker_sources += $(timer_sources)

core_sources += core/cron.c core/cron.h core/schedule.c core/schedule.h
unit_sources += tests/unit/cron.c


core_sources += core/profile.c core/profile.h core/profile_model.c core/profile_text.c
cli_sources += cli/profile.c cli/profile_command.c cli/profile_command.h
unit_sources += tests/unit/profile.c tests/unit/timers.c $(timer_sources) host/clock.c

# Kokkos loads the tool with dlopen, so it needs no soname and no libtool. It is never unloaded, since other
# threads may still be inside it.
kokkosexecdir = $(libdir)
kokkosexec_PROGRAMS = libnodemark-kokkos.so
libnodemark_kokkos_so_SOURCES = kernels/kokkos/connector.c kernels/kokkos/kokkosp.h \
	kernels/kokkos/report.c kernels/kokkos/report.h kernels/kokkos/tally.c kernels/kokkos/tally.h \
	$(timer_sources) core/buf.c core/error.c core/text.c core/units.c host/clock.c host/files.c
libnodemark_kokkos_so_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden
libnodemark_kokkos_so_LDFLAGS = $(AM_LDFLAGS) -shared -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/kernels/kokkos/exports.map
libnodemark_kokkos_so_LDADD = -lm
EXTRA_DIST += kernels/kokkos/exports.map

kokkos_cxxflags = $(KOKKOS_CPPFLAGS) -pthread -Wall -Wextra $(WERROR) $(SANITIZER_FLAGS)
tests_kokkos_app_SOURCES = tests/kokkos/app.cc
tests_kokkos_app_CXXFLAGS = $(kokkos_cxxflags)
tests_kokkos_app_LDADD = $(KOKKOS_LIBS)
bench_kokkos_overhead_SOURCES = bench/kokkos_overhead.cc core/stats.c
bench_kokkos_overhead_CXXFLAGS = $(kokkos_cxxflags)
bench_kokkos_overhead_LDADD = $(KOKKOS_LIBS) -lm

bench_targets += bench-kokkos
.PHONY: bench-kokkos
if HAVE_KOKKOS
check_PROGRAMS += tests/kokkos/app
EXTRA_PROGRAMS += bench/kokkos_overhead
bench-kokkos: bench/kokkos_overhead libnodemark-kokkos.so
	@NODEMARK_KOKKOS_OUTPUT=/dev/null KOKKOS_TOOLS_LIBS=$(abs_builddir)/libnodemark-kokkos.so \
		KOKKOS_PROFILE_LIBRARY=$(abs_builddir)/libnodemark-kokkos.so bench/kokkos_overhead
else
bench-kokkos:
	@echo "bench-kokkos is skipped: configure found no Kokkos (libtrilinos-kokkos-dev)"
endif


core_sources += core/benchmarks/primitives.c
worker_sources += kernels/ops/primitives.h kernels/benchmarks/primitives.c kernels/cpu/primitives.c
gpu_sources += kernels/gpu/primitives.cu

EXTRA_DIST += tests/fuzz
