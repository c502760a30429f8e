/*
 * Squeezes a cgroup by its memory limit. Version 2's memory.high never kills. Version 1's limit
 * does, so its OOM killer is stopped meanwhile: a task then waits, and the guardian lifts the
 * limit.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/time.h>

#include "features/trial/trial.h"

#define SLICE_MAX (128 * MIB) /* that one write makes the kernel reclaim */
#define HALVINGS 11
#define SLICE_MIN (SLICE_MAX >> HALVINGS)
#define WRITE_MICROSECONDS 200000
#define TIMEOUTS_MAX 50
#define OVERSHOOT(limit) MAX_OF((limit) / 100, MIB) /* charges come in batches, before reclaim */
#define MARGIN_PART 0.05
#define MARGIN_MIN (8.0 * MIB)
#define KILLER "memory.oom_control"

static const char *limit_file(const struct trial *trial)
{
	return trial->is_v1 ? "memory.limit_in_bytes" : "memory.high";
}

static int64_t read_limit(const struct trial *trial)
{
	return sysroot_read_number(trial->root, -1, "%s/%s", trial->pinned, limit_file(trial));
}

static int write_limit(const struct trial *trial, int64_t bytes)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, bytes);
	return cgroup_write(trial->root, trial->pinned, limit_file(trial),
			    bytes < 0 ? "max" : text);
}

static bool killer_says(const struct trial *trial, const char *folder, const char *label)
{
	return sysroot_read_labelled(trial->root, label, "%s/" KILLER, folder) > 0;
}

/* Whether it is stopped in or below @folder. A cgroup that is made meanwhile inherits that. */
static bool find_stopped_killers(const struct trial *trial, const char *folder, bool starts_them)
{
	bool is_found = killer_says(trial, folder, "oom_kill_disable");
	struct folder entries = { 0 };
	char path[PATH_MAX];

	if (is_found && starts_them)
		cgroup_write(trial->root, folder, KILLER, "0");
	sysroot_list(trial->root, &entries, "%s", folder);
	vec_foreach(entry, &entries) {
		snprintf(path, sizeof(path), "%.3800s/%s", folder, entry->name);
		is_found |= find_stopped_killers(trial, path, starts_them);
	}
	vec_free(&entries);
	return is_found;
}

/* What reclaim cannot take, with @margins above it. */
static double floor_of(const struct trial *trial, const struct cgroup_memory *memory,
		       double margins)
{
	uint64_t swap = cgroup_memory_swap_room(trial->root, trial->folder);
	double bytes =
		(double)(memory->pinned + memory->anonymous - MIN_OF(memory->anonymous, swap));

	return bytes + margins * fmax(MARGIN_PART * bytes, MARGIN_MIN);
}

int limit_open(struct trial *trial)
{
	struct cgroup_memory memory;
	char zswap[8];

	if (cgroup_memory_read(&memory, trial->root, trial->pinned))
		return error_set(
			&trial->cli->err, ENOENT,
			"the cgroup %s has no memory controller: set MemoryAccounting=yes in its unit, or add +memory to its parent's cgroup.subtree_control",
			cgroup_name(trial->folder));
	trial->is_v1 = memory.is_v1;
	trial->changes->limits[0] = trial->changes->limits[1] = trial->old_limit =
		read_limit(trial);
	trial->had_stopped_killer =
		trial->is_v1 && find_stopped_killers(trial, trial->pinned, false);
	sysroot_read_line(trial->root, zswap, sizeof(zswap),
			  "/sys/module/zswap/parameters/enabled");
	if (strcasecmp(trial->request.tier.name, "zswap") != 0 ||
	    (*zswap == 'Y' && cgroup_memory_swap_room(trial->root, trial->folder)))
		return 0;
	return error_set(
		&trial->cli->err, ENODEV,
		"%s, and a trial turns nothing on. Do that first, or try --slow-tier disk",
		*zswap == 'Y' ? "zswap needs swap that this cgroup may use (swapon, MemorySwapMax=)"
			      : "zswap is off (/sys/module/zswap/parameters/enabled)");
}

void limit_note_peaks(struct trial *trial)
{
	struct cgroup_memory memory;

	cgroup_memory_read(&memory, trial->root, trial->pinned);
	trial->peak_bytes = fmax(trial->peak_bytes, (double)memory.usage);
	trial->peak_floor = fmax(trial->peak_floor, floor_of(trial, &memory, 1));
}

/* What the plan counts as held and the cgroup is not charged for; code is often another's. */
static int find_strays(struct trial *trial)
{
	const struct plan_service *service = trial->plan.services.items;
	double compression = service->tier.compression,
	       held = service->holds.resident - service->holds.stays;
	int ret = foreign_cache_measure(trial, &trial->stray_bytes);

	trial->stray_bytes =
		fmax(trial->stray_bytes,
		     held - service->holds.code + service->holds.kernel - trial->peak_bytes);
	/* Version 1 charges nobody for the compressed pages. */
	if (trial->is_v1 && compression > 1)
		trial->stray_bytes += (held - service->answer.bytes) / (compression - 1);
	return ret;
}

int limit_lay_out(struct trial *trial)
{
	const struct plan_service *service = trial->plan.services.items;
	double last = service->cgroup_limit, top;
	int ret;

	limit_note_peaks(trial);
	top = fmin(trial->peak_bytes, trial->old_limit < 0 ? INFINITY : (double)trial->old_limit);
	ret = find_strays(trial);
	if (ret)
		return ret;
	if (last >= top)
		return error_set(
			&trial->cli->err, ENODATA,
			"a limit of %s would take nothing away, since the cgroup holds only %s. %s",
			SIZE(last), SIZE(top),
			trial->stray_bytes > MARGIN_MIN ? STRAY_CACHE_ADVICE
							: "Try a smaller size with --fast");
	if (last < trial->peak_floor)
		return error_set(
			&trial->cli->err, ENOSPC,
			"a limit of %s could bring the OOM killer: with a margin, %s is anonymous, locked or the kernel's, and %s. Give --fast more than that, or give the cgroup swap",
			SIZE(last), SIZE(trial->peak_floor),
			cgroup_memory_swap_room(trial->root, trial->folder)
				? "swap cannot take it"
				: "there is no swap for it");
	for (size_t i = 0; i < trial->step_count; i++) {
		double above = floor((top - last) *
				     (1 - (double)(i + 1) / (double)trial->step_count) / MIB) *
			       MIB;
		double bytes = service->answer.bytes + above;

		trial->steps[i] = (struct phase){ bytes, last + above,
						  plan_forecast(&trial->plan, bytes).slowdown };
	}
	return 0;
}

static void interrupt(int number)
{
}

/* The kernel reclaims inside the write, and never gets there while the pages come back as fast. */
static int write_limit_briefly(const struct trial *trial, int64_t bytes)
{
	const struct timeval time = { 0, WRITE_MICROSECONDS };
	int ret;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ time, time }, NULL);
	ret = write_limit(trial, bytes);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return ret;
}

/*
 * Version 1 sets a limit only once it is met, so after a timeout the next is a nearer one. Version
 * 2 reports success however little it has reclaimed, and goes on only when the cgroup takes a page.
 */
static int lower_limit(struct trial *trial, uint64_t held, uint64_t goal)
{
	uint64_t slice = SLICE_MAX >> MIN_OF(trial->timeouts, HALVINGS);
	uint64_t bytes = MAX_OF(goal, (held - MIN_OF(held, slice)) / SLICE_MIN * SLICE_MIN);
	struct cgroup_memory after;
	int ret;

	trial->changes->limits[1] = (int64_t)bytes;
	ret = write_limit_briefly(trial, (int64_t)bytes);
	if (!ret)
		trial->changes->limits[0] = (int64_t)bytes;
	cgroup_memory_read(&after, trial->root, trial->pinned);
	if (!ret && after.usage > bytes + OVERSHOOT(bytes))
		ret = -EINTR;
	if (ret == -EINTR && ++trial->timeouts < TIMEOUTS_MAX)
		return 1;
	if (ret)
		return error_set(
			&trial->cli->err, -ret,
			"the kernel cannot bring %s down to %s (%s): try a larger size with --fast",
			trial->folder, format_size(bytes).text,
			ret == -EINTR ? "its pages leave too slowly" : strerror(-ret));
	trial->timeouts = MIN_OF(trial->timeouts, HALVINGS) - !!trial->timeouts;
	return bytes > goal;
}

int limit_squeeze(struct trial *trial, const struct phase *step)
{
	struct cgroup_memory memory;
	int ret;

	if (cgroup_memory_read(&memory, trial->root, trial->pinned))
		return trial_stop(trial, STOP_TARGET_ENDED);
	if (step->limit_bytes < floor_of(trial, &memory, 1))
		return trial_stop(trial, STOP_MEMORY_GREW);
	if (trial->is_v1 && !killer_says(trial, trial->pinned, "oom_kill_disable")) {
		trial->changes->stopped_killer = true;
		ret = cgroup_write(trial->root, trial->pinned, KILLER, "1");
		if (ret)
			return error_system(&trial->cli->err, -ret,
					    "cannot stop the OOM killer of %s", trial->folder);
	}
	if (!limit_is_ours(trial))
		return 1; /* the next check tells who has changed it */
	return lower_limit(trial, MIN_OF(memory.usage, (uint64_t)trial->changes->limits[0]),
			   (uint64_t)step->limit_bytes);
}

bool limit_is_ours(const struct trial *trial)
{
	int64_t limit = read_limit(trial);

	return limit == trial->changes->limits[0] || limit == trial->changes->limits[1];
}

bool limit_is_too_tight(const struct trial *trial)
{
	struct cgroup_memory memory;

	return trial->changes->limits[1] != trial->old_limit &&
	       !cgroup_memory_read(&memory, trial->root, trial->pinned) &&
	       (floor_of(trial, &memory, 0.5) > (double)trial->changes->limits[1] ||
		(trial->is_v1 && killer_says(trial, trial->pinned, "under_oom")));
}

/* Returns whether the limit is the old one now, or has gone with its cgroup. */
bool limit_lift(const struct trial *trial)
{
	return read_limit(trial) == trial->old_limit ||
	       !sysroot_exists(trial->root, "%s/memory.stat", trial->pinned) ||
	       (limit_is_ours(trial) && !write_limit(trial, trial->old_limit));
}

bool limit_restore(const struct trial *trial)
{
	bool is_restored = limit_lift(trial);

	if (trial->changes->stopped_killer && trial->had_stopped_killer)
		cgroup_write(trial->root, trial->pinned, KILLER, "0");
	else if (trial->changes->stopped_killer)
		find_stopped_killers(trial, trial->pinned, true);
	return is_restored;
}
