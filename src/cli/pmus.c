#include "cli/pmus.h"

#include "pmu/builtin.h"

const struct cli_option pmu_options[] = {
    {"pmu", 0, OPTION_LIST, 0, "FILE.so", .help = "load a PMU driver, whose events can then be named"},
    {0},
};

struct precip_error *pmus_load(const word_list *files)
{
    PRECIP_TRY(precip_pmu_register_builtin());
    precip_vec_each (file, files)
        PRECIP_TRY(precip_pmu_load(*file, NULL));
    return NULL;
}
