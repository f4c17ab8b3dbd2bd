bin_PROGRAMS += nodemark
nodemark_SOURCES = $(cli_sources) $(core_sources) $(host_sources)
nodemark_LDADD = $(CURL_LIBS) $(LDADD)

cli_sources += \
	cli/cli.h cli/commands.c cli/help.c cli/main.c cli/options.c cli/output.c \
	cli/client.c cli/client.h cli/path.c \
	cli/locate.c cli/locate.h \
	cli/runner.c cli/runner.h
cli_sources += cli/archive.c cli/devices.c cli/holds.c cli/results.c cli/run.c cli/runs.c cli/schedule.c

# Files that name the directories of the installation, which only make knows in full.
fill_in = sed -e 's|@bindir[@]|$(bindir)|g' -e 's|@sysconfdir[@]|$(sysconfdir)|g' -e 's|@version[@]|$(VERSION)|g'

# The unit is filled in as it is installed, so that `make install prefix=...` is right too.
if HAVE_SYSTEMD
unit_hooks = install-unit
endif
sysusersdir = $(prefix)/lib/sysusers.d
.PHONY: install-unit uninstall-unit
install-data-local: $(unit_hooks)
uninstall-local: uninstall-unit
install-unit:
	$(MKDIR_P) "$(DESTDIR)$(systemdsystemunitdir)" "$(DESTDIR)$(sysusersdir)"
	$(fill_in) $(srcdir)/systemd/nodemark.service.in >"$(DESTDIR)$(systemdsystemunitdir)/nodemark.service"
	chmod 644 "$(DESTDIR)$(systemdsystemunitdir)/nodemark.service"
	$(INSTALL_DATA) $(srcdir)/systemd/nodemark.sysusers "$(DESTDIR)$(sysusersdir)/nodemark.conf"
uninstall-unit:
	rm -f "$(DESTDIR)$(systemdsystemunitdir)/nodemark.service" "$(DESTDIR)$(sysusersdir)/nodemark.conf"

# An example only: an installation never overwrites a site's configuration.
dist_pkgdata_DATA = systemd/nodemark.conf

slurmdir = $(pkgdatadir)/slurm
dist_slurm_SCRIPTS = contrib/slurm/epilog contrib/slurm/epilog-check contrib/slurm/healthcheck contrib/slurm/prolog

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = cli/completion/nodemark

# The lists of commands and settings come from the programs, which a cross build cannot run.
pages = docs/man/nodemark.1 docs/man/nodemark.conf.5 docs/man/nodemarkd.8
if NATIVE_BUILD
nodist_man_MANS = $(pages)
endif
CLEANFILES += $(pages)

# Puts standard input in place of a page's @generated@ line.
make_page = $(MKDIR_P) $(@D) && $(fill_in) -e '/^@generated[@]$$/{r /dev/stdin' -e 'd;}' $(srcdir)/$@.in >$@

docs/man/nodemark.1: docs/man/nodemark.1.in docs/man/commands.awk nodemark$(EXEEXT)
	$(AM_V_GEN)for command in `./nodemark --help | sed -n '/^Commands:/,/^$$/s/^  \([a-z]*\).*/\1/p'`; do \
		./nodemark $$command --help; echo; done | $(AWK) -f $(srcdir)/docs/man/commands.awk | { $(make_page); }
docs/man/nodemark.conf.5: docs/man/nodemark.conf.5.in docs/man/settings.awk nodemarkd$(EXEEXT)
	$(AM_V_GEN)./nodemarkd --list-settings | $(AWK) -f $(srcdir)/docs/man/settings.awk | { $(make_page); }
docs/man/nodemarkd.8: docs/man/nodemarkd.8.in Makefile
	$(AM_V_GEN)$(make_page)

EXTRA_DIST += systemd/nodemark.service.in systemd/nodemark.sysusers \
	debian/changelog debian/control debian/copyright debian/nodemark.docs debian/nodemark.install \
	debian/nodemark.postrm debian/rules debian/source/format
