#include "record/symbol_events.h"

#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "record/symbol_lookup.h"

enum { UNMAPPED_PAGE = 0x1000 };

static struct precip_error *resolve_probe(__attribute__((unused)) void *context, const char *path, const char *symbol,
                                          uint64_t *offset)
{
    struct found_symbol found;
    PRECIP_TRY(symbol_lookup_in_file(path, symbol, &found));
    if (!found.is_code)
        return precip_error_new(EINVAL, "%s is a variable; watch it with mem:%s", symbol, symbol);
    *offset = found.file_offset;
    return NULL;
}

struct precip_error *symbol_events_list_new(struct precip_event_list **list)
{
    struct precip_list_options options = {.size = sizeof(options), .resolve = resolve_probe};
    return precip_event_list_new(&options, list);
}

static struct precip_error *bind_spec(struct precip_event_spec *spec, const char *program, pid_t pid)
{
    struct found_symbol found;
    if (!program && pid <= 0)
        return precip_error_new(EINVAL, "a symbol needs a program: name a command, or one process with -p");
    PRECIP_TRY(program ? symbol_lookup_in_file(program, spec->symbol, &found)
                       : symbol_lookup_in_process(pid, spec->symbol, &found));
    /* Until exec is over it points where nothing is mapped, so that the loading of the program is not counted. */
    if (program)
        found.address = UNMAPPED_PAGE + found.address % UNMAPPED_PAGE;
    return precip_spec_move_breakpoint(spec, found.address, found.is_code ? 0 : MAX(found.size, 1));
}

struct precip_error *symbol_events_bind(struct precip_event_list *list, const char *program, pid_t attached)
{
    for (size_t i = 0; i < precip_event_list_length(list); i++) {
        struct precip_event_spec *spec = precip_event_list_at(list, i);
        struct precip_error *error = spec->symbol ? bind_spec(spec, program, attached) : NULL;
        if (error)
            return precip_error_wrap(error, "%s", spec->name);
    }
    return NULL;
}

static bool names_symbols(const struct precip_event_list *list)
{
    for (size_t i = 0; i < precip_event_list_length(list); i++)
        if (precip_event_list_at(list, i)->symbol)
            return true;
    return false;
}

/* False if it ends first, which is left for its owner to reap. */
static bool run_to_exec(pid_t pid)
{
    enum { EVENT_SHIFT = 8 };
    siginfo_t info;
    while (!TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WSTOPPED | WNOWAIT)) &&
           info.si_code == CLD_TRAPPED) {
        int event = info.si_status >> EVENT_SHIFT;
        if (event == PTRACE_EVENT_EXEC)
            return true;
        ptrace(PTRACE_CONT, pid, NULL, (void *)(uintptr_t)(event ? 0 : info.si_status));
    }
    return false;
}

static void *start_workload(void *workload)
{
    return workload_start(workload);
}

struct precip_error *symbol_events_start(struct precip_event_list *list, struct workload *workload)
{
    pid_t pid = workload_pid(workload);
    if (!names_symbols(list))
        return workload_start(workload);
    if (ptrace(PTRACE_SEIZE, pid, NULL, (void *)(uintptr_t)(PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)))
        return precip_error_errno("mem:SYMBOL needs ptrace to see where the program is loaded; attach with -p instead");
    /* A signal would stop the traced child short of exec, so this thread must stay free to pass it on. */
    pthread_t starter;
    void *not_started;
    if ((errno = pthread_create(&starter, NULL, start_workload, workload)))
        return precip_error_errno("cannot start a thread");
    bool loaded = run_to_exec(pid);
    pthread_join(starter, &not_started);
    if (!loaded)
        return not_started;
    precip_error_free(not_started);
    PRECIP_TRY(symbol_events_bind(list, NULL, pid));
    ptrace(PTRACE_DETACH, pid, NULL, NULL);
    return NULL;
}
