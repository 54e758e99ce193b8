#include "pmu/builtin.h"

#include "base/error.h"

bool precip_builtin_is(const struct precip_pmu *pmu, const struct precip_pmu_driver *driver)
{
    return pmu && precip_pmu_driver(pmu)->event_init == driver->event_init;
}

struct precip_pmu *precip_builtin_pmu(const struct precip_pmu_driver *driver)
{
    precip_error_free(precip_pmu_register(driver, NULL));
    return precip_pmu_find(driver->name);
}

struct precip_error *precip_pmu_register_builtin(void)
{
    bool registered = precip_builtin_pmu(&precip_tracer_driver) && precip_builtin_pmu(&precip_proc_driver);
    return registered ? NULL : precip_error_nomem();
}
