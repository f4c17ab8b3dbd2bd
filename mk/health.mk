core_sources += \
	core/baseline.c core/baseline.h \
	core/changes.c core/changes.h \
	core/checks.c core/checks.h \
	core/diff.c core/diff.h \
	core/exposition.c core/exposition.h \
	core/fleet.c core/fleet.h \
	core/health.c core/health.h \
	core/hostlist.c core/hostlist.h \
	core/pin.c core/pin.h

cli_sources += \
	cli/acknowledge.c cli/baseline.c cli/check.c cli/diff.c \
	cli/fleet.c cli/scrape.c cli/scrape.h

EXTRA_DIST += contrib/prometheus
