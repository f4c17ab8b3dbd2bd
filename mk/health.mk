core_sources += \
	core/baseline.c core/baseline.h \
	core/changes.c core/changes.h \
	core/checks.c core/checks.h \
	core/diff.c core/diff.h \
	core/exposition.c core/exposition.h \
	core/fleet.c core/fleet.h \
	core/health.c core/health.h \
	core/hostlist.c core/hostlist.h \
	core/journal.c core/journal.h \
	core/metrics.c core/metrics.h \
	core/pin.c core/pin.h

server_sources += \
	api/baselines.c api/events.c api/health.c api/health.h \
	daemon/confirm.c daemon/confirm.h daemon/monitor.c \
	storage/baselines.c storage/baselines.h \
	storage/events.c storage/events.h \
	storage/evidence.c storage/evidence.h storage/health_schema.c

cli_sources += \
	cli/acknowledge.c cli/baseline.c cli/check.c cli/diff.c \
	cli/fleet.c cli/scrape.c cli/scrape.h

EXTRA_DIST += contrib/prometheus

unit_sources += tests/unit/fleet.c tests/unit/health.c tests/unit/hostlist.c

EXTRA_PROGRAMS += bench/fleet
bench_fleet_SOURCES = bench/fleet.c $(core_sources) $(host_sources)

EXTRA_DIST += bench/verdicts.py

bench_targets += bench-fleet bench-verdicts
.PHONY: bench-fleet bench-verdicts
bench-fleet: bench/fleet$(EXEEXT)
	bench/fleet$(EXEEXT)
bench-verdicts: all
	NODEMARK_BUILD=$(abs_builddir) /usr/bin/python3 -B $(srcdir)/bench/verdicts.py
