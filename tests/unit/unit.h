/* Unit tests on Check. UNIT_TEST(name) { ... } defines a test and enters it in the suite of its file. */
#ifndef NM_TESTS_UNIT_H
#define NM_TESTS_UNIT_H

#include <check.h>
#include <string.h>

void unit_register(const char *file, const TTest *test);

#define UNIT_TEST(name)                                            \
    static void name##_body(void);                                 \
    START_TEST(name)                                               \
    {                                                              \
        name##_body();                                             \
    }                                                              \
    END_TEST                                                       \
    __attribute__((constructor)) static void name##_register(void) \
    {                                                              \
        unit_register(__FILE__, name);                             \
    }                                                              \
    static void name##_body(void)

#define assert_contains(text, part) \
    ck_assert_msg(strstr((text), (part)) != NULL, "\"%s\" does not contain \"%s\"", (text), (part))

#endif
