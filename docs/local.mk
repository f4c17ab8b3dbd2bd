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

EXTRA_DIST += docs
