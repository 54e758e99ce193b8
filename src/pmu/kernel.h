/* Shared by the files of the kernel driver. */
#pragma once

#include "event/kernel.h"

/** The error for an open that failed with `code`: its cause, and the remedy. */
struct precip_error *precip_kernel_explain(const struct precip_event *request, int code);
