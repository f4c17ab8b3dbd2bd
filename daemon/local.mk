bin_PROGRAMS += nodemarkd
nodemarkd_LDADD = $(LDADD) $(MHD_LIBS) $(SQLITE_LIBS) $(INIH_LIBS) $(SYSTEMD_LIBS)
nodemarkd_SOURCES = $(api_sources) $(storage_sources) \
	daemon/children.c daemon/children.h \
	daemon/config.c daemon/config.h \
	daemon/confirm.c daemon/confirm.h \
	daemon/daemon.c daemon/daemon.h \
	daemon/guard.c daemon/guard.h \
	daemon/holds.c daemon/holds.h \
	daemon/inventory.c daemon/inventory.h \
	daemon/ledger.c daemon/ledger.h \
	daemon/listen.c daemon/listen.h \
	daemon/main.c \
	daemon/monitor.c daemon/monitor.h \
	daemon/notify.c daemon/notify.h \
	daemon/ops.c \
	daemon/options.c daemon/options.h \
	daemon/run.c daemon/run.h \
	daemon/scheduler.c daemon/scheduler.h \
	daemon/schedules.c daemon/schedules.h \
	daemon/settings.c daemon/settings.h \
	daemon/slurm.c daemon/slurm.h \
	daemon/spawn.c daemon/spawn.h \
	daemon/statedir.c daemon/statedir.h \
	daemon/supervisor.c daemon/supervisor.h \
	daemon/worker.c daemon/worker.h
