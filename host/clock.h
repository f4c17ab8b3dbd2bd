/* The system's clocks. */
#ifndef NM_HOST_CLOCK_H
#define NM_HOST_CLOCK_H

#include "core/timestamp.h"

/* The wall clock, which may step. */
nm_time host_now(void);
/* Seconds on a clock that never steps, for durations and deadlines. */
double host_seconds(void);

#endif
