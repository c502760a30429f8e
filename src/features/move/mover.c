#include "features/move/mover.h"

#include <fcntl.h>
#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/target/target.h"
#include "features/move/live_process.h"
#include "features/move/page_facts.h"
#include "machine/pages/pagemap.h"
#include "machine/privilege.h"

/* Each call that moves pages interrupts every CPU to drain its LRU cache, so calls are few. */
#define BATCHES_PER_SECOND 4
#define BATCH_BYTES_MAX (256 * MIB)
#define ATTEMPTS_MAX 3
#define MAPS_LIFETIME (200 * NS_PER_MS)
#define NO_STATUS INT_MIN

struct batch_page {
	struct move_run *run;
	void *address;
	int before, after; /* nodes, or negative errnos */
	int error;	   /* of the last attempt, or 0 */
};

struct mover {
	struct move_set *set;
	const struct mover_options *options;
	struct error *err;
	uint64_t page_size;
	int flags;
	sigset_t signals;
	uint64_t due; /* when the next batch may begin */
	uint64_t done_bytes, total_bytes;
	struct memory_stats stats;
	struct proc_maps maps;
	const struct move_process *maps_owner;
	uint64_t maps_time;
	uint64_t batch_bytes;	      /* a batch grows beyond this only to finish a folio */
	VEC(struct batch_page) batch; /* pages of one process that go to one node */
	uint64_t folio_end;	      /* the address up to which a full batch has to go on */
	int pagemap_fd;		      /* of the batch's process */
	int page_flags_fd;
	VEC(void *) addresses; /* these three are the arguments of move_pages() */
	VEC(int) targets;
	VEC(int) statuses;
};

int mover_explain_refusal(struct error *err, int result, int pid)
{
	switch (result) {
	case -EPERM:
		return privilege_explain(err, PRIVILEGE(CAP_SYS_PTRACE) | PRIVILEGE(CAP_SYS_NICE),
					 "moving another process's pages");
	case -EACCES:
		return error_set(
			err, EACCES,
			"the cpuset of process %d does not allow the target node: add it to cpuset.mems",
			pid);
	case -ENOSYS:
		return error_set(
			err, ENOSYS,
			"this kernel cannot move pages: it needs CONFIG_NUMA and CONFIG_MIGRATION");
	default:
		return error_system(err, -result, "cannot move the pages of process %d", pid);
	}
}

static void fail_page(struct mover *mover, const struct batch_page *page, enum move_failure failure)
{
	page->run->failed_bytes += mover->page_size;
	mover->set->failed_bytes[failure] += mover->page_size;
}

static int locate(struct mover *mover, int pid)
{
	size_t count = mover->batch.count;
	int ret;

	for (size_t i = 0; i < count; i++)
		mover->addresses.items[i] = mover->batch.items[i].address;
	ret = pages_locate(pid, mover->pagemap_fd, count, mover->addresses.items,
			   mover->statuses.items);
	for (size_t i = 0; !ret && i < count; i++)
		mover->batch.items[i].after = mover->statuses.items[i];
	return ret;
}

static bool is_waiting(const struct batch_page *page)
{
	return page->after == page->run->from;
}

static size_t count_waiting(const struct mover *mover)
{
	size_t waiting = 0;

	vec_foreach(page, &mover->batch)
		waiting += is_waiting(page);
	return waiting;
}

/*
 * After some failures the kernel gives up on the rest of the call, and leaves their status
 * unwritten. So a status only explains a failure, and reading back decides whether there was one.
 */
static int attempt(struct mover *mover, int pid)
{
	int *status = mover->statuses.items, error = 0;
	size_t count = 0;

	vec_foreach(page, &mover->batch) {
		if (!is_waiting(page))
			continue;
		mover->addresses.items[count] = page->address;
		mover->targets.items[count] = page->run->to;
		status[count++] = NO_STATUS;
	}
	if (numa_move_pages(pid, count, mover->addresses.items, mover->targets.items, status,
			    mover->flags) < 0)
		error = errno;
	if (error && error != ENOMEM && error != ENOENT && error != EINVAL)
		return -error;
	vec_foreach(page, &mover->batch) {
		if (!is_waiting(page))
			continue;
		page->error = *status < 0 && *status != NO_STATUS ? -*status : error;
		status++;
	}
	return locate(mover, pid);
}

static enum move_failure failure_of(const struct batch_page *page)
{
	if (page->after < 0)
		return page->after == PAGE_UNREACHABLE ? FAILURE_OTHER : FAILURE_NOT_RESIDENT;
	if (!is_waiting(page))
		return FAILURE_ELSEWHERE;
	switch (page->error) {
	case 0: /* the kernel only counted it among those that it could not move */
	case EBUSY:
		return FAILURE_BUSY;
	case EACCES:
		return FAILURE_SHARED;
	case ENOMEM:
		return FAILURE_NO_MEMORY;
	default:
		return FAILURE_OTHER;
	}
}

static void count_outcomes(struct mover *mover)
{
	vec_foreach(page, &mover->batch) {
		struct move_run *run = page->run;

		if (page->after != run->to)
			fail_page(mover, page, failure_of(page));
		else if (page->before == run->to && mover->options->is_undo)
			mover->set->in_place_bytes += mover->page_size;
		else
			run->moved_bytes += mover->page_size;
	}
}

static int check_room(struct mover *mover, uint64_t bytes)
{
	struct keep_free keep = mover->options->keep_free;
	int node = mover->batch.items[0].run->to;
	int ret = memory_stats_read(&mover->stats, mover->options->root, mover->err);

	if (ret || node_room_bytes(&mover->stats, keep, node) >= bytes)
		return ret;
	return node_room_explain(mover->err, &mover->stats, keep, node, bytes);
}

/* Drops the pages whose mapping has been replaced. The maps are a moment old at most. */
static int drop_changed_pages(struct mover *mover, const struct move_process *process)
{
	size_t kept = 0;

	if (mover->maps_owner != process || monotonic_ns() - mover->maps_time > MAPS_LIFETIME) {
		int ret = proc_maps_read(&mover->maps, mover->options->root, process->pid);

		if (ret)
			return ret == -ENOENT ? -ESRCH : ret == -EACCES ? -EPERM : ret;
		mover->maps_owner = process;
		mover->maps_time = monotonic_ns();
	}
	vec_foreach(page, &mover->batch) {
		uint64_t address = (uintptr_t)page->address;

		if (live_process_still_maps(&mover->maps, move_run_mapping(mover->set, page->run),
					    address, address + mover->page_size))
			mover->batch.items[kept++] = *page;
		else
			fail_page(mover, page, FAILURE_MAPPING_CHANGED);
	}
	mover->batch.count = kept;
	return 0;
}

static int move_batch(struct mover *mover, const struct move_process *process)
{
	size_t count = mover->batch.count;
	int ret = live_process_check(process, mover->options->root);
	uint64_t bytes;

	if (vec_reserve(&mover->addresses, count) || vec_reserve(&mover->targets, count) ||
	    vec_reserve(&mover->statuses, count))
		return -ENOMEM;
	ret = ret ? ret : drop_changed_pages(mover, process);
	ret = ret ? ret : locate(mover, process->pid);
	if (ret)
		return ret;
	vec_foreach(page, &mover->batch)
		page->before = page->after;
	bytes = count_waiting(mover) * mover->page_size;
	mover->due = monotonic_ns() + bytes * NS_PER_SEC / mover->options->bytes_per_second;
	ret = bytes ? check_room(mover, bytes) : 0;
	for (int attempts = 0; !ret && attempts < ATTEMPTS_MAX && count_waiting(mover); attempts++)
		ret = attempt(mover, process->pid);
	if (!ret)
		count_outcomes(mover);
	return ret;
}

static int flush_batch(struct mover *mover)
{
	const struct move_process *process =
		move_run_process(mover->set, mover->batch.items[0].run);
	char text[100];
	int ret = 0;

	/* Waits until the rate allows the next batch. A slow batch earns no burst afterwards. */
	if (sleep_until_signal(mover->due, &mover->signals))
		ret = error_set(mover->err, EINTR, "stopped by a signal");
	mover->done_bytes += mover->batch.count * mover->page_size;
	ret = ret ? ret : move_batch(mover, process);
	for (size_t i = 0; ret == -ESRCH && i < mover->batch.count; i++)
		fail_page(mover, &mover->batch.items[i], FAILURE_PROCESS_ENDED);
	mover->batch.count = mover->folio_end = 0;
	file_close(&mover->pagemap_fd);
	snprintf(text, sizeof(text), "moving pages: %s of %s", format_size(mover->done_bytes).text,
		 format_size(mover->total_bytes).text);
	progress_show(&mover->options->progress, text);
	if (!ret || ret == -ESRCH)
		return 0;
	return ret == -ENOMEM || *mover->err->message
		       ? ret
		       : mover_explain_refusal(mover->err, ret, process->pid);
}

/* Where the folio at @address ends. Without frame numbers, it is taken for a huge page. */
static uint64_t find_folio_end(const struct mover *mover, const void *address)
{
	uint64_t entry = page_entry(mover->pagemap_fd, address), frame = entry & PAGEMAP_FRAME;
	struct folio folio;

	if (!(entry & PAGEMAP_PRESENT) || !frame || mover->page_flags_fd < 0)
		return ALIGN_UP((uintptr_t)address + 1, HUGE_PAGE_BYTES);
	folio = folio_of_frame(mover->page_flags_fd, frame);
	return (uintptr_t)address + (folio.first_frame + folio.pages - frame) * mover->page_size;
}

/* A folio moves whole, so it must be in one batch for the rate and the free memory to hold. */
static bool batch_ends_before(struct mover *mover, const struct move_run *run, uint64_t address)
{
	const struct batch_page *last = vec_last(&mover->batch);

	if (last->run->to != run->to ||
	    move_run_process(mover->set, last->run) != move_run_process(mover->set, run))
		return true;
	if (mover->batch.count * mover->page_size < mover->batch_bytes)
		return false;
	if (!mover->folio_end)
		mover->folio_end = find_folio_end(mover, last->address);
	return address >= mover->folio_end || address <= (uintptr_t)last->address;
}

static int add_page(struct mover *mover, struct move_run *run, uint64_t address)
{
	int ret = mover->batch.count && batch_ends_before(mover, run, address) ? flush_batch(mover)
									       : 0;

	if (ret)
		return ret;
	if (!mover->batch.count)
		mover->pagemap_fd =
			pagemap_open(mover->options->root, move_run_process(mover->set, run)->pid);
	return vec_append(&mover->batch, (struct batch_page){ run, (void *)(uintptr_t)address });
}

int mover_run(struct move_set *set, const struct mover_options *options, struct error *err)
{
	struct mover mover = {
		.set = set,
		.options = options,
		.err = err,
		.page_size = (uint64_t)sysconf(_SC_PAGESIZE),
		.flags = privilege_has(CAP_SYS_NICE) ? MPOL_MF_MOVE_ALL : MPOL_MF_MOVE,
		.signals = target_stop_signals(),
		.total_bytes = move_set_bytes(set),
		.batch_bytes =
			MIN_OF(options->bytes_per_second / BATCHES_PER_SECOND, BATCH_BYTES_MAX),
		.pagemap_fd = -1,
		.page_flags_fd = sysroot_open(options->root, O_RDONLY, "/proc/kpageflags"),
	};
	int ret = 0;

	*err = (struct error){ 0 };
	sigprocmask(SIG_BLOCK, &mover.signals, NULL);
	vec_foreach(run, &set->runs)
		for (uint64_t at = run->start; !ret && at < run->end; at += mover.page_size)
			ret = add_page(&mover, run, at);
	if (!ret && mover.batch.count)
		ret = flush_batch(&mover);
	progress_show(&options->progress, NULL);
	memory_stats_free(&mover.stats);
	proc_maps_free(&mover.maps);
	vec_free(&mover.batch);
	vec_free(&mover.addresses);
	vec_free(&mover.targets);
	vec_free(&mover.statuses);
	file_close(&mover.pagemap_fd);
	file_close(&mover.page_flags_fd);
	return ret;
}
