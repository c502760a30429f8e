/*
 * Parts of the kernel's interface that the oldest supported headers, RHEL 8's (Linux 4.18), lack.
 * The running kernel may lack them too, so their users must cope with a refusal.
 */
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>

/* An enumerator in newer headers, so #ifndef cannot tell; it has been included above. */
#define PERF_FORMAT_LOST (1U << 4)

/* System calls from 424 on have the same number on every architecture that memtype runs on. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
