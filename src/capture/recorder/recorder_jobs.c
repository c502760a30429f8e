/* Lists the jobs, and runs their threads. */
#include "capture/recorder/recorder_private.h"

static const struct recorder_job *const all_jobs[] = {
	&mapping_storms_job, &sample_rate_job, &map_changes_job, &kernel_symbols_job,
	&members_job,	     &cgroup_job,      &cpu_time_job,	 &kmem_job,
	&remap_job,	     &allocations_job, &page_cache_job,	 &processes_job,
	&event_totals_job,   &residency_job,   &working_set_job, &cgroup_names_job,
	&stalls_job,	     &guest_time_job,  &tiering_job,	 &review_job,
	&tick_rate_job,
#ifdef HAVE_TIMER
	&timer_job,
#endif
};

int job_prepare(const struct recorder_job *job, struct recorder *recorder, void **state)
{
	int ret;

	*state = job->state_size ? calloc(1, job->state_size) : recorder;
	if (!*state)
		return -ENOMEM;
	if (job->state_size)
		*(struct recorder **)*state = recorder;
	ret = job->prepare ? job->prepare(recorder, *state) : 0;
	if (ret != JOB_IDLE)
		return ret;
	if (job->state_size)
		free(*state);
	*state = NULL;
	return 0;
}

void job_free(const struct recorder_job *job, void *state)
{
	if (job->free)
		job->free(state);
	if (job->state_size)
		free(state);
}

int jobs_prepare(struct recorder *recorder)
{
	int ret = vec_reserve(&recorder->core->jobs, ARRAY_SIZE(all_jobs));

	for (enum job_stage stage = JOB_DROPS_RECORDS; stage <= JOB_STARTS_LAST; stage++) {
		for (size_t i = 0; !ret && i < ARRAY_SIZE(all_jobs); i++) {
			struct running_job running = { all_jobs[i], .recorder = recorder };

			if (running.job->stage == stage)
				ret = job_prepare(running.job, recorder, &running.state);
			if (running.state)
				recorder->core->jobs.items[recorder->core->jobs.count++] = running;
		}
	}
	return ret;
}

void jobs_free(struct recorder *recorder)
{
	vec_foreach(running, &recorder->core->jobs)
		job_free(running->job, running->state);
	vec_free(&recorder->core->jobs);
}

void jobs_enter_phase(struct recorder_private *core, enum phase phase)
{
	pthread_mutex_lock(&core->lock);
	core->phase = phase;
	pthread_cond_broadcast(&core->changed);
	pthread_mutex_unlock(&core->lock);
}

static void *run_job(void *argument)
{
	struct running_job *running = argument;
	struct recorder_private *core = running->recorder->core;

	running->result = privilege_keep(running->job->run_privileges, 0, &running->err);
	pthread_mutex_lock(&core->lock);
	while (core->phase == PHASE_PREPARING)
		pthread_cond_wait(&core->changed, &core->lock);
	pthread_mutex_unlock(&core->lock);
	if (!running->result && running->recorder->target.started)
		running->result = running->job->run(running->state, &running->err);
	if (running->result < 0)
		running->recorder->core->job_ends_it = true;
	return NULL;
}

int jobs_spawn_and_drop_privileges(struct recorder *recorder)
{
	/* CAP_KILL is kept so that a command that changes its user can still be signalled. */
	uint64_t reserve = recorder->target.workload.pid ? PRIVILEGE(CAP_KILL) : 0;

	vec_foreach(running, &recorder->core->jobs) {
		int ret = running->job->run
				  ? pthread_create(&running->thread, NULL, run_job, running)
				  : 0;

		if (ret)
			return error_system(recorder->err, ret, "cannot start a thread");
		running->has_thread = running->job->run != NULL;
	}
	return privilege_keep(recorder->options->keep_privileges, reserve, recorder->err);
}

int jobs_join(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	int ret = 0;

	jobs_enter_phase(core, PHASE_ENDING);
	vec_foreach(running, &core->jobs) {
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
