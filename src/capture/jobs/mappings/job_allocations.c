/*
 * Saves who asks the kernel for large blocks of memory. Each such call of mmap, and with --remaps
 * of brk, becomes an [allocation] record, which comes just before the kernel's record of the new
 * mapping. Its stack is unwound on another thread, and only the return addresses reach the file.
 */
#include "capture/jobs/mappings/call_events.h"

#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/units.h"
#include "capture/origins/unwinder.h"

#define UNWIND_INTERVAL (50 * NS_PER_MS) /* a process that ends sooner may leave no call chain */
#define WAITING_MAX 4096
#define BREAKS_MAX 4096
/*
 * Each call costs the target a copy of its stack, so calls are limited by a token bucket. A
 * tracepoint is turned off when its tokens run out, and on again at CALLS_TO_RESUME.
 */
#define CALLS_BURST 1000
#define CALLS_PER_SECOND 50
#define CALLS_TO_RESUME 100
/* For a stack that is copied but not unwound: at a library's placement, or in another process. */
#define OTHER_CALL_COST 0.1

enum call {
	CALL_MMAP,
	CALL_BRK,
	CALLS
};

struct call_budget {
	double calls;
	bool is_paused;
};

struct last_break {
	uint64_t pid, address;
};

struct waiting_call {
	int pid; /* first, since calls are sorted by it */
	uint32_t number;
	struct stack_copy stack;
};

struct waiting_calls {
	VEC(struct waiting_call);
};

struct allocations_job {
	struct recorder *recorder;
	struct call_events events;
	struct call_budget budgets[CALLS];
	uint64_t refilled;
	struct hash breaks;
	uint32_t calls;

	pthread_mutex_t lock;
	struct waiting_calls waiting; /* under the lock */
	sem_t has_calls;	      /* posted for the first that waits, and at the end */

	/* For run() alone. */
	struct unwinder unwinder;
	struct hash sites; /* their numbers, by a digest */
};

static int prepare(struct recorder *recorder, void *state)
{
	static const char *const calls[] = { "sys_enter_mmap", "sys_enter_brk", NULL };
	static const char *const placements[] = { PLACEMENT_TRACEPOINT, NULL };
	struct call_events events = { 0 };
	struct allocations_job *job = state;
	int ret = 0;

	if (recorder->options->traces_remaps)
		ret = call_events_add(&events, recorder, "syscalls", calls);
	else if (!recorder->options->no_allocation_sites)
		ret = call_events_add(&events, recorder, PLACEMENT_SYSTEM, placements);
	if (!events.count)
		return ret ? ret : JOB_IDLE;
	for (size_t i = 0; i < events.count; i++) {
		struct perf_event_attr *attr = &call_event(&events, i)->attr;

		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = STACK_COPY_BYTES;
		attr->wakeup_events = 1;
	}
	*job = (struct allocations_job){
		recorder,
		events,
		.budgets = { { CALLS_BURST }, { CALLS_BURST } },
		.refilled = monotonic_ns(),
		.breaks = HASH_INIT(struct last_break, sizeof(uint64_t)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.unwinder.root = recorder->host.root,
	};
	sem_init(&job->has_calls, 0, 0);
	return 0;
}

/* The kernel leaves out the smaller calls of mmap before it copies anything. */
static int start(void *state, struct buffer *out)
{
	struct allocations_job *job = state;
	char filter[32];

	snprintf(filter, sizeof(filter), "%s >= %u",
		 job->recorder->options->traces_remaps ? "len" : "length",
		 (unsigned int)LARGE_BLOCK_MIN);
	event_control(call_event(&job->events, CALL_MMAP), PERF_EVENT_IOC_SET_FILTER, filter);
	call_events_start(&job->events);
	return 0;
}

/*
 * Whether the heap may be growing by a large block. Records come ring by ring, so this only saves
 * work: the reader sees them in order, and checks the size again.
 */
static int is_large_break(struct allocations_job *job, uint32_t pid, uint64_t address)
{
	struct last_break *last;
	uint64_t before;

	if (job->breaks.count == BREAKS_MAX)
		hash_free(&job->breaks);
	last = hash_insert(&job->breaks, &(uint64_t){ pid });
	if (!last)
		return -ENOMEM;
	before = last->address;
	last->address = address;
	return address >= before && address - before >= LARGE_BLOCK_MIN;
}

static int queue_call(struct allocations_job *job, const struct sample *sample)
{
	struct waiting_call call = { (int)sample_pid(sample), job->calls };
	int ret;

	call.stack.registers = (struct stack_registers){
		call_register(sample, CALL_INSTRUCTION),
		call_register(sample, CALL_STACK),
		call_register(sample, CALL_FRAME),
		call_register(sample, CALL_LINK),
	};
	call.stack.size = MIN_OF(sample->user_stack.size, sizeof(call.stack.bytes));
	memcpy(call.stack.bytes, sample->user_stack.at, call.stack.size);
	pthread_mutex_lock(&job->lock);
	ret = job->waiting.count < WAITING_MAX ? vec_append(&job->waiting, call) : 0;
	if (job->waiting.count == 1)
		sem_post(&job->has_calls);
	pthread_mutex_unlock(&job->lock);
	return ret;
}

/* A reservation with PROT_NONE, such as a thread's arena or stack, is not yet a block. */
static bool maps_block(const struct sample *sample)
{
	return call_register(sample, CALL_LENGTH) >= LARGE_BLOCK_MIN &&
	       call_register(sample, CALL_THIRD) != PROT_NONE &&
	       call_register(sample, CALL_FLAGS) & MAP_ANONYMOUS;
}

static int take_sample(void *state, const struct sample *sample, struct buffer *out)
{
	struct allocations_job *job = state;
	struct mmap_record map = { .name = MAP_NAME_ALLOCATION };
	size_t call;
	int ret;

	if (likely(!call_events_have(&job->events, sample, &call)))
		return 0;
	if (call == CALL_MMAP) {
		map.inode = ALIGN_UP(call_register(sample, CALL_LENGTH),
				     job->recorder->host.machine.page_size);
		ret = maps_block(sample);
	} else {
		ret = is_large_break(job, sample_pid(sample), call_register(sample, CALL_ADDRESS));
	}
	job->budgets[call].calls -= ret || call == CALL_BRK ? 1 : OTHER_CALL_COST;
	if (ret <= 0 || !sample->user_stack.size)
		return MIN_OF(ret, 0);
	map.offset = ++job->calls;
	call_record_add(&job->events, sample, map, out);
	return queue_call(job, sample);
}

static void settle_budget(struct allocations_job *job, enum call call, double earned)
{
	struct capture_event *event = call_event(&job->events, call);
	struct call_budget *budget = &job->budgets[call];

	budget->calls -= OTHER_CALL_COST * (double)event_take_strangers(event);
	budget->calls = MIN_OF(MAX_OF(budget->calls, 0) + earned, CALLS_BURST);
	if (!budget->is_paused && budget->calls < 1) {
		budget->is_paused = true;
		event_control(event, PERF_EVENT_IOC_DISABLE, NULL);
		if (call == CALL_MMAP)
			recorder_note(
				job->recorder, NOTE_INFO, "allocations_skipped",
				"Large blocks were mapped faster than their callers are recorded, so some of them have no allocator's name.");
	} else if (budget->is_paused && budget->calls >= CALLS_TO_RESUME &&
		   recorder_sleep(job->recorder, 0)) {
		budget->is_paused = false;
		event_control(event, PERF_EVENT_IOC_ENABLE, NULL);
	}
}

static int end_pass(void *state, struct buffer *out)
{
	struct allocations_job *job = state;
	uint64_t now = monotonic_ns();

	for (enum call call = 0; call < job->events.count; call++)
		settle_budget(job, call,
			      (double)(now - job->refilled) * CALLS_PER_SECOND / NS_PER_SEC);
	job->refilled = now;
	return 0;
}

static int add_call(struct allocations_job *job, const struct waiting_call *call,
		    struct allocations *found)
{
	struct allocation_site site;
	uint64_t digest = 0;
	size_t *number;
	int ret = unwinder_walk(&job->unwinder, &call->stack, &site);

	if (ret || !site.depth)
		return ret;
	for (const struct call_frame *frame = site.frames; frame < site.frames + site.depth;
	     frame++)
		digest = hash_mix(hash_mix(hash_mix(digest + frame->offset) + frame->inode) +
				  (uintptr_t)frame->path);
	if (job->sites.count == ALLOCATION_SITES_MAX && !hash_find(&job->sites, &digest))
		return 0;
	number = hash_number(&job->sites, &digest, sizeof(digest));
	if (!number)
		return -ENOMEM;
	site.number = (uint32_t)(*number ? *number : job->sites.count);
	if (!*number && vec_append(&found->sites, site))
		return -ENOMEM;
	*number = site.number;
	return vec_append(&found->calls, (struct allocation_call){ call->number, site.number });
}

static int unwind_waiting(struct allocations_job *job)
{
	struct allocations found = { 0 };
	struct buffer payload = { 0 };
	struct waiting_calls calls;
	int ret = 0;

	pthread_mutex_lock(&job->lock);
	calls = job->waiting;
	job->waiting = (struct waiting_calls){ 0 };
	pthread_mutex_unlock(&job->lock);
	vec_sort(&calls, compare_int);
	vec_foreach(call, &calls) {
		if (!ret && (call == calls.items || call->pid != call[-1].pid))
			ret = unwinder_select(&job->unwinder, call->pid);
		ret = ret ? ret : add_call(job, call, &found);
	}
	if (!ret && found.calls.count) {
		allocations_encode(&found, &payload);
		recorder_post(job->recorder, PAYLOAD_ALLOCATIONS, monotonic_ns(), &payload);
	}
	allocations_free(&found);
	vec_free(&calls);
	return ret;
}

static int run(void *state, struct error *err)
{
	struct allocations_job *job = state;
	bool goes_on = job->events.count;
	int ret = 0;

	while (!ret && goes_on) {
		sem_wait(&job->has_calls);
		ret = unwind_waiting(job);
		goes_on = recorder_sleep(job->recorder, UNWIND_INTERVAL);
	}
	return ret ? ret : unwind_waiting(job);
}

static void stop(void *state)
{
	sem_post(&((struct allocations_job *)state)->has_calls);
}

static void free_job(void *state)
{
	struct allocations_job *job = state;

	call_events_release(&job->events);
	hash_free(&job->breaks);
	hash_free(&job->sites);
	vec_free(&job->waiting);
	sem_destroy(&job->has_calls);
	unwinder_free(&job->unwinder);
	pthread_mutex_destroy(&job->lock);
}

const struct recorder_job allocations_job = {
	.state_size = sizeof(struct allocations_job),
	.prepare = prepare,
	.start = start,
	.sample = take_sample,
	.end_pass = end_pass,
	.run = run,
	.stop = stop,
	.free = free_job,
	.run_privileges = PRIVILEGES_PAGEMAP,
};
