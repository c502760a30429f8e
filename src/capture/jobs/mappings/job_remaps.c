/*
 * The kernel writes no record for munmap or mremap. This job writes MMAP2 records with special
 * names for them, which keep their place in time among the samples. It has two ways.
 *
 * By default it watches where the kernel places mappings. Those addresses were free, whatever was
 * recorded there before, and the caller's registers tell a move from a new mapping. A mapping that
 * grows in place or moves to a fixed address is left to the polling in job_mapping_storms.c.
 *
 * With --remaps it traces the system calls. That is exact, but while any system call is traced the
 * kernel sends those of every task on the machine down its slow path.
 */
#include "capture/jobs/mappings/call_events.h"

#include <sys/mman.h>

#include "base/file.h"
#include "machine/tracefs.h"

#define ERRNO_MAX 4095
#define USER_END (UINT64_C(1) << 57) /* with the deepest page tables */

enum call {
	ENTER_MUNMAP,
	ENTER_MREMAP,
	EXIT_MREMAP,
	ENTER_BRK,
};

struct remaps {
	struct recorder *recorder;
	struct call_events calls;
	uint64_t page_size;
	size_t address_at, length_at; /* in the raw data of a placement */
};

static int add_placements(struct remaps *remaps, struct recorder *recorder)
{
	static const char *const names[] = { PLACEMENT_TRACEPOINT, NULL };
	int tracefs = tracefs_open(recorder->host.root, &(struct error){ 0 }), ret;
	struct buffer format = { 0 };
	int64_t address_at, length_at;

	ret = tracefs_read(tracefs, "events/" PLACEMENT_SYSTEM "/" PLACEMENT_TRACEPOINT "/format",
			   &format);
	address_at = labelled_number(buffer_string(&format), " addr;\toffset");
	length_at = labelled_number(buffer_string(&format), " length;\toffset");
	buffer_free(&format);
	file_close(&tracefs);
	if (address_at < 0 || length_at < 0)
		return ret == -ENOMEM ? ret : 0;
	remaps->address_at = (size_t)address_at;
	remaps->length_at = (size_t)length_at;
	ret = call_events_add(&remaps->calls, recorder, PLACEMENT_SYSTEM, names);
	if (remaps->calls.count)
		call_event(&remaps->calls, 0)->attr.sample_type |= PERF_SAMPLE_RAW;
	return ret;
}

static int prepare(struct recorder *recorder, void *state)
{
	static const char *const names[] = { "sys_enter_munmap", "sys_enter_mremap",
					     "sys_exit_mremap", "sys_enter_brk", NULL };
	struct remaps *remaps = state;

	if (recorder->options->no_remaps || !recorder->measurements.count)
		return JOB_IDLE;
	remaps->page_size = recorder->host.machine.page_size;
	return recorder->options->traces_remaps
		       ? call_events_add(&remaps->calls, recorder, "syscalls", names)
		       : add_placements(remaps, recorder);
}

static int start(void *state, struct buffer *out)
{
	struct remaps *remaps = state;
	struct recorder *recorder = remaps->recorder;
	bool is_open = call_events_start(&remaps->calls);
	struct buffer json = { 0 };

	if (recorder->options->traces_remaps && !is_open)
		return error_set(
			recorder->err, ENOTSUP,
			"--remaps needs the system call tracepoints in tracefs, x86-64 or arm64, and at most 50,000 threads times CPUs: leave it out");
	remaps_encode(recorder->options->traces_remaps ? REMAPS_TRACED
		      : is_open			       ? REMAPS_PLACED
						       : REMAPS_POLLED,
		      &json);
	recorder_post(recorder, PAYLOAD_MAPPINGS, 0, &json);
	return 0;
}

static uint64_t length_in(const struct remaps *remaps, const struct sample *sample,
			  enum call_register which)
{
	return ALIGN_UP(call_register(sample, which), remaps->page_size);
}

static bool is_user_range(const struct remaps *remaps, uint64_t start, uint64_t length)
{
	return start % remaps->page_size == 0 && start < USER_END && length < USER_END - start;
}

static void add_record(const struct remaps *remaps, const struct sample *sample, const char *name,
		       uint64_t start, uint64_t length, uint32_t flags, struct buffer *out)
{
	call_record_add(&remaps->calls, sample,
			(struct mmap_record){
				.start = start, .length = length, .flags = flags, .name = name },
			out);
}

/*
 * Old addresses are given up on the way into a call and new ones are taken on the way out, so that
 * another thread's mmap in between is never undone.
 */
static void take_call(const struct remaps *remaps, const struct sample *sample, enum call call,
		      struct buffer *out)
{
	uint64_t start = call_register(sample, CALL_ADDRESS);
	uint64_t length = length_in(remaps, sample, CALL_LENGTH);
	uint64_t result = call_register(sample, CALL_RESULT);

	if (call == ENTER_MUNMAP && length && is_user_range(remaps, start, length))
		add_record(remaps, sample, MAP_NAME_UNMAPPED, start, length, 0, out);
	else if (call == ENTER_MREMAP && is_user_range(remaps, start, length))
		add_record(remaps, sample, MAP_NAME_MOVE_FROM, start, length,
			   (uint8_t)call_register(sample, CALL_FLAGS), out);
	else if (call == EXIT_MREMAP && result >= (uint64_t)-ERRNO_MAX)
		add_record(remaps, sample, MAP_NAME_MOVE_TO, 0, 0, 0, out);
	else if (call == EXIT_MREMAP)
		add_record(remaps, sample, MAP_NAME_MOVE_TO, result,
			   length_in(remaps, sample, CALL_THIRD), 0, out);
	else if (call == ENTER_BRK && start)
		add_record(remaps, sample, MAP_NAME_BREAK, ALIGN_UP(start, remaps->page_size), 0, 0,
			   out);
}

/*
 * mremap looks for room only to grow, so its third argument exceeds its second and is the length
 * that is looked for. mmap's third argument, the protection, never exceeds a page. To align a
 * mapping for huge pages, the kernel asks for one more of those and takes the highest boundary.
 */
static void take_placement(const struct remaps *remaps, const struct sample *sample,
			   struct buffer *out)
{
	uint64_t huge_size = remaps->page_size * (remaps->page_size / sizeof(uint64_t));
	uint64_t start = load_u64(sample->raw.at + remaps->address_at);
	uint64_t room = load_u64(sample->raw.at + remaps->length_at);
	uint64_t from = call_register(sample, CALL_ADDRESS);
	uint64_t old_length = length_in(remaps, sample, CALL_LENGTH);
	uint64_t length = length_in(remaps, sample, CALL_THIRD);

	if (!is_user_range(remaps, start, room))
		return;
	add_record(remaps, sample, MAP_NAME_UNMAPPED, start, room, 0, out);
	if (call_register(sample, CALL_FLAGS) != MREMAP_MAYMOVE || !old_length ||
	    old_length >= length || (room != length && room != length + huge_size) ||
	    !is_user_range(remaps, from, old_length))
		return;
	add_record(remaps, sample, MAP_NAME_MOVE_FROM, from, old_length,
		   MOVE_IS_ONE_BUFFER | (start + room == from ? MOVE_MAY_GROW_BACK : 0), out);
	add_record(remaps, sample, MAP_NAME_MOVE_TO,
		   room == length ? start : (start + huge_size) / huge_size * huge_size, length, 0,
		   out);
}

static int take_sample(void *state, const struct sample *sample, struct buffer *out)
{
	const struct remaps *remaps = state;
	size_t call;

	if (likely(!call_events_have(&remaps->calls, sample, &call)))
		return 0;
	if (remaps->recorder->options->traces_remaps)
		take_call(remaps, sample, (enum call)call, out);
	else if (sample->raw.size >=
		 MAX_OF(remaps->address_at, remaps->length_at) + sizeof(uint64_t))
		take_placement(remaps, sample, out);
	return 0;
}

static void free_remaps(void *state)
{
	call_events_release(&((struct remaps *)state)->calls);
}

const struct recorder_job remap_job = {
	.state_size = sizeof(struct remaps),
	.prepare = prepare,
	.start = start,
	.sample = take_sample,
	.free = free_remaps,
};
