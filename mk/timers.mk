timer_sources = kernels/timers/event.h kernels/timers/matcher.c kernels/timers/matcher.h \
	kernels/timers/timer.c kernels/timers/timer.h
worker_sources += $(timer_sources)
