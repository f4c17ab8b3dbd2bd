/* Runs every registered test. CK_RUN_CASE=units.c picks one file. */
#include "tests/unit/unit.h"

#include <stdlib.h>

static Suite *suite;

void unit_register(const char *file, const TTest *test)
{
    static const char *current_file;
    static TCase *current;
    if (!suite)
        suite = suite_create("nodemark");
    if (!current_file || strcmp(current_file, file) != 0) {
        const char *slash = strrchr(file, '/');
        current_file = file;
        current = tcase_create(slash ? slash + 1 : file);
        tcase_set_timeout(current, 120);
        suite_add_tcase(suite, current);
    }
    tcase_add_test(current, test);
}

int main(void)
{
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
