core_sources += core/series.c core/series.h core/series_svg.c
server_sources += storage/series.c storage/series.h api/series.c api/web.c api/assets.h
unit_sources += tests/unit/series.c

# What the daemon serves from its binary.
embedded_files = api/openapi.json api/web/index.html api/web/icon.svg api/web/base.css api/web/views.css \
	api/web/api.js api/web/app.js api/web/axes.js api/web/cards.js api/web/chart.js api/web/dom.js \
	api/web/format.js api/web/forms.js api/web/history.js api/web/overview.js api/web/request.js \
	api/web/roofline.js api/web/runs.js api/web/schedules.js api/web/sizes.js api/web/token.js
EXTRA_DIST += $(embedded_files) api/web/types.d.ts api/web/tsconfig.json api/web/.eslintrc.json \
	contrib/grafana

nodist_nodemarkd_SOURCES = api/embedded.c
CLEANFILES += api/embedded.c
# The Makefile is a prerequisite because it says which Chart.js to take.
api/embedded.c: $(embedded_files) scripts/embed Makefile
	$(AM_V_GEN)$(MKDIR_P) api && (cd $(srcdir) && $(SHELL) scripts/embed '$(CHARTJS)' $(embedded_files)) >$@.tmp \
		&& mv $@.tmp $@

EXTRA_DIST += tests/browser bench/dashboard.py
bench_targets += bench-dashboard
.PHONY: bench-dashboard
bench-dashboard: all nodemark-emulator.so
	@NODEMARK_BUILD=$(abs_builddir) /usr/bin/python3 $(srcdir)/bench/dashboard.py
