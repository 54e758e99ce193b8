/* Properties of the writer and the reader together, on recordings of seeded random records. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "perfdata/encode.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"
#include "unit.h"

enum { EVENTS = 3, POOL_WORDS = 2048, RECORDS_A_ROUND = 50 };

#define ALWAYS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define NEVER (PERF_SAMPLE_READ | PERF_SAMPLE_WEIGHT)

static uint64_t pool[POOL_WORDS];

static struct recording *random_recording(uint64_t seed)
{
    struct recording *recording = recording_new();
    for (size_t i = 0; i < POOL_WORDS; i++)
        pool[i] = seeded_random(&seed) >> 1;
    for (uint64_t id = 1; id <= EVENTS; id++) {
        struct perf_event_attr attr = {
            .sample_type = ((seeded_random(&seed) % (PERF_SAMPLE_WEIGHT_STRUCT << 1)) | ALWAYS) & ~NEVER,
            .sample_id_all = true,
            .sample_regs_user = seeded_random(&seed),
            .sample_regs_intr = seeded_random(&seed),
            .branch_sample_type = seeded_random(&seed),
        };
        recording_add_event(recording, &attr, id == 2 ? "tëst event" : "other", "", &id, 1);
    }
    recording->corrected = true;
    recording->arch = "aarch64";
    return recording;
}

/** The record with this number, which is also its time. */
static struct record record_at(const struct recording *recording, uint64_t number)
{
    uint64_t seed = number;
    struct record record = {.event = seeded_random(&seed) % EVENTS, .pid = 7, .tid = 8, .cpu = 1, .time_ns = number};
    const struct perf_event_attr *attr = &recording->events.items[record.event].attr;
    const uint64_t *words = pool + seeded_random(&seed) % (POOL_WORDS / 2);
    if (number % 10 == 0) {
        record.type = PERF_RECORD_MMAP;
        record.mmap = (struct record_mmap){.start = words[0],
                                           .length = words[1],
                                           .path = "/a b/c",
                                           .executable = true,
                                           .build_id = {.size = number % 3 ? BUILD_ID_MAX : 0},
                                           .inode = words[2]};
    } else if (number % 10 == 1) {
        record.type = PERF_RECORD_FORK;
        record.parent.pid = record.parent.tid = 3;
    } else {
        record.type = PERF_RECORD_SAMPLE;
        record.misc = PERF_RECORD_MISC_USER;
        record.sample = (struct sample){.ip = words[0],
                                        .period = words[1],
                                        .addr = words[2],
                                        .phys_addr = words[3],
                                        .weight = (uint32_t)words[4],
                                        .weight2 = 5,
                                        .data_src = words[5],
                                        .chain = words,
                                        .chain_len = words[6] % 40,
                                        .branches = (const void *)words,
                                        .branch_count = words[7] % 9,
                                        .user_regs = {PERF_SAMPLE_REGS_ABI_64, attr->sample_regs_user, words},
                                        .intr_regs = {PERF_SAMPLE_REGS_ABI_64, attr->sample_regs_intr, words},
                                        .stack = {(const void *)words, words[8] % 8000},
                                        .raw = {(const void *)words, words[9] % 50},
                                        .cgroup = words[10],
                                        .code_page_size = words[11]};
    }
    return record;
}

/** Returns how many records were in the rounds that were written whole. */
static uint64_t write_records(struct writer *writer, const struct recording *recording, uint64_t count)
{
    for (uint64_t number = 1; number <= count; number++) {
        struct record record = record_at(recording, number);
        precip_auto(precip_error) *error = writer_put_record(writer, &record);
        if (!error && number % RECORDS_A_ROUND == 0)
            error = writer_end_round(writer);
        if (error)
            return (number - 1) / RECORDS_A_ROUND * RECORDS_A_ROUND;
    }
    return count;
}

static int write_file(const struct recording *recording, struct writer_options options, uint64_t count)
{
    int fd = memfd_create("perf.data", 0);
    precip_auto(writer) *writer = NULL;
    assert_ok(writer_open(fd, recording, &options, &writer));
    assert_int_equal(write_records(writer, recording, count), count);
    assert_ok(writer_finish(writer));
    return fd;
}

/** Checks that what comes is the start of what was written, and returns its length. */
static uint64_t read_records(struct reader *reader, const struct recording *recording)
{
    static union record_buffer expected, actual;
    uint64_t count = 0;
    for (const struct record *record; (record = reader_next(reader));) {
        struct record written = record_at(recording, ++count);
        assert_true(record_encode(recording, &written, &expected) && record_encode(recording, record, &actual));
        assert_memory_equal(&expected, &actual, expected.header.size);
    }
    return count;
}

static void assert_described(const struct reader *reader)
{
    const struct recording *recording = reader_recording(reader);
    assert_int_equal(recording->events.len, EVENTS);
    assert_string_equal(recording->events.items[1].name, "tëst event");
    assert_string_equal(recording->arch, "aarch64");
    assert_true(recording->corrected);
    assert_null(reader_stats(reader)->damage);
}

static struct writer_options options_of(uint64_t seed)
{
    return (struct writer_options){.pipe = seed & 1, .zstd_level = seed & 2 ? 1 : 0};
}

TEST(every_layout_survives_every_form)
{
    enum { COUNT = 500 };
    for (uint64_t seed = 1; seed <= 60; seed++) {
        precip_auto(recording) *recording = random_recording(seed);
        precip_autoclose int fd = write_file(recording, options_of(seed), COUNT);
        precip_auto(reader) *reader = NULL;
        assert_ok(reader_open_fd(fd, "the file", &reader));
        assert_int_equal(read_records(reader, recording), COUNT);
        reader_rewind(reader);
        assert_int_equal(read_records(reader, recording), COUNT);
        assert_described(reader);
        assert_false(reader_stats(reader)->unfinished);
    }
}

TEST(a_file_cut_anywhere_gives_its_start_or_an_error)
{
    for (uint64_t form = 0, seed = 5; form < 4; form++) {
        precip_auto(recording) *recording = random_recording(form + 1);
        precip_autoclose int fd = write_file(recording, options_of(form), 200);
        for (off_t size = lseek(fd, 0, SEEK_END); size > 0;
             size -= 1 + (off_t)(seeded_random(&seed) % (size / 20 + 1))) {
            precip_auto(reader) *reader = NULL;
            assert_int_equal(ftruncate(fd, size - 1), 0);
            precip_auto(precip_error) *error = reader_open_fd(fd, "the file", &reader);
            if (!error)
                read_records(reader, recording);
            assert_true(error || options_of(form).pipe || reader_stats(reader)->damage);
        }
    }
}

TEST(reading_goes_on_after_a_damaged_stretch)
{
    enum { COUNT = 2000 };
    static const uint8_t zeroes[16 << 10];
    precip_auto(recording) *recording = random_recording(3);
    precip_autoclose int fd = write_file(recording, (struct writer_options){0}, COUNT);
    precip_auto(reader) *reader = NULL;
    assert_int_equal(pwrite(fd, zeroes, sizeof(zeroes), lseek(fd, 0, SEEK_END) / 4), sizeof(zeroes));
    assert_ok(reader_open_fd(fd, "the file", &reader));
    uint64_t last_ns = 0;
    for (const struct record *record; (record = reader_next(reader));)
        last_ns = record->time_ns;
    assert_int_equal(last_ns, COUNT);
    assert_non_null(reader_stats(reader)->damage);
}

TEST(a_file_that_shrinks_while_it_is_read_ends_early)
{
    enum { COUNT = 20000 };
    precip_auto(recording) *recording = random_recording(1);
    precip_autoclose int fd = write_file(recording, (struct writer_options){0}, COUNT);
    precip_auto(reader) *reader = NULL;
    assert_ok(reader_open_fd(fd, "the file", &reader));
    assert_int_equal(ftruncate(fd, lseek(fd, 0, SEEK_END) / 2), 0);
    assert_in_range(read_records(reader, recording), COUNT / 3, COUNT * 2 / 3);
    assert_non_null(reader_stats(reader)->damage);
}

TEST(a_reader_keeps_to_what_was_there_when_it_opened)
{
    precip_auto(recording) *recording = random_recording(2);
    precip_autoclose int fd = memfd_create("perf.data", 0);
    precip_auto(writer) *writer = NULL;
    precip_auto(reader) *reader = NULL;
    assert_ok(writer_open(fd, recording, &(struct writer_options){0}, &writer));
    write_records(writer, recording, RECORDS_A_ROUND);
    assert_ok(reader_open_fd(fd, "the file", &reader));
    write_records(writer, recording, RECORDS_A_ROUND);
    assert_ok(writer_finish(writer));
    assert_int_equal(read_records(reader, recording), RECORDS_A_ROUND);
    assert_true(reader_stats(reader)->unfinished);
    assert_described(reader);
}

TEST(a_full_disk_keeps_every_round_that_was_written)
{
    struct rlimit unlimited;
    getrlimit(RLIMIT_FSIZE, &unlimited);
    signal(SIGXFSZ, SIG_IGN);
    for (uint64_t seed = 1; seed <= 20; seed++) {
        precip_auto(recording) *recording = random_recording(seed);
        precip_autoclose int fd = memfd_create("perf.data", 0);
        precip_auto(writer) *writer = NULL;
        precip_auto(reader) *reader = NULL;
        assert_ok(writer_open(fd, recording, &(struct writer_options){.zstd_level = seed % 2}, &writer));
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){writer_size(writer) + seed * 9973, unlimited.rlim_max});
        uint64_t written = write_records(writer, recording, UINT32_MAX);
        setrlimit(RLIMIT_FSIZE, &unlimited);
        assert_fails(writer_finish(writer), EFBIG);
        assert_ok(reader_open_fd(fd, "the file", &reader));
        assert_int_equal(read_records(reader, recording), written);
        assert_described(reader);
    }
}

TEST(a_sample_too_long_for_a_record_is_refused)
{
    static const uint64_t chain[UINT16_MAX / WORD];
    static union record_buffer buffer;
    precip_auto(recording) *recording = recording_new();
    recording_add_event(recording, &(struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN}, "", "", NULL, 0);
    struct record record = {.type = PERF_RECORD_SAMPLE,
                            .sample = {.chain = chain, .chain_len = PRECIP_COUNT(chain) - 2}};
    assert_true(record_encode(recording, &record, &buffer));
    record.sample.chain_len++;
    assert_false(record_encode(recording, &record, &buffer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_survives_every_form),
        cmocka_unit_test(a_file_cut_anywhere_gives_its_start_or_an_error),
        cmocka_unit_test(reading_goes_on_after_a_damaged_stretch),
        cmocka_unit_test(a_file_that_shrinks_while_it_is_read_ends_early),
        cmocka_unit_test(a_reader_keeps_to_what_was_there_when_it_opened),
        cmocka_unit_test(a_full_disk_keeps_every_round_that_was_written),
        cmocka_unit_test(a_sample_too_long_for_a_record_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
