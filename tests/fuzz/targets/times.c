/* An accepted time reads back, and is what the C library makes of the same text. */
#include "tests/fuzz/fuzz.h"

#include <time.h>

void fuzz(const char *text, size_t length)
{
    (void)length;
    struct nm_error err = {0};
    nm_time time, again;
    if (nm_parse_time("time", text, &time, &err) < 0) {
        require_refusal(&err);
        return;
    }
    require(time >= 0);
    require(nm_parse_time("time", nm_format_time(time).text, &again, NULL) == 0 && again == time);
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S%z", &parts);
    long offset = parts.tm_gmtoff;
    if (rest && !*rest && !strchr(text, ' '))
        require((timegm(&parts) - offset) * NM_SECOND == time);
}
