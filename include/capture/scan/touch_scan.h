/*
 * Finds how much memory processes touch, from accessed bits: clear them once, and then read them
 * again and again. It uses page_idle where the kernel has it, and else clear_refs, which makes the
 * pages look old to reclaim.
 */
#pragma once

#include "machine/privilege.h"
#include "recording/payloads/working_set.h"

/* Another user's clear_refs can be written only by overriding its mode. */
#define PRIVILEGES_TOUCH_SCAN (PRIVILEGES_PAGEMAP | PRIVILEGE(CAP_DAC_OVERRIDE))

struct touch_scan;

/* NULL when out of memory. */
struct touch_scan *touch_scan_new(const struct sysroot *root);
void touch_scan_free(struct touch_scan *scan);

enum touch_method touch_scan_method(const struct touch_scan *scan);

/*
 * Begins a round. Processes that are gone are no error. Returns 0, -ENOMEM, or -EACCES if none
 * could be cleared for want of permission.
 */
int touch_scan_clear(struct touch_scan *scan, const struct idlist *pids);

/* Replaces the lists of @reading. @pids may include processes that have started in this round. */
int touch_scan_read(struct touch_scan *scan, const struct idlist *pids,
		    struct working_set_reading *reading);

/* Whether the machine, or the cgroup of one of @pids, is short of memory. */
bool memory_is_under_pressure(const struct sysroot *root, const struct idlist *pids);
