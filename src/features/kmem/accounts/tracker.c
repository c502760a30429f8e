#include <sched.h>

#include "features/kmem/accounts/tracker_parts.h"

/* A recording with fewer batches than this is done before a thread would pay. */
#define BATCHES_BEFORE_THREAD 64

void kmem_tracker_init(struct kmem_tracker *tracker, uint32_t page_size, bool lacks_frames)
{
	*tracker = (struct kmem_tracker){
		.thread = { .lock = PTHREAD_MUTEX_INITIALIZER,
			    .changed = PTHREAD_COND_INITIALIZER },
		.frames.runs = HASH_INIT(struct frame_run, sizeof(uint64_t)),
		.page_size = page_size,
		.lacks_frames = lacks_frames,
	};
	for (size_t i = 0; i < KMEM_ALLOCATORS; i++)
		kmem_accounts_init(&tracker->accounts[i]);
	tracker->accounts[KMEM_PAGES].parts_addresses_by_kind = true;
}

/* Leaves @batch empty. */
static int apply(struct kmem_tracker *tracker, struct kmem_batch *batch)
{
	int ret = 0;

	tracker->locator = batch->locator;
	vec_foreach(origin, &batch->new_origins)
		ret = ret ? ret : vec_append(&tracker->origins, (struct tracked_origin){ *origin });
	if (!ret && tracker->accounts[KMEM_SLAB].is_measured)
		ret = slab_objects_apply(tracker, batch);
	if (!ret && tracker->accounts[KMEM_PAGES].is_measured)
		ret = page_blocks_apply(tracker, batch);
	batch->changes.count = batch->new_origins.count = 0;
	return ret;
}

static void *run_thread(void *argument)
{
	struct kmem_tracker *tracker = argument;
	struct tracker_thread *thread = &tracker->thread;

	pthread_mutex_lock(&thread->lock);
	while (!thread->failure && (thread->done < tracker->submitted || !thread->is_told_to_end)) {
		struct kmem_batch *batch = &tracker->batches[thread->done % TRACKER_BATCHES];
		int ret;

		if (thread->done == tracker->submitted) {
			pthread_cond_wait(&thread->changed, &thread->lock);
			continue;
		}
		pthread_mutex_unlock(&thread->lock);
		ret = apply(tracker, batch);
		pthread_mutex_lock(&thread->lock);
		thread->failure = ret;
		thread->done++;
		pthread_cond_signal(&thread->changed);
	}
	pthread_mutex_unlock(&thread->lock);
	return NULL;
}

/* Without a thread the work goes on in this one. */
static void start_thread(struct kmem_tracker *tracker)
{
	cpu_set_t cpus;

	/* The call fails if the machine has more CPUs than the set holds. */
	if (!sched_getaffinity(0, sizeof(cpus), &cpus) && CPU_COUNT(&cpus) < 2)
		return;
	tracker->thread.done = tracker->submitted;
	tracker->thread.is_running =
		!pthread_create(&tracker->thread.id, NULL, run_thread, tracker);
}

/* Returns once the next batch is free to be filled. */
static int hand_to_thread(struct kmem_tracker *tracker)
{
	struct tracker_thread *thread = &tracker->thread;
	int ret;

	pthread_mutex_lock(&thread->lock);
	tracker->submitted++;
	pthread_cond_signal(&thread->changed);
	while (!thread->failure && tracker->submitted - thread->done == TRACKER_BATCHES)
		pthread_cond_wait(&thread->changed, &thread->lock);
	ret = thread->failure;
	pthread_mutex_unlock(&thread->lock);
	return ret;
}

int kmem_tracker_submit(struct kmem_tracker *tracker)
{
	int ret;

	if (tracker->thread.is_running)
		return hand_to_thread(tracker);
	ret = apply(tracker, kmem_tracker_batch(tracker));
	if (++tracker->submitted == BATCHES_BEFORE_THREAD)
		start_thread(tracker);
	return ret;
}

int kmem_tracker_finish(struct kmem_tracker *tracker)
{
	struct tracker_thread *thread = &tracker->thread;

	if (!thread->is_running)
		return 0;
	pthread_mutex_lock(&thread->lock);
	thread->is_told_to_end = true;
	pthread_cond_signal(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
	pthread_join(thread->id, NULL);
	thread->is_running = false;
	return thread->failure;
}

void kmem_tracker_free(struct kmem_tracker *tracker)
{
	kmem_tracker_finish(tracker);
	for (size_t i = 0; i < TRACKER_BATCHES; i++) {
		vec_free(&tracker->batches[i].changes);
		vec_free(&tracker->batches[i].new_origins);
	}
	for (size_t i = 0; i < KMEM_ALLOCATORS; i++)
		kmem_accounts_free(&tracker->accounts[i]);
	vec_free(&tracker->origins);
	free(tracker->objects.slots);
	frame_table_free(&tracker->frames);
	vec_free(&tracker->blocks);
}
