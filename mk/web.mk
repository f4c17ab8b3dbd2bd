core_sources += core/series.c core/series.h
unit_sources += tests/unit/series.c

web_files = api/web/index.html api/web/icon.svg api/web/base.css api/web/views.css \
	api/web/api.js api/web/app.js api/web/axes.js api/web/cards.js api/web/chart.js api/web/dom.js \
	api/web/format.js api/web/forms.js api/web/history.js api/web/overview.js api/web/request.js \
	api/web/roofline.js api/web/runs.js api/web/schedules.js api/web/sizes.js api/web/token.js
EXTRA_DIST += $(web_files) api/web/types.d.ts api/web/tsconfig.json api/web/.eslintrc.json
