if HAVE_CHECK
check_PROGRAMS += tests/unit/unit
TESTS += tests/unit/unit
endif
tests_unit_unit_SOURCES = tests/unit/main.c tests/unit/unit.h $(unit_sources) $(core_sources)
tests_unit_unit_LDADD = $(CHECK_LIBS) $(LDADD)

unit_sources += tests/unit/request.c tests/unit/text.c tests/unit/units.c
