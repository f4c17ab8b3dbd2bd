#include "host/paths.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int host_join(char *path, const char *directory, const char *name, struct nm_error *err)
{
    if (snprintf(path, PATH_MAX, "%s/%s", directory, name) >= PATH_MAX)
        return nm_fail(err, NM_EINVAL, "the path %.80s... is too long", directory);
    return 0;
}

int host_find_helper(const char *name, char *path, struct nm_error *err)
{
    char beside[PATH_MAX] = "", relative[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", beside, sizeof beside - 1) > 0 ? strrchr(beside, '/') : NULL;
    if (slash) {
        *slash = '\0';
        host_join(relative, beside, "../libexec/nodemark", NULL);
    }
    const char *const directories[] = {beside, relative, NM_LIBEXECDIR};
    for (size_t i = 0; i < NM_COUNT(directories); i++)
        if (*directories[i] && host_join(path, directories[i], name, NULL) == 0 && access(path, R_OK) == 0)
            return 0;
    return nm_fail(err, NM_ENOTFOUND, "%s is not installed in %s", name, NM_LIBEXECDIR);
}

int host_user_state_dir(char *path, struct nm_error *err)
{
    const char *state_home = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state_home && *state_home == '/')
        return host_join(path, state_home, "nodemark", err);
    if (!home || !*home) {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : NULL;
    }
    if (!home)
        return nm_fail(err, NM_EINVAL, "there is no home directory; give --state-dir");
    return host_join(path, home, ".local/state/nodemark", err);
}
