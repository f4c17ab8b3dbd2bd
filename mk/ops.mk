bin_PROGRAMS += nodemark
nodemark_SOURCES = $(cli_sources) $(core_sources) $(host_sources)
nodemark_LDADD = $(CURL_LIBS) $(LDADD)

cli_sources += \
	cli/cli.h cli/commands.c cli/help.c cli/main.c cli/options.c cli/output.c \
	cli/client.c cli/client.h cli/path.c \
	cli/locate.c cli/locate.h \
	cli/runner.c cli/runner.h
