#include "host/environment.h"

#include "host/files.h"
#include "host/memory.h"

#include <glob.h>
#include <sys/utsname.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu"

static json_t *line_of(const char *path)
{
    char line[256];
    return nm_json_text(host_read_line(line, sizeof line, "%s", path) ? line : NULL);
}

static json_t *microcode(void)
{
    char value[64];
    return nm_json_text(host_read_field(value, sizeof value, "/proc/cpuinfo", "microcode") ? value : NULL);
}

/* Every governor in use, since one slow core holds back a parallel region. */
static json_t *governors(void)
{
    glob_t policies;
    if (glob(CPU_DIRECTORY "/cpufreq/policy*/scaling_governor", 0, NULL, &policies) != 0)
        return json_null();
    struct nm_buf names = {0};
    for (size_t i = 0; i < policies.gl_pathc; i++) {
        char name[64];
        if (host_read_line(name, sizeof name, "%s", policies.gl_pathv[i]) &&
            !strstr(nm_buf_text(&names), name))
            nm_buf_printf(&names, "%s%s", names.length ? "," : "", name);
    }
    globfree(&policies);
    json_t *value = nm_json_text(names.data);
    nm_buf_free(&names);
    return value;
}

static json_t *boost(void)
{
    char flag[8];
    if (host_read_line(flag, sizeof flag, CPU_DIRECTORY "/cpufreq/boost"))
        return json_string(flag[0] == '1' ? "on" : "off");
    if (host_read_line(flag, sizeof flag, CPU_DIRECTORY "/intel_pstate/no_turbo"))
        return json_string(flag[0] == '0' ? "on" : "off");
    return json_null();
}

/* The file reads "always [madvise] never". */
static json_t *huge_pages(void)
{
    char modes[128];
    if (!host_read_line(modes, sizeof modes, "/sys/kernel/mm/transparent_hugepage/enabled"))
        return json_null();
    const char *chosen = strchr(modes, '[');
    return chosen ? nm_json_textf("%.*s", (int)strcspn(chosen + 1, "]"), chosen + 1) : json_null();
}

json_t *host_environment(void)
{
    struct utsname system;
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:s}", "kernel",
                     nm_json_text(uname(&system) == 0 ? system.release : NULL), "microcode", microcode(),
                     "bios", line_of("/sys/class/dmi/id/bios_version"), "governor", governors(), "boost",
                     boost(), "huge_pages", huge_pages(), "smt", line_of(CPU_DIRECTORY "/smt/control"),
                     "memory_bytes", (json_int_t)host_memory_total(), "nodemark_version", PACKAGE_VERSION);
}
