/* One event of a profile, for people and for other viewers. No export holds registers or stack contents. */
#pragma once

#include "profile/filter.h"

struct export_spec {
    uint32_t event;
    struct hit_filter filter;
    bool inlines;
};

/* The profile was loaded with stacks. The caller checks `out` for write errors. */
PRECIP_MUST_USE struct precip_error *export_folded(FILE *out, struct profile *profile, const struct export_spec *spec);
PRECIP_MUST_USE struct precip_error *export_svg(FILE *out, struct profile *profile, const struct export_spec *spec);
PRECIP_MUST_USE struct precip_error *export_html(FILE *out, struct profile *profile, const struct export_spec *spec);
PRECIP_MUST_USE struct precip_error *export_pprof(FILE *out, struct profile *profile, const struct export_spec *spec);
PRECIP_MUST_USE struct precip_error *export_firefox(FILE *out, struct profile *profile, const struct export_spec *spec);
