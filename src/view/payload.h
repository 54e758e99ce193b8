/* What hardware and tracepoints add to a sample, as safe text in the form that perf's script prints. */
#pragma once

#include "profile/profile.h"
#include "view/text.h"

void payload_data_source(text_buffer *text, uint64_t source);
void payload_branches(text_buffer *text, const struct sample *sample);
/** A tracepoint's fields, with the kernel's functions by name. */
void payload_trace(text_buffer *text, const struct recording *recording, const struct replayed *sample);
