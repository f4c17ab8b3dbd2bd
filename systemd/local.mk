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

EXTRA_DIST += systemd/nodemark.service.in systemd/nodemark.sysusers
