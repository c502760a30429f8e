/*
 * A program that uses read() has no mapping of its files: the kernel loads from the page cache on
 * its behalf. This gathers the frames of such samples, and from time to time saves their files.
 */
#include "capture/recorder/job.h"

#include <unistd.h>

#include "base/units.h"
#include "capture/jobs/sample_tap.h"
#include "capture/origins/file_frames.h"

#define FRAMES_MAX (UINT32_C(1) << 20) /* for one search */
#define PIDS_MAX 256
#define PAUSE_MIN (200 * NS_PER_MS)
#define PAUSE_MAX (10 * NS_PER_SEC)
/* All searches together may take this much CPU time, and beyond it one part in 50 of the time. */
#define FREE_CPU_TIME (500 * NS_PER_MS)
#define REST_FACTOR 50
#define OVERTIME NS_PER_SEC /* that the last search may add to the end of a recording */

struct sampled {
	struct hash frames;
	struct idlist pids;
};

struct page_cache_job {
	struct recorder *recorder;
	uint64_t kernel_samples;
	pthread_mutex_t lock;
	struct sampled sampled; /* since the last search; under the lock */

	/* For run() alone. */
	struct file_frames files;
	uint64_t deadline; /* once the recording is ending; else 0 */
};

static struct sampled nothing_sampled(void)
{
	return (struct sampled){ HASH_INIT(uint64_t, sizeof(uint64_t)) };
}

static bool samples_kernel_data(const struct recorder *recorder, const struct capture_event *event)
{
	return event->measurement != NO_MEASUREMENT && !event->attr.exclude_kernel &&
	       recorder->measurements.items[event->measurement].access != ACCESS_FAULTS;
}

static int prepare(struct recorder *recorder, void *state)
{
	struct page_cache_job *job = state;
	bool is_needed = false;

	vec_foreach(event, &recorder->events)
		is_needed |= samples_kernel_data(recorder, event);
	*job = (struct page_cache_job){ recorder, .lock = PTHREAD_MUTEX_INITIALIZER,
					.sampled = nothing_sampled(),
					.files.root = recorder->host.root };
	return is_needed && !recorder->options->no_residency ? 0 : JOB_IDLE;
}

static void post(struct recorder *recorder, const struct cached_frames *found, uint64_t time)
{
	struct buffer payload = { 0 };

	cached_frames_encode(found, &payload);
	recorder_post(recorder, PAYLOAD_PAGE_CACHE, time, &payload);
}

/* An empty payload comes first, so that a reader knows that frames are worth telling apart. */
static int start(void *state, struct buffer *out)
{
	struct page_cache_job *job = state;

	post(job->recorder, &(struct cached_frames){ 0 }, 0);
	return 0;
}

static int take_sample(void *state, const struct tapped_sample *sample)
{
	struct sampled *sampled = state;

	if (sample->measurement->access == ACCESS_FAULTS || sample->address < KERNEL_START ||
	    sampled->frames.count == FRAMES_MAX)
		return 0;
	if (!hash_insert(&sampled->frames, &sample->frame))
		return -ENOMEM;
	return sampled->pids.count < PIDS_MAX && sample->pid > 0
		       ? idlist_add(&sampled->pids, sample->pid)
		       : 0;
}

static int end_batch(void *state, struct buffer *batch)
{
	struct page_cache_job *job = state;
	int ret;

	if (job->kernel_samples == job->recorder->kernel_samples)
		return 0;
	job->kernel_samples = job->recorder->kernel_samples;
	pthread_mutex_lock(&job->lock);
	ret = sample_tap_read(job->recorder, batch, true, take_sample, &job->sampled);
	pthread_mutex_unlock(&job->lock);
	return ret;
}

static bool goes_on(void *context)
{
	struct page_cache_job *job = context;

	if (recorder_sleep(job->recorder, 0))
		return true;
	if (!job->deadline)
		job->deadline = monotonic_ns() + OVERTIME;
	if (monotonic_ns() < job->deadline)
		return true;
	recorder_note(
		job->recorder, NOTE_INFO, "page_cache_unfinished",
		"The recording ended before all open files were searched, so some page cache is shown as [kernel].");
	return false;
}

/* At the end the target may have deleted its files, so a frame that is free then proves nothing. */
static int search(struct page_cache_job *job, bool is_last)
{
	struct cached_frames found = { 0 };
	VEC(uint64_t) frames = { 0 };
	struct sampled sampled;
	int ret = 0;

	pthread_mutex_lock(&job->lock);
	sampled = job->sampled;
	job->sampled = nothing_sampled();
	pthread_mutex_unlock(&job->lock);
	hash_foreach(uint64_t, frame, &sampled.frames)
		ret = ret ? ret : vec_append(&frames, *frame);
	vec_foreach(pid, &sampled.pids)
		if (!ret && *pid != getpid() && goes_on(job))
			ret = file_frames_add_process(&job->files, *pid);
	if (!ret && frames.count)
		ret = file_frames_search(&job->files,
					 &(struct frame_search){ frames.items, frames.count,
								 !is_last, goes_on, job },
					 &found);
	if (!ret && found.frames.count)
		post(job->recorder, &found, monotonic_ns());
	cached_frames_free(&found);
	vec_free(&frames);
	hash_free(&sampled.frames);
	vec_free(&sampled.pids);
	return ret;
}

static uint64_t next_pause(uint64_t elapsed)
{
	uint64_t pause = MIN_OF(MAX_OF(elapsed / 4, PAUSE_MIN), PAUSE_MAX), used = thread_cpu_ns();
	uint64_t paid_for_at = excess_over(used, FREE_CPU_TIME) * REST_FACTOR;

	return MAX_OF(pause, excess_over(paid_for_at, elapsed));
}

static int run(void *state, struct error *err)
{
	struct page_cache_job *job = state;
	uint64_t started = monotonic_ns();
	bool is_last = false;
	int ret = 0;

	while (!ret && !is_last) {
		is_last = !recorder_sleep(job->recorder, next_pause(monotonic_ns() - started));
		ret = search(job, is_last);
	}
	return ret;
}

static void free_job(void *state)
{
	struct page_cache_job *job = state;

	hash_free(&job->sampled.frames);
	vec_free(&job->sampled.pids);
	file_frames_free(&job->files);
	pthread_mutex_destroy(&job->lock);
}

const struct recorder_job page_cache_job = {
	.state_size = sizeof(struct page_cache_job),
	.prepare = prepare,
	.start = start,
	.end_batch = end_batch,
	.run = run,
	.free = free_job,
	.run_privileges = PRIVILEGES_FILE_FRAMES,
};
