#include "host/process.h"

#include "host/files.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Places in /proc/PID/stat, as proc(5) numbers them. */
enum { STATE = 3, USER_TIME = 14, CHILDREN_SYSTEM_TIME = 17, THREADS = 20, START_TIME = 22 };

struct host_process host_process(pid_t pid)
{
    char line[1024];
    struct host_process process = {0};
    char *at = host_read_line(line, sizeof line, "/proc/%d/stat", (int)pid) ? strrchr(line, ')') : NULL;
    if (!at || strlen(at) < 4)
        return process;
    char state = at[2];
    uint64_t fields[START_TIME + 1] = {0};
    at += 3;
    for (int i = STATE + 1; i <= START_TIME; i++)
        fields[i] = strtoull(at, &at, 10);
    for (int i = USER_TIME; i <= CHILDREN_SYSTEM_TIME; i++)
        process.cpu_seconds += (double)fields[i] / (double)sysconf(_SC_CLK_TCK);
    /* The first thread shows as a zombie while another is still stuck in a driver. */
    process.alive = (state != 'Z' && state != 'X') || fields[THREADS] > 1;
    process.started = fields[START_TIME];
    return process;
}

struct nm_short host_boot_id(void)
{
    struct nm_short id = {""};
    host_read_line(id.text, sizeof id.text, "/proc/sys/kernel/random/boot_id");
    return id;
}

static bool listed(const char *cpus, long cpu)
{
    for (char *end; isdigit((unsigned char)*cpus); cpus = end + (*end == ',')) {
        long first = strtol(cpus, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (cpu >= first && cpu <= last)
            return true;
    }
    return false;
}

double host_busy_seconds(const char *cpus)
{
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return 0;
    char line[512];
    uint64_t ticks = 0;
    while (fgets(line, sizeof line, file) && nm_starts_with(line, "cpu")) {
        char *at = line + strlen("cpu");
        if (!isdigit((unsigned char)*at))
            continue;
        long cpu = strtol(at, &at, 10);
        /* user, nice and system; interrupts and the hypervisor's share are no process's */
        for (int column = 0; column < 3 && (!cpus || listed(cpus, cpu)); column++)
            ticks += strtoull(at, &at, 10);
    }
    fclose(file);
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}
