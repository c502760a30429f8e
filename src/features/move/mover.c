#include "features/move/mover.h"

#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/units.h"
#include "features/move/live_process.h"
#include "machine/privilege.h"

/* A batch ends at a multiple of this, so that a huge page is never in two. */
#define BATCH_BYTES (2 * MIB)
#define BATCH_PAGES_MAX (2 * BATCH_BYTES / (4 * KIB))
#define ATTEMPTS_MAX 3
#define MAPS_LIFETIME (200 * NS_PER_MS)
#define NO_STATUS INT_MIN

/* Pages of one process that go to one node. */
struct batch {
	size_t count;
	void *pages[BATCH_PAGES_MAX];
	struct move_run *runs[BATCH_PAGES_MAX];
	int before[BATCH_PAGES_MAX], after[BATCH_PAGES_MAX]; /* nodes, or negative errnos */
	int errors[BATCH_PAGES_MAX];			     /* of the last attempt, or 0 */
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
	struct batch batch;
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

static void fail_bytes(struct mover *mover, struct move_run *run, uint64_t bytes,
		       enum move_failure failure)
{
	run->failed_bytes += bytes;
	mover->set->failed_bytes[failure] += bytes;
}

/* Waits until the rate allows the next batch. A slow batch earns no burst afterwards. */
static int wait_for_turn(struct mover *mover)
{
	int number;

	do {
		uint64_t left = mover->due - MIN_OF(mover->due, monotonic_ns());
		struct timespec pause = { (time_t)(left / NS_PER_SEC), (long)(left % NS_PER_SEC) };

		number = sigtimedwait(&mover->signals, NULL, &pause);
	} while (number < 0 && errno == EINTR);
	return number > 0 ? error_set(mover->err, EINTR, "stopped by a signal") : 0;
}

/* move_pages() gives -ESRCH for a process that is gone, and -EINVAL for one that is exiting. */
static int locate(int pid, struct batch *batch, int *nodes)
{
	if (numa_move_pages(pid, batch->count, batch->pages, NULL, nodes, 0) >= 0)
		return 0;
	return errno == EINVAL ? -ESRCH : errno_result();
}

static size_t count_waiting(const struct batch *batch)
{
	size_t waiting = 0;

	for (size_t i = 0; i < batch->count; i++)
		waiting += batch->after[i] == batch->runs[i]->from;
	return waiting;
}

/*
 * After some failures the kernel gives up on the rest of the call, and leaves their status
 * unwritten. So a status only explains a failure, and reading back decides whether there was one.
 */
static int attempt(struct mover *mover, int pid)
{
	int targets[BATCH_PAGES_MAX] = { 0 }, status[BATCH_PAGES_MAX], error;
	struct batch *batch = &mover->batch;
	size_t places[BATCH_PAGES_MAX], count = 0;
	void *pages[BATCH_PAGES_MAX];

	for (size_t i = 0; i < batch->count; i++) {
		if (batch->after[i] != batch->runs[i]->from)
			continue;
		pages[count] = batch->pages[i];
		targets[count] = batch->runs[i]->to;
		status[count] = NO_STATUS;
		places[count++] = i;
	}
	error = numa_move_pages(pid, count, pages, targets, status, mover->flags) < 0 ? errno : 0;
	if (error && error != ENOMEM && error != ENOENT && error != EINVAL)
		return -error;
	for (size_t i = 0; i < count; i++)
		batch->errors[places[i]] =
			status[i] < 0 && status[i] != NO_STATUS ? -status[i] : error;
	return locate(pid, batch, batch->after);
}

static enum move_failure failure_of(const struct batch *batch, size_t i)
{
	if (batch->after[i] < 0)
		return FAILURE_NOT_RESIDENT;
	if (batch->after[i] != batch->runs[i]->from)
		return FAILURE_ELSEWHERE;
	switch (batch->errors[i]) {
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
	const struct batch *batch = &mover->batch;

	for (size_t i = 0; i < batch->count; i++) {
		struct move_run *run = batch->runs[i];

		if (batch->after[i] != run->to)
			fail_bytes(mover, run, mover->page_size, failure_of(batch, i));
		else if (batch->before[i] == run->to && mover->options->is_undo)
			mover->set->in_place_bytes += mover->page_size;
		else
			run->moved_bytes += mover->page_size;
	}
}

static int check_room(struct mover *mover, uint64_t bytes)
{
	struct keep_free keep = mover->options->keep_free;
	int node = mover->batch.runs[0]->to;
	int ret = memory_stats_read(&mover->stats, mover->options->root, mover->err);

	if (ret || node_room_bytes(&mover->stats, keep, node) >= bytes)
		return ret;
	return node_room_explain(mover->err, &mover->stats, keep, node, bytes);
}

/* Drops the pages whose mapping has been replaced. The maps are a moment old at most. */
static int drop_changed_pages(struct mover *mover, const struct move_process *process)
{
	struct batch *batch = &mover->batch;
	size_t kept = 0;

	if (mover->maps_owner != process || monotonic_ns() - mover->maps_time > MAPS_LIFETIME) {
		int ret = proc_maps_read(&mover->maps, mover->options->root, process->pid);

		if (ret)
			return ret == -ENOENT ? -ESRCH : ret == -EACCES ? -EPERM : ret;
		mover->maps_owner = process;
		mover->maps_time = monotonic_ns();
	}
	for (size_t i = 0; i < batch->count; i++) {
		uint64_t address = (uintptr_t)batch->pages[i];
		struct move_run *run = batch->runs[i];

		if (!live_process_still_maps(&mover->maps, move_run_mapping(mover->set, run),
					     address, address + mover->page_size)) {
			fail_bytes(mover, run, mover->page_size, FAILURE_MAPPING_CHANGED);
			continue;
		}
		batch->pages[kept] = batch->pages[i];
		batch->runs[kept++] = run;
	}
	batch->count = kept;
	return 0;
}

static int move_batch(struct mover *mover, const struct move_process *process)
{
	struct batch *batch = &mover->batch;
	int ret = live_process_check(process, mover->options->root);
	uint64_t bytes;

	ret = ret ? ret : drop_changed_pages(mover, process);
	ret = ret ? ret : locate(process->pid, batch, batch->before);
	if (ret)
		return ret;
	memcpy(batch->after, batch->before, batch->count * sizeof(*batch->after));
	bytes = count_waiting(batch) * mover->page_size;
	mover->due = monotonic_ns() + bytes * NS_PER_SEC / mover->options->bytes_per_second;
	ret = bytes ? check_room(mover, bytes) : 0;
	for (int attempts = 0; !ret && attempts < ATTEMPTS_MAX && count_waiting(batch); attempts++)
		ret = attempt(mover, process->pid);
	if (!ret)
		count_outcomes(mover);
	return ret;
}

static int flush_batch(struct mover *mover)
{
	struct batch *batch = &mover->batch;
	const struct move_process *process = move_run_process(mover->set, batch->runs[0]);
	int ret = wait_for_turn(mover);
	char text[100];

	mover->done_bytes += batch->count * mover->page_size;
	ret = ret ? ret : move_batch(mover, process);
	for (size_t i = 0; ret == -ESRCH && i < batch->count; i++)
		fail_bytes(mover, batch->runs[i], mover->page_size, FAILURE_PROCESS_ENDED);
	batch->count = 0;
	snprintf(text, sizeof(text), "moving pages: %s of %s", format_size(mover->done_bytes).text,
		 format_size(mover->total_bytes).text);
	progress_show(&mover->options->progress, text);
	if (!ret || ret == -ESRCH)
		return 0;
	return ret == -ENOMEM || *mover->err->message
		       ? ret
		       : mover_explain_refusal(mover->err, ret, process->pid);
}

static bool batch_ends_before(const struct mover *mover, const struct move_run *run,
			      uint64_t address)
{
	const struct batch *batch = &mover->batch;

	if (!batch->count)
		return false;
	if (batch->count == BATCH_PAGES_MAX || batch->runs[0]->to != run->to ||
	    move_run_process(mover->set, batch->runs[0]) != move_run_process(mover->set, run))
		return true;
	return batch->count * mover->page_size >= BATCH_BYTES &&
	       (uintptr_t)batch->pages[batch->count - 1] / BATCH_BYTES != address / BATCH_BYTES;
}

static int move_runs(struct mover *mover)
{
	struct batch *batch = &mover->batch;

	vec_foreach(run, &mover->set->runs) {
		for (uint64_t at = run->start; at < run->end; at += mover->page_size) {
			int ret = batch_ends_before(mover, run, at) ? flush_batch(mover) : 0;

			if (ret)
				return ret;
			batch->pages[batch->count] = (void *)(uintptr_t)at;
			batch->runs[batch->count++] = run;
		}
	}
	return batch->count ? flush_batch(mover) : 0;
}

int mover_run(struct move_set *set, const struct mover_options *options, struct error *err)
{
	struct mover mover = {
		.set = set,
		.options = options,
		.err = err,
		.page_size = (uint64_t)sysconf(_SC_PAGESIZE),
		.flags = privilege_has(CAP_SYS_NICE) ? MPOL_MF_MOVE_ALL : MPOL_MF_MOVE,
		.total_bytes = move_set_bytes(set),
	};
	struct sigaction hangup;
	int ret;

	*err = (struct error){ 0 };
	sigemptyset(&mover.signals);
	sigaddset(&mover.signals, SIGINT);
	sigaddset(&mover.signals, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&mover.signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &mover.signals, NULL);
	ret = move_runs(&mover);
	progress_show(&options->progress, NULL);
	memory_stats_free(&mover.stats);
	proc_maps_free(&mover.maps);
	return ret;
}
