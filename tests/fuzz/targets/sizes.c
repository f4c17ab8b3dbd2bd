/* Numbers, sizes and durations: each reads back, and the parsers agree where their languages meet. */
#include "tests/fuzz/fuzz.h"

#include <inttypes.h>
#include <math.h>

static void check_size(const char *text)
{
    struct nm_error err = {0};
    uint64_t bytes, again;
    if (nm_parse_size("size", text, &bytes, &err) < 0) {
        require_refusal(&err);
        return;
    }
    struct nm_buf exact = {0};
    nm_buf_printf(&exact, "%" PRIu64 " B", bytes);
    require(bytes <= INT64_MAX);
    require(nm_parse_size("size", exact.data, &again, NULL) == 0 && again == bytes);
    nm_buf_free(&exact);
    if (bytes < (uint64_t)1000 << 50) { /* there is no unit above PiB */
        require(nm_parse_size("size", nm_format_bytes((double)bytes).text, &again, NULL) == 0);
        require(fabs((double)again - (double)bytes) <= 0.0051 * (double)bytes);
    }
}

static void check_number(const char *text)
{
    struct nm_error err = {0};
    double real, again, seconds;
    int64_t whole;
    uint64_t bytes;
    bool is_whole = nm_parse_integer("number", text, &whole, NULL) == 0;
    if (nm_parse_real("number", text, &real, &err) < 0) {
        require_refusal(&err);
        require(!is_whole);
        return;
    }
    require(isfinite(real));
    require(nm_parse_real("number", nm_format_exact(real).text, &again, NULL) == 0 && again == real);
    if (!is_whole)
        return;
    require(fabs((double)whole - real) <= 1e-15 * fabs(real));
    require((nm_parse_size("size", text, &bytes, NULL) == 0) == (whole >= 0));
    require((nm_parse_duration("time", text, &seconds, NULL) == 0) == (whole >= 0));
    require(whole < 0 || (bytes == (uint64_t)whole && seconds == (double)whole));
}

void fuzz(const char *text, size_t length)
{
    (void)length;
    struct nm_error err = {0};
    double seconds;
    check_size(text);
    check_number(text);
    if (nm_parse_duration("time", text, &seconds, &err) < 0)
        require_refusal(&err);
    else
        require(isfinite(seconds) && seconds >= 0);
}
