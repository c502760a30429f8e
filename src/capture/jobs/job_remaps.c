/*
 * The kernel writes no record for munmap or mremap, and reports a heap's first growth as plain
 * anonymous memory. This watches the tracepoints of those calls and of brk, and turns each call
 * into an MMAP2 record with a special name, which keeps its place in time among the samples.
 *
 * Old addresses are given up on the way into the call and new ones are taken on the way out, so
 * that another thread's mmap in between is never undone. Arguments are read from the registers,
 * since a tracepoint's own fields need more privilege and those of a return lack them.
 */
#include "capture/recorder/job.h"

#include <unistd.h>

#include "base/units.h"
#include "capture/jobs/late_close.h"
#include "machine/tracefs.h"
#include "recording/format/sideband.h"

#define ERRNO_MAX 4095
#define USER_END (UINT64_C(1) << 57) /* with the deepest page tables */
#define PLACES_MAX 50000 /* threads times CPUs: each takes a descriptor for every call */

enum call {
	ENTER_MUNMAP,
	ENTER_MREMAP,
	EXIT_MREMAP,
	ENTER_BRK,
	CALLS
};

enum call_register {
	ADDRESS,
	LENGTH,
	NEW_LENGTH,
	FLAGS,
	RESULT,
	CALL_REGISTERS
};

static const char *const tracepoints[CALLS] = { "sys_enter_munmap", "sys_enter_mremap",
						"sys_exit_mremap", "sys_enter_brk" };

#if defined(__x86_64__)
#include <asm/perf_regs.h>
#define KNOWS_REGISTERS true
static const unsigned int registers[CALL_REGISTERS] = { PERF_REG_X86_DI, PERF_REG_X86_SI,
							PERF_REG_X86_DX, PERF_REG_X86_R10,
							PERF_REG_X86_AX };
#elif defined(__aarch64__)
#include <asm/perf_regs.h>
#define KNOWS_REGISTERS true
static const unsigned int registers[CALL_REGISTERS] = { PERF_REG_ARM64_X0, PERF_REG_ARM64_X1,
							PERF_REG_ARM64_X2, PERF_REG_ARM64_X3,
							PERF_REG_ARM64_X0 };
#else
#define KNOWS_REGISTERS false
static const unsigned int registers[CALL_REGISTERS];
#endif

struct remaps {
	struct recorder *recorder;
	size_t first_event;
	bool are_followed;
};

static uint64_t register_mask(void)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < CALL_REGISTERS; i++)
		mask |= UINT64_C(1) << registers[i];
	return mask;
}

static int add_events(struct recorder *recorder, int tracefs)
{
	for (size_t call = 0; call < CALLS; call++) {
		int id = tracefs_event_id(tracefs, "syscalls", tracepoints[call]);
		struct capture_event *event;

		if (id < 0)
			return id;
		event = event_list_add(&recorder->events, tracepoints[call], PERF_TYPE_TRACEPOINT,
				       (uint64_t)id);
		if (!event)
			return -ENOMEM;
		event->is_private = event->is_optional = event->follows_data_mappings = true;
		event->attr.sample_period = 1;
		event->attr.sample_type = PERF_SAMPLE_REGS_USER;
		event->attr.sample_regs_user = register_mask();
	}
	return 0;
}

/* Without these a recording is still good, and a report by mapping says what it lacks. */
static int prepare(struct recorder *recorder, void **state)
{
	size_t first_event = recorder->events.count;
	struct remaps *remaps;
	int tracefs, ret;

	if (!KNOWS_REGISTERS || recorder->options->no_remaps || !recorder->measurements.count ||
	    recorder->target.threads.count * recorder->target.cpus.count > PLACES_MAX)
		return 0;
	tracefs = tracefs_open(recorder->host.root, &(struct error){ 0 });
	if (tracefs < 0)
		return 0;
	ret = add_events(recorder, tracefs);
	close(tracefs);
	if (ret) {
		event_list_truncate(&recorder->events, first_event);
		return ret == -ENOMEM ? ret : 0;
	}
	*state = remaps = malloc(sizeof(*remaps));
	if (!remaps)
		return -ENOMEM;
	*remaps = (struct remaps){ recorder, first_event };
	return 0;
}

static int start(void *state, struct buffer *out)
{
	struct remaps *remaps = state;
	struct capture_event *events = &remaps->recorder->events.items[remaps->first_event];
	struct buffer json = { 0 };

	for (size_t call = 0; call < CALLS; call++)
		if (!events[call].descriptors.count)
			return 0;
	remaps->are_followed = true;
	/* Like the kernel's own records, these begin before running processes are listed. */
	event_list_enable(&(struct event_list){ events, CALLS });
	remaps_encode(&json);
	recorder_post(remaps->recorder, PAYLOAD_MAPPINGS, 0, &json);
	buffer_free(&json);
	return 0;
}

/* After the ABI, a sample has the registers of the mask by rising number. */
static uint64_t register_value(const struct sample *sample, enum call_register which)
{
	uint64_t lower = register_mask() & ((UINT64_C(1) << registers[which]) - 1);

	return load_u64(sample->user_regs.at +
			sizeof(uint64_t) * (1 + (size_t)__builtin_popcountll(lower)));
}

/* False for a call that is going to change nothing. */
static bool describe_call(struct mmap_record *map, enum call call, const struct sample *sample,
			  uint64_t page_size)
{
	bool has_failed = register_value(sample, RESULT) >= (uint64_t)-ERRNO_MAX;
	uint64_t length = register_value(sample, call == EXIT_MREMAP ? NEW_LENGTH : LENGTH);

	map->start = register_value(sample, call == EXIT_MREMAP ? RESULT : ADDRESS);
	map->length = ALIGN_UP(length, page_size);
	switch (call) {
	case ENTER_MUNMAP:
		map->name = MAP_NAME_UNMAPPED;
		break;
	case ENTER_MREMAP:
		map->name = MAP_NAME_MOVE_FROM;
		map->flags = (uint32_t)register_value(sample, FLAGS);
		break;
	case ENTER_BRK:
		map->name = MAP_NAME_BREAK;
		map->start = ALIGN_UP(map->start, page_size);
		map->length = 0;
		return map->start;
	default:
		map->name = MAP_NAME_MOVE_TO;
		if (has_failed)
			map->start = map->length = 0;
		return true;
	}
	return map->start % page_size == 0 && map->start + map->length >= map->start &&
	       map->start + map->length < USER_END && (map->length || call == ENTER_MREMAP);
}

static int take_sample(void *state, const struct sample *sample, struct buffer *out)
{
	const struct remaps *remaps = state;
	const struct recorder *recorder = remaps->recorder;
	size_t call = sample->event->index - remaps->first_event;
	struct mmap_record map;

	if (likely(call >= CALLS) || !remaps->are_followed ||
	    sample->user_regs.size <= sizeof(uint64_t))
		return 0;
	map = (struct mmap_record){ .pid = sample_pid(sample), .tid = sample_tid(sample) };
	if (describe_call(&map, (enum call)call, sample, recorder->host.machine.page_size))
		mmap_record_add(out, &map,
				(struct stamp){ sample_time(sample), sample_cpu(sample),
						recorder_tracking_id(recorder) });
	return 0;
}

static void free_state(void *state)
{
	struct remaps *remaps = state;
	const struct recorder *recorder = remaps->recorder;

	if (remaps->are_followed && late_close_pays(recorder))
		late_close(&recorder->events.items[remaps->first_event], CALLS);
	free(remaps);
}

const struct recorder_job remap_job = {
	.prepare = prepare,
	.start = start,
	.sample = take_sample,
	.free = free_state,
};
