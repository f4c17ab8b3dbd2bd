timer_sources = kernels/timers/event.h kernels/timers/matcher.c kernels/timers/matcher.h \
	kernels/timers/timer.c kernels/timers/timer.h
worker_sources += $(timer_sources)

core_sources += core/cron.c core/cron.h core/schedule.c core/schedule.h
unit_sources += tests/unit/cron.c
