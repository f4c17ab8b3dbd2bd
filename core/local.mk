noinst_LIBRARIES += libcore.a
libcore_a_SOURCES = \
	core/baseline.c core/baseline.h \
	core/benchmarks/ert.c core/benchmarks/ert.h \
	core/benchmarks/latency.c \
	core/benchmarks/launch.c \
	core/benchmarks/model.c \
	core/benchmarks/pingpong.c \
	core/benchmarks/primitives.c \
	core/benchmarks/reach.c core/benchmarks/reach.h \
	core/benchmarks/saxpy.c \
	core/benchmarks/sizing.c core/benchmarks/sizing.h \
	core/benchmarks/stream.c \
	core/benchmarks/verify.c core/benchmarks/verify.h \
	core/buf.c core/buf.h \
	core/catalogue.c core/catalogue.h \
	core/changes.c core/changes.h \
	core/checks.c core/checks.h \
	core/comparison.c core/comparison.h \
	core/cron.c core/cron.h \
	core/curve.c core/curve.h \
	core/device.c core/device.h \
	core/diff.c core/diff.h \
	core/element.c core/element.h \
	core/error.c core/error.h \
	core/exercise.c core/exercise.h \
	core/exposition.c core/exposition.h \
	core/fleet.c core/fleet.h \
	core/health.c core/health.h \
	core/hostlist.c core/hostlist.h \
	core/journal.c core/journal.h \
	core/json.c core/json.h \
	core/lines.c core/lines.h \
	core/lookup.c core/lookup.h \
	core/metrics.c core/metrics.h \
	core/model_text.c core/model_text.h \
	core/npy.c core/npy.h \
	core/params.c core/params.h \
	core/pin.c core/pin.h \
	core/plan.c core/plan.h \
	core/predict.c core/predict.h \
	core/predict_input.c \
	core/profile.c core/profile.h \
	core/profile_model.c \
	core/profile_text.c \
	core/random.h \
	core/report.c core/report.h \
	core/request.c core/request.h \
	core/result.c core/result.h \
	core/roofline.c core/roofline.h \
	core/roofline_export.c \
	core/roofline_svg.c \
	core/schedule.c core/schedule.h \
	core/series.c core/series.h \
	core/series_svg.c \
	core/stats.c core/stats.h \
	core/table.c core/table.h \
	core/text.c core/text.h \
	core/timestamp.c core/timestamp.h \
	core/timetable.c core/timetable.h \
	core/tolerance.c core/tolerance.h \
	core/units.c core/units.h \
	core/util.h
