#include "daemon/notify.h"

#ifdef HAVE_LIBSYSTEMD
#include <systemd/sd-daemon.h>

void notify(const char *state)
{
    sd_notify(0, state);
}

double notify_watchdog_seconds(void)
{
    uint64_t microseconds;
    return sd_watchdog_enabled(0, &microseconds) > 0 ? (double)microseconds / 3e6 : 0;
}
#else
void notify(const char *state)
{
    (void)state;
}

double notify_watchdog_seconds(void)
{
    return 0;
}
#endif
