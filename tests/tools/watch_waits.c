/*
 * Has a touch scan watch pages of its own, as if it had been sampled waiting for them, since an
 * emulator cannot sample waits. Each small page is named once, and the first quarter twice more.
 * It touches the first quarter and then the first half, and prints "WATCHED TOUCHED" for each step.
 */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/touch/touch_scan.h"
#include "machine/pages/pagemap.h"

#define PAGES 1024
#define PAGE (4 * KIB)
#define HUGE_PAGE (2 * MIB)

static const struct sysroot root;
static struct waited_frame waits[2 * PAGES];
static size_t wait_count;

static volatile char *allocate(size_t size, int advice)
{
	char *start = aligned_alloc(HUGE_PAGE, size);

	if (!start || madvise(start, size, advice))
		err(1, "cannot allocate");
	return memset(start, 1, size);
}

static void add_waits(int pagemap, const volatile char *start, size_t pages)
{
	uint64_t entries[PAGES];

	if (pagemap_read(pagemap, (uintptr_t)start / PAGE, entries, pages) != (ssize_t)pages)
		errx(1, "cannot read the pagemap");
	for (size_t i = 0; i < pages; i++)
		waits[wait_count++] = (struct waited_frame){ entries[i] & PAGEMAP_FRAME, getpid() };
}

int main(void)
{
	volatile char *small = allocate(PAGES * PAGE, MADV_NOHUGEPAGE);
	volatile char *huge = allocate(HUGE_PAGE, MADV_HUGEPAGE);
	struct touch_scan *scan = touch_scan_new(&root);
	struct working_set_reading reading = { 0 };
	struct cgroup_services services = { 0 };
	struct cgroup_service *own = cgroup_services_add(&services, "own");
	int pagemap = pagemap_open(&root, getpid());
	struct round_limits limits;

	/* Pages that the kernel has yet to put on its lists cannot be marked; these push them on.
	 */
	allocate(HUGE_PAGE, MADV_NOHUGEPAGE);
	add_waits(pagemap, small, PAGES);
	add_waits(pagemap, small, PAGES / 4);
	add_waits(pagemap, small, PAGES / 4);
	add_waits(pagemap, huge, HUGE_PAGE / PAGE);
	if (!scan || !own || idlist_add(&own->pids, getpid()) ||
	    touch_scan_follow(scan, &services) ||
	    touch_scan_begin_round(
		    scan, &(struct round_request){ TOUCH_PAUSE_DEFAULT, NULL, waits, wait_count },
		    &limits))
		errx(1, "out of memory");
	for (size_t pages = 0; pages <= PAGES / 2; pages += PAGES / 4) {
		/* The scan flushes no TLB, and this does. */
		mprotect((void *)small, PAGES * PAGE,
			 pages % (PAGES / 2) ? PROT_READ | PROT_WRITE : PROT_READ);
		for (size_t i = 0; i < pages; i++)
			(void)small[i * PAGE];
		if (touch_scan_read(scan, &reading) || !reading.services.count)
			errx(1, "no reading");
		printf("%u %u\n", reading.services.items->waits_watched,
		       reading.services.items->waits_touched);
	}
	return 0;
}
