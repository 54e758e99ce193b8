#pragma once

/**
 * Has malloc take huge pages once the heap is past its first megabytes. Reading a profile otherwise spends a tenth of
 * its time in page faults.
 */
void heap_prefer_huge_pages(void);
