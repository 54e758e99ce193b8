#include "event/registry.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>

/* Far above the types that the kernel allocates, so that both kinds can stand in one recording. */
enum { FIRST_ALLOCATED_TYPE = 0x10000 };

static pthread_mutex_t engine_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct precip_pmu *pmus;

void precip_engine_lock(void)
{
    pthread_mutex_lock(&engine_lock);
}

void precip_engine_unlock(void)
{
    pthread_mutex_unlock(&engine_lock);
}

static const struct precip_pmu_driver *driver_of(const struct precip_counter *counter)
{
    return &precip_counter_pmu(counter)->driver;
}

static void do_nothing(__attribute__((unused)) struct precip_counter *counter)
{
}

static void default_start(__attribute__((unused)) struct precip_counter *counter,
                          __attribute__((unused)) unsigned flags)
{
}

static void default_stop(struct precip_counter *counter, unsigned flags)
{
    if (flags & PRECIP_EF_UPDATE)
        driver_of(counter)->read(counter);
}

static bool default_add(struct precip_counter *counter, unsigned flags)
{
    if (flags & PRECIP_EF_START)
        driver_of(counter)->start(counter, PRECIP_EF_RELOAD);
    return true;
}

static void default_del(struct precip_counter *counter)
{
    driver_of(counter)->stop(counter, PRECIP_EF_UPDATE);
}

static void default_start_txn(__attribute__((unused)) struct precip_pmu *pmu,
                              __attribute__((unused)) enum precip_transaction kind)
{
}

static bool default_commit_txn(__attribute__((unused)) struct precip_pmu *pmu)
{
    return true;
}

static void default_cancel_txn(__attribute__((unused)) struct precip_pmu *pmu)
{
}

static void fill_defaults(struct precip_pmu_driver *driver)
{
    driver->destroy = driver->destroy ?: do_nothing;
    driver->read = driver->read ?: do_nothing;
    driver->start = driver->start ?: default_start;
    driver->stop = driver->stop ?: default_stop;
    driver->add = driver->add ?: default_add;
    driver->del = driver->del ?: default_del;
    driver->start_txn = driver->start_txn ?: default_start_txn;
    driver->commit_txn = driver->commit_txn ?: default_commit_txn;
    driver->cancel_txn = driver->cancel_txn ?: default_cancel_txn;
}

static struct precip_error *check_driver(const struct precip_pmu_driver *driver)
{
    if (!driver->name || !*driver->name || strpbrk(driver->name, "/:,{} ") || !driver->event_init)
        return precip_error_new(EINVAL,
                                "a PMU's driver needs its size, event_init, and a name without any of '/:,{} '");
    if (precip_pmu_find(driver->name))
        return precip_error_new(EEXIST, "there is a PMU named %s already", driver->name);
    if (driver->type && precip_pmu_find_type(driver->type))
        return precip_error_new(EEXIST, "cannot register %s: type %u is taken", driver->name, driver->type);
    return NULL;
}

static uint32_t allocate_type(void)
{
    uint32_t type = FIRST_ALLOCATED_TYPE;
    while (precip_pmu_find_type(type))
        type++;
    return type;
}

static struct precip_pmu **link_to(const struct precip_pmu *pmu)
{
    struct precip_pmu **link = &pmus;
    while (*link != pmu)
        link = &(*link)->next;
    return link;
}

struct precip_error *precip_pmu_register(const struct precip_pmu_driver *driver, struct precip_pmu **pmu)
{
    struct precip_pmu_driver given = precip_sized(struct precip_pmu_driver, driver);
    PRECIP_LOCKED();
    PRECIP_TRY(check_driver(&given));
    struct precip_pmu *made = malloc(sizeof(*made));
    if (!made)
        return precip_error_nomem();
    fill_defaults(&given);
    *made = (struct precip_pmu){.driver = given, .type = given.type ? given.type : allocate_type()};
    *link_to(NULL) = made;
    if (pmu)
        *pmu = made;
    return NULL;
}

struct precip_error *precip_pmu_unregister(struct precip_pmu *pmu)
{
    PRECIP_LOCKED();
    if (pmu->events)
        return precip_error_new(EBUSY, "cannot unregister %s: %zu of its events are open", pmu->driver.name,
                                pmu->events);
    *link_to(pmu) = pmu->next;
    free(pmu);
    return NULL;
}

struct precip_error *precip_pmu_load(const char *path, struct precip_pmu **pmu)
{
    /* dlopen would look for a bare file name among the system's libraries. */
    char local[PATH_MAX];
    snprintf(local, sizeof(local), "%s%s", strchr(path, '/') ? "" : "./", path);
    void *object = dlopen(local, RTLD_NOW | RTLD_LOCAL);
    if (!object)
        return precip_error_new(ENOEXEC, "cannot load the PMU driver: %s", dlerror());
    const struct precip_pmu_driver *driver = dlsym(object, "precip_pmu_plugin");
    struct precip_error *error =
        driver ? precip_pmu_register(driver, pmu) : precip_error_new(ENOEXEC, "it does not define precip_pmu_plugin");
    if (!error)
        return NULL;
    dlclose(object);
    return precip_error_wrap(error, "cannot load the PMU driver %s", path);
}

struct precip_pmu *precip_pmu_first(void)
{
    return pmus;
}

struct precip_pmu *precip_pmu_find(const char *name)
{
    PRECIP_LOCKED();
    struct precip_pmu *pmu = pmus;
    while (pmu && strcmp(pmu->driver.name, name) != 0)
        pmu = pmu->next;
    return pmu;
}

struct precip_pmu *precip_pmu_find_type(uint32_t type)
{
    PRECIP_LOCKED();
    struct precip_pmu *pmu = pmus;
    while (pmu && pmu->type != type)
        pmu = pmu->next;
    return pmu;
}

uint32_t precip_pmu_type(const struct precip_pmu *pmu)
{
    return pmu->type;
}

const struct precip_pmu_driver *precip_pmu_driver(const struct precip_pmu *pmu)
{
    return &pmu->driver;
}
