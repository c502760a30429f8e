#include "capture/recorder/recorder_private.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "base/units.h"
#include "machine/privilege.h"

static const struct recorder_job *const all_jobs[] = {
	&mapping_storms_job, &sample_rate_job,	&map_changes_job, &kernel_symbols_job,
	&members_job,	     &cgroup_job,	&cpu_time_job,	  &kmem_job,
	&remap_job,	     &allocations_job,	&page_cache_job,  &tracing_data_job,
	&processes_job,	     &event_totals_job, &residency_job,	  &working_set_job,
	&cgroup_names_job,   &stalls_job,	&guest_time_job,  &tiering_job,
	&review_job,	     &tick_rate_job,
#ifdef HAVE_TIMER
	&timer_job,
#endif
};

_Static_assert(ARRAY_SIZE(all_jobs) <= JOBS_MAX, "raise JOBS_MAX");

/* Calls a callback of each job that has it, until one returns other than 0. */
#define CALL_JOBS(recorder, callback, ...)                                                         \
	({                                                                                         \
		const struct running_job *running = (recorder)->private->jobs;                     \
		int result = 0;                                                                    \
		for (size_t left = (recorder)->private->job_count; left && !result;                \
		     left--, running++)                                                            \
			if (running->job->callback)                                                \
				result = running->job->callback(running->state, __VA_ARGS__);      \
		result;                                                                            \
	})

void *job_new_state(struct recorder *recorder, size_t size)
{
	struct recorder **state = calloc(1, size);

	if (state)
		*state = recorder;
	return state;
}

static int prepare_job(struct recorder *recorder, const struct recorder_job *job)
{
	struct recorder_private *private = recorder->private;
	void *state = NULL;
	int ret = job->prepare(recorder, &state);

	if (!state)
		return ret;
	private->jobs[private->job_count++] = (struct running_job){ job, state, recorder };
	return ret;
}

int jobs_prepare(struct recorder *recorder)
{
	int ret = 0;

	for (enum job_stage stage = JOB_DROPS_RECORDS; stage <= JOB_STARTS_LAST; stage++)
		for (size_t i = 0; !ret && i < ARRAY_SIZE(all_jobs); i++)
			if (all_jobs[i]->stage == stage)
				ret = prepare_job(recorder, all_jobs[i]);
	return ret;
}

int jobs_start(struct recorder *recorder, struct buffer *out)
{
	return CALL_JOBS(recorder, start, out);
}

int jobs_sample(struct recorder *recorder, const struct sample *sample, struct buffer *out)
{
	return CALL_JOBS(recorder, sample, sample, out);
}

int jobs_record(struct recorder *recorder, const struct record *record, struct buffer *out)
{
	struct origin origin = events_origin(&recorder->private->opened, record);

	return CALL_JOBS(recorder, record, record, &origin, out);
}

int jobs_end_pass(struct recorder *recorder, struct buffer *out)
{
	return CALL_JOBS(recorder, end_pass, out);
}

int jobs_end_batch(struct recorder *recorder, struct buffer *out)
{
	return CALL_JOBS(recorder, end_batch, out);
}

uint64_t jobs_oldest_unwritten(struct recorder *recorder)
{
	const struct recorder_private *private = recorder->private;
	uint64_t oldest = UINT64_MAX;

	for (size_t i = 0; i < private->job_count; i++) {
		const struct running_job *running = &private->jobs[i];
		uint64_t time = running->job->oldest_unwritten
					? running->job->oldest_unwritten(running->state)
					: UINT64_MAX;

		oldest = MIN_OF(oldest, time);
	}
	return oldest;
}

int jobs_finish(struct recorder *recorder, struct buffer *out)
{
	return CALL_JOBS(recorder, finish, out);
}

void jobs_free(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;

	for (size_t i = 0; i < private->job_count; i++) {
		const struct running_job *running = &private->jobs[i];

		if (running->job->free)
			running->job->free(running->state);
	}
	private->job_count = 0;
}

static void enter_phase(struct recorder_private *private, enum phase phase)
{
	pthread_mutex_lock(&private->lock);
	private->phase = phase;
	pthread_cond_broadcast(&private->changed);
	pthread_mutex_unlock(&private->lock);
}

static void *run_job(void *argument)
{
	struct running_job *running = argument;
	struct recorder_private *private = running->recorder->private;

	running->result = privilege_keep(running->job->run_privileges, 0, &running->err);
	pthread_mutex_lock(&private->lock);
	while (private->phase == PHASE_PREPARING)
		pthread_cond_wait(&private->changed, &private->lock);
	pthread_mutex_unlock(&private->lock);
	if (!running->result && running->recorder->target.started)
		running->result = running->job->run(running->state, &running->err);
	pthread_mutex_lock(&private->lock);
	private->job_ends_it |= running->result < 0;
	pthread_mutex_unlock(&private->lock);
	return NULL;
}

int jobs_spawn_and_drop_privileges(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	uint64_t needed = recorder->options->keep_privileges;

	for (size_t i = 0; i < private->job_count; i++) {
		struct running_job *running = &private->jobs[i];
		int ret = running->job->run
				  ? pthread_create(&running->thread, NULL, run_job, running)
				  : 0;

		if (ret)
			return error_system(recorder->err, ret, "cannot start a thread");
		running->has_thread = running->job->run != NULL;
		needed |= running->job->privileges;
	}
	/* CAP_KILL is kept so that a command that changes its user can still be signalled. */
	return privilege_keep(needed, recorder->target.workload.pid ? PRIVILEGE(CAP_KILL) : 0,
			      recorder->err);
}

void jobs_release(struct recorder *recorder)
{
	enter_phase(recorder->private, PHASE_RECORDING);
}

bool jobs_end_it(struct recorder *recorder)
{
	bool ends;

	pthread_mutex_lock(&recorder->private->lock);
	ends = recorder->private->job_ends_it;
	pthread_mutex_unlock(&recorder->private->lock);
	return ends;
}

int jobs_join(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	int ret = 0;

	enter_phase(private, PHASE_ENDING);
	for (size_t i = 0; i < private->job_count; i++) {
		struct running_job *running = &private->jobs[i];

		if (!running->has_thread)
			continue;
		if (running->job->stop)
			running->job->stop(running->state);
		pthread_join(running->thread, NULL);
		running->has_thread = false;
		if (!ret && running->result < 0) {
			ret = running->result;
			*recorder->err = running->err;
		}
	}
	return ret;
}

bool recorder_sleep(struct recorder *recorder, uint64_t ns)
{
	struct recorder_private *private = recorder->private;
	uint64_t deadline = add_saturating(monotonic_ns(), ns);
	struct timespec until = timespec_from_ns(deadline);
	bool goes_on;

	pthread_mutex_lock(&private->lock);
	while (ns && private->phase != PHASE_ENDING &&
	       pthread_cond_timedwait(&private->changed, &private->lock, &until) == 0)
		;
	goes_on = private->phase != PHASE_ENDING;
	pthread_mutex_unlock(&private->lock);
	return goes_on;
}

void recorder_post(struct recorder *recorder, enum payload_kind kind, uint64_t time,
		   const struct buffer *data)
{
	struct recorder_private *private = recorder->private;

	pthread_mutex_lock(&private->lock);
	payload_queue_add(kind == PAYLOAD_MACHINE ? &private->urgent : &private->payloads, kind,
			  time, data);
	pthread_mutex_unlock(&private->lock);
}

void recorder_post_records(struct recorder *recorder, const struct buffer *records)
{
	struct recorder_private *private = recorder->private;

	pthread_mutex_lock(&private->lock);
	buffer_add(&private->posted_records, records->data, records->size);
	private->posted_records.failed |= records->failed;
	pthread_mutex_unlock(&private->lock);
}

void recorder_note(struct recorder *recorder, enum note_level level, const char *code,
		   const char *format, ...)
{
	struct recorder_private *private = recorder->private;
	struct notes *notes = &private->result->notes;
	struct buffer json = { 0 };
	char text[1000];
	va_list args;
	size_t known;
	bool is_new;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pthread_mutex_lock(&private->lock);
	known = notes->list.count;
	notes_add(notes, level, code, "%s", text);
	is_new = notes->list.count > known || notes->failed;
	pthread_mutex_unlock(&private->lock);
	if (!is_new)
		return;
	session_encode_note(level, code, text, &json);
	recorder_post(recorder, PAYLOAD_NOTE, monotonic_ns(), &json);
	buffer_free(&json);
}

int recorder_reopen_file(const struct recorder *recorder)
{
	return sysroot_open(&(struct sysroot){ 0 }, O_RDONLY, "/proc/self/fd/%d",
			    recorder->private->result->fd);
}

void recorder_set_status(struct recorder *recorder, const char *status, bool is_enough)
{
	struct recorder_private *private = recorder->private;

	pthread_mutex_lock(&private->lock);
	string_copy(private->status, sizeof(private->status), status);
	private->job_ends_it |= is_enough;
	pthread_mutex_unlock(&private->lock);
}

uint64_t recorder_tracking_id(const struct recorder *recorder)
{
	return recorder->events.items[recorder->tracking_event].descriptors.items[0].id;
}
