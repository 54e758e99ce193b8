#include "pmu/tracer/mend.h"

#include <errno.h>
#include <linux/major.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "base/clock.h"

enum { PATH_SIZE = 64, EPOLL_TIMEOUT_ARG = 3 };
enum { MINOR_ZERO = 5, MINOR_URANDOM = 9 }; /* the devices from one to the other never run dry */
enum { MAX_BARE_FAILURES = 100 };           /* past this, EINTR is the call's own answer */

/** Whether this call, on this descriptor, moves all its bytes unless a signal is pending. */
static bool moves_everything(pid_t tid, const struct tracee_call *call)
{
    char path[PATH_SIZE], protocol[PATH_SIZE] = "";
    struct stat file;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)call->args[0]);
    if (call->number == SYS_recvfrom) {
        getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
        return !strncmp(protocol, "TCP", strlen("TCP")) || !strcmp(protocol, "UNIX-STREAM");
    }
    if (stat(path, &file))
        return false;
    if (call->number == SYS_read)
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR && minor(file.st_rdev) >= MINOR_ZERO &&
               minor(file.st_rdev) <= MINOR_URANDOM;
    return !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode);
}

/** The first part of a tracee's iovec array that lies beyond `done` bytes. */
static struct iovec rest_of_vector(pid_t tid, uint64_t address, uint64_t count, uint64_t done)
{
    struct iovec part;
    for (uint64_t i = 0; i < count && precip_tracee_read(tid, address + i * sizeof(part), &part, sizeof(part)); i++) {
        if (done < part.iov_len)
            return (struct iovec){(void *)((uintptr_t)part.iov_base + done), part.iov_len - done};
        done -= part.iov_len;
    }
    return (struct iovec){0};
}

static bool rest_of_buffer(struct tracee_call *rest, int buffer_arg, uint64_t done)
{
    bool more = done < rest->args[buffer_arg + 1];
    rest->args[buffer_arg] += done;
    rest->args[buffer_arg + 1] -= done;
    return more;
}

/** The call that moves the next bytes of a transfer; false if none remain, or if it is no transfer. */
static bool rest_of_transfer(pid_t tid, const struct tracee_call *call, struct tracee_call *rest)
{
    const uint64_t *args = call->args, done = call->result;
    struct msghdr message = {0};
    struct iovec part;
    *rest = *call;
    switch (call->number) {
    case SYS_getrandom:
        return rest_of_buffer(rest, 0, done);
    case SYS_read:
    case SYS_write:
        return rest_of_buffer(rest, 1, done) && moves_everything(tid, call);
    case SYS_sendto:
        return rest_of_buffer(rest, 1, done);
    case SYS_writev:
        part = rest_of_vector(tid, args[1], args[2], done);
        *rest = (struct tracee_call){.number = SYS_write, .args = {args[0], (uintptr_t)part.iov_base, part.iov_len}};
        return part.iov_len && moves_everything(tid, call);
    case SYS_sendmsg:
        precip_tracee_read(tid, args[1], &message, sizeof(message));
        part = rest_of_vector(tid, (uintptr_t)message.msg_iov, message.msg_iovlen, done);
        *rest = (struct tracee_call){.number = SYS_sendto,
                                     .args = {args[0], (uintptr_t)part.iov_base, part.iov_len, args[2]}};
        return part.iov_len;
    case SYS_recvfrom:
        return (args[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && rest_of_buffer(rest, 1, done) &&
               moves_everything(tid, call);
    default:
        return false;
    }
}

bool precip_mend_is_needed(pid_t tid, const struct tracee_call *call)
{
    struct tracee_call rest;
    /* The descriptor is gone even when close fails. */
    if (call->result == -EINTR)
        return call->number != SYS_close;
    return call->result > 0 && rest_of_transfer(tid, call, &rest);
}

static bool has_timeout(const struct tracee_call *call)
{
#ifdef SYS_epoll_wait
    bool polls = call->number == SYS_epoll_pwait || call->number == SYS_epoll_wait;
#else
    bool polls = call->number == SYS_epoll_pwait;
#endif
    return polls && (int)call->args[EPOLL_TIMEOUT_ARG] > 0;
}

/** Sets the registers for what remains of the call; false if nothing does. */
static bool repeat(struct tracee_mend *mend, pid_t tid)
{
    struct tracee_call rest = mend->call;
    if (mend->call.result > 0 && !rest_of_transfer(tid, &mend->call, &rest))
        return false;
    if (has_timeout(&rest)) {
        uint64_t now = precip_now_ns(), left_ns = mend->deadline_ns > now ? mend->deadline_ns - now : 0;
        rest.args[EPOLL_TIMEOUT_ARG] = (left_ns + PRECIP_NS_PER_MS - 1) / PRECIP_NS_PER_MS;
    }
    struct user_regs_struct regs = mend->regs;
    precip_tracee_repeat_call(&regs, &rest);
    mend->stage = MEND_ENTERING;
    return precip_tracee_set_regs(tid, &regs);
}

void precip_mend_finish(struct tracee_mend *mend, pid_t tid)
{
    precip_tracee_set_result(&mend->regs, mend->call.result);
    precip_tracee_set_regs(tid, &mend->regs);
    mend->stage = MEND_NONE;
}

void precip_mend_begin(struct tracee_mend *mend, pid_t tid, const struct user_regs_struct *regs,
                       const struct tracee_call *call, uint64_t began_ns)
{
    mend->regs = *regs;
    mend->call = *call;
    mend->bare_failures = 0;
    mend->deadline_ns = has_timeout(call) ? began_ns + (int)call->args[EPOLL_TIMEOUT_ARG] * PRECIP_NS_PER_MS : 0;
    repeat(mend, tid);
}

void precip_mend_step(struct tracee_mend *mend, pid_t tid)
{
    struct user_regs_struct regs;
    if (mend->stage == MEND_ENTERING) {
        mend->stage = MEND_INSIDE;
        return;
    }
    if (!precip_tracee_get_regs(tid, &regs))
        return;
    int64_t result = precip_tracee_result(&regs);
    bool cut = precip_tracee_restarts(result) || (result == -EINTR && ++mend->bare_failures <= MAX_BARE_FAILURES);
    bool transferring = mend->call.result > 0;
    if (transferring)
        mend->call.result += MAX(result, 0);
    else if (!cut)
        mend->call.result = result;
    if (!(cut || result > 0) || !repeat(mend, tid))
        precip_mend_finish(mend, tid);
}

bool precip_mend_holds_result(const struct tracee_mend *mend)
{
    return mend->stage != MEND_NONE && mend->call.result > 0;
}
