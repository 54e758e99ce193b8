#include "record/output.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { MAX_EVENTS_NAMED = 3 };

struct destination {
    int fd;
    char *path, *temporary; /* NULL for a stream; `temporary` is removed unless it is taken from here */
    struct writer *writer;
};

static void destination_fini(struct destination *destination)
{
    writer_free(destination->writer);
    if (destination->temporary)
        unlink(destination->temporary);
    precip_cleanup_fd(&destination->fd);
    free(destination->path);
    free(destination->temporary);
}

static struct precip_error *open_file(struct destination *destination, const char *path)
{
    /* Through a symbolic link, it is the file that is replaced. */
    destination->path = realpath(path, NULL) ?: precip_strdup(path);
    precip_autofree char *temporary = precip_format("%s.XXXXXX", destination->path);
    destination->fd = mkostemp(temporary, O_CLOEXEC);
    if (destination->fd < 0)
        return precip_error_errno("cannot create '%s'", path);
    destination->temporary = precip_move(&temporary);
    return NULL;
}

static struct precip_error *open_destination(struct destination *destination, const char *path)
{
    struct stat status;
    if (!*path)
        return precip_error_new(EINVAL, "the output needs a name");
    if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
        return precip_error_new(EINVAL, "-o - writes binary data: send it to a pipe or a file, not the terminal");
    if (!strcmp(path, "-"))
        destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else if (!stat(path, &status) && !S_ISREG(status.st_mode))
        destination->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    else
        return open_file(destination, path);
    return destination->fd < 0 ? precip_error_errno("cannot write to '%s'", path) : NULL;
}

static struct precip_error *take_name(struct destination *destination)
{
    if (!destination->temporary)
        return NULL;
    struct stat status;
    precip_autofree char *old = precip_format("%s.old", destination->path);
    if (!stat(destination->path, &status) && status.st_size && rename(destination->path, old))
        return precip_error_errno("cannot keep the earlier recording as '%s'", old);
    if (rename(destination->temporary, destination->path))
        return precip_error_errno("cannot create '%s'", destination->path);
    return NULL;
}

static struct precip_error *write_record(void *context, const struct record *record)
{
    struct precip_error *error = writer_put_record(((struct destination *)context)->writer, record);
    if (precip_error_code(error) != E2BIG)
        return error;
    precip_error_free(error);
    struct record loss = {.type = PERF_RECORD_LOST, .event = record->event, .time_ns = record->time_ns, .lost = 1};
    return writer_put_record(((struct destination *)context)->writer, &loss);
}

static struct precip_error *write_aux(void *context, const struct aux_chunk *chunk)
{
    return writer_put_aux(((struct destination *)context)->writer, chunk);
}

static struct precip_error *end_round(void *context)
{
    return writer_end_round(((struct destination *)context)->writer);
}

static char *name_events(const struct recording *recording)
{
    if (recording->events.len > MAX_EVENTS_NAMED)
        return precip_format("%zu events", recording->events.len);
    char *names = precip_strdup(recording->events.items[0].name);
    for (size_t i = 1; i < recording->events.len; i++) {
        if (!strcmp(recording->events.items[i].name, recording->events.items[i - 1].name))
            continue; /* the same event on another kind of core */
        precip_autofree char *before = names;
        names = precip_format("%s, %s", before, recording->events.items[i].name);
    }
    return names;
}

static struct precip_error *record_until_end(struct recorder *recorder, struct destination *destination)
{
    while (!recorder_has_ended(recorder))
        PRECIP_TRY(recorder_step(recorder, -1));
    PRECIP_TRY(recorder_stop(recorder));
    return writer_finish(destination->writer);
}

struct precip_error *record_to_output(const struct record_options *options, char *const *argv,
                                      const struct record_output *output, struct record_result *result)
{
    *result = (struct record_result){0};
    precip_scoped(destination_fini) struct destination destination = {.fd = -1};
    const struct recorder_sink sink = {write_record, write_aux, end_round, &destination};
    precip_auto(recorder) *recorder = NULL;
    PRECIP_TRY(recorder_new(options, argv, &sink, &recorder));
    PRECIP_TRY(open_destination(&destination, output->path));
    const struct writer_options form = {.pipe = !destination.path, .zstd_level = output->zstd_level};
    PRECIP_TRY(writer_open(destination.fd, recorder_recording(recorder), &form, &destination.writer));
    PRECIP_TRY(recorder_start(recorder));
    /* The command is running now, so a name that cannot be had is no reason to stop. */
    precip_auto(precip_error) *unnamed = take_name(&destination);
    precip_autofree char *temporary = precip_move(&destination.temporary);
    if (!argv || !argv[0])
        precip_notice(&options->notices, "recording; Ctrl-C stops");

    struct precip_error *error = record_until_end(recorder, &destination);
    *result = (struct record_result){.totals = *recorder_totals(recorder),
                                     .bytes = writer_size(destination.writer),
                                     .events = name_events(recorder_recording(recorder)),
                                     .description = recorder_description(recorder)};
    writer_free(precip_move(&destination.writer));
    /* Whoever read a stream has gone and wants no more; but a full disk is no reason to kill the user's program. */
    result->status = recorder_finish(recorder, error && destination.path);
    if (error && destination.path)
        return precip_error_wrap(error, "'%s' holds only the first part of the recording",
                                 unnamed ? temporary : output->path);
    return unnamed ? precip_error_wrap(precip_move(&unnamed), "the recording is in '%s'", temporary) : error;
}
