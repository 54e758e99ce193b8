/* Finding tracefs. */
#include "pmu/kernel.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <mntent.h>
#include <sys/syscall.h>

/* 0 if its events can be listed; else an errno value. */
static int try_folder(struct precip_tracefs *tracefs, const char *folder)
{
    char events[PATH_MAX];
    snprintf(events, sizeof(events), "%s/events", folder);
    if (faccessat(AT_FDCWD, events, R_OK | X_OK, AT_EACCESS))
        return errno;
    return (tracefs->path = strdup(folder)) ? 0 : ENOMEM;
}

static int try_mounts(struct precip_tracefs *tracefs)
{
    int code = ENOENT;
    char line[2 * PATH_MAX];
    struct mntent mount;
    precip_autofclose FILE *mounts = fopen("/proc/self/mounts", "re");
    while (code && mounts && getmntent_r(mounts, &mount, line, sizeof(line)))
        if (!strcmp(mount.mnt_type, "tracefs"))
            code = try_folder(tracefs, mount.mnt_dir);
    return code;
}

/* A mount that is attached nowhere changes nothing for other programs, and goes with its descriptor. */
static int try_private_mount(struct precip_tracefs *tracefs)
{
    precip_autoclose int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
        return errno;
    precip_autoclose int mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    if (mount < 0)
        return errno;
    char folder[32];
    snprintf(folder, sizeof(folder), "/proc/self/fd/%d", mount);
    int code = try_folder(tracefs, folder);
    if (!code)
        tracefs->mount = precip_move_fd(&mount);
    return code;
}

struct precip_error *precip_tracefs_init(struct precip_tracefs *tracefs, const char *given)
{
    *tracefs = (struct precip_tracefs){.mount = -1};
    int code = given ? try_folder(tracefs, given) : try_mounts(tracefs);
    if (code && given)
        return precip_error_new(code, "cannot read tracefs at %s: %s", given, strerror(code));
    if (!code || !try_private_mount(tracefs))
        return NULL;
    if (code == EACCES)
        return precip_error_new(code, "this user may not read tracefs; run as root");
    return precip_error_new(code, "tracefs is not mounted, and this process may not mount it; run as root, or have "
                                  "root run `mount -t tracefs nodev /sys/kernel/tracing`");
}

void precip_tracefs_fini(struct precip_tracefs *tracefs)
{
    free(tracefs->path);
    precip_cleanup_fd(&tracefs->mount);
}
