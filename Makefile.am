# One non-recursive build. Each folder's local.mk adds its own files to the lists that start here.

AM_CPPFLAGS = -I$(top_srcdir) -include config.h -DNM_LIBEXECDIR='"$(pkglibexecdir)"' \
	$(JANSSON_CFLAGS) $(MHD_CFLAGS) $(SQLITE_CFLAGS) $(HWLOC_CFLAGS) $(CURL_CFLAGS) $(INIH_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS) $(WERROR) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed
LDADD = $(JANSSON_LIBS) -lm

bin_PROGRAMS =
pkglibexec_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LIBRARIES =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
TESTS =
EXTRA_DIST = README.md docs scripts tests/system .clang-format .clang-tidy .flake8 pytest.ini

core_sources =
host_sources =
server_sources =
cli_sources =
worker_sources =
unit_sources =
bench_targets =

include core/local.mk
include host/local.mk
include mk/server.mk
include mk/cpu.mk
include mk/gpu.mk
include mk/verify.mk
include mk/model.mk
include mk/timers.mk
include mk/health.mk
include mk/ops.mk
include mk/web.mk
include tests/local.mk

# One at a time, whatever -j says: benchmarks must not share the machine.
.PHONY: bench
bench: all
	@status=0; for target in $(bench_targets); do $(MAKE) $$target || status=1; done; exit $$status

dist-hook:
	find $(distdir) -depth \( -name __pycache__ -o -name .pytest_cache \) -exec rm -rf {} +
