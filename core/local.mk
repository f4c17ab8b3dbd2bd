core_sources += \
	core/buf.c core/buf.h \
	core/catalogue.c core/catalogue.h \
	core/device.c core/device.h \
	core/error.c core/error.h \
	core/json.c core/json.h \
	core/lines.c core/lines.h \
	core/params.c core/params.h \
	core/plan.c core/plan.h \
	core/random.h \
	core/report.c core/report.h \
	core/request.c core/request.h \
	core/result.c core/result.h \
	core/stats.c core/stats.h \
	core/table.c core/table.h \
	core/text.c core/text.h \
	core/timestamp.c core/timestamp.h \
	core/timetable.c core/timetable.h \
	core/units.c core/units.h \
	core/util.h
