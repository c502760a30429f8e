/*
 * Writes a recording of a seeded stream of pages, for tests and benchmarks of "memtype plan".
 *
 * usage: stream_recording FILE [NAME=VALUE...]
 *
 * With fast=SIZE it also prints the share that the best placement by these samples truly achieves.
 */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/units.h"
#include "recording/format/sideband.h"
#include "recording/payloads/timer_stats.h"
#include "support/page_stream.h"
#include "support/synth.h"

#define PAGE (4 * KIB)
#define FIRST_PID 100
#define FIRST_ADDRESS UINT64_C(0x7f0000000000)

struct settings {
	const char *shape, *source, *access;
	uint64_t pages, samples, seed, scattered;
	uint64_t phases;	  /* of a shifting stream */
	uint64_t start, seconds;  /* of the recording */
	uint64_t migrations;	  /* how often every page gets another frame */
	uint64_t processes, file; /* they share the pages if those are a file's */
	uint64_t as_perf, no_addresses;
	uint64_t lost, kernel_ticks;
	uint64_t fast, granule;
};

static void set(struct settings *settings, char *value)
{
#define NUMBER(name)                                                                               \
	{                                                                                          \
#name, &settings->name                                                             \
	}
	const struct {
		const char *name;
		uint64_t *number;
	} numbers[] = {
		NUMBER(pages),	   NUMBER(samples), NUMBER(seed),	  NUMBER(scattered),
		NUMBER(phases),	   NUMBER(start),   NUMBER(seconds),	  NUMBER(migrations),
		NUMBER(processes), NUMBER(file),    NUMBER(as_perf),	  NUMBER(no_addresses),
		NUMBER(lost),	   NUMBER(fast),    NUMBER(kernel_ticks), NUMBER(granule),
	};
	const char *name = strsep(&value, "=");

	for (size_t i = 0; value && i < ARRAY_SIZE(numbers); i++)
		if (string_equal(name, numbers[i].name) && !parse_size(value, numbers[i].number))
			return;
	if (value && string_equal(name, "shape"))
		settings->shape = value;
	else if (value && string_equal(name, "source"))
		settings->source = value;
	else if (value && string_equal(name, "access"))
		settings->access = value;
	else
		errx(2, "cannot set '%s'", name);
}

static enum stream_shape shape_named(const char *name)
{
	for (enum stream_shape shape = 0; shape < STREAM_SHAPES; shape++)
		if (string_equal(name, stream_shape_name(shape)))
			return shape;
	errx(2, "there is no shape '%s'", name);
}

/* Each process has the memory at an address of its own. */
static uint64_t base_address(const struct settings *settings, uint64_t process)
{
	return FIRST_ADDRESS + process * ALIGN_UP(settings->pages * PAGE, 2 * MIB);
}

static void begin(struct synth *synth, const struct settings *settings, const char *path)
{
	struct stamp stamp = { .id = synth_event_id(0) };
	struct event *event;

	synth_init(synth);
	synth->as_perf = settings->as_perf;
	synth_add_measurement(synth, source_from_name(settings->source),
			      access_from_name(settings->access));
	event = synth->events.items[0];
	event->attr.mmap_data = 1;
	if (settings->no_addresses)
		event->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_ADDR;
	synth_begin(synth, path);
	for (uint32_t pid = FIRST_PID; pid < FIRST_PID + settings->processes; pid++) {
		comm_record_add(&synth->records, &(struct comm_record){ pid, pid, true, "stream" },
				stamp);
		mmap_record_add(
			&synth->records,
			&(struct mmap_record){ pid, pid, base_address(settings, pid - FIRST_PID),
					       settings->pages * PAGE, .inode = settings->file,
					       .protection = PROT_READ | PROT_WRITE,
					       .flags = settings->file ? MAP_SHARED : MAP_PRIVATE,
					       .name = settings->file ? "/dev/shm/pool"
								      : MAP_NAME_ANONYMOUS },
			stamp);
	}
}

static void add_losses(struct synth *synth, const struct settings *settings)
{
	struct timer_stats ticks = { 0 };
	struct buffer json = { 0 };

	if (settings->lost) {
		size_t at = record_begin(&synth->records, PERF_RECORD_LOST, 0);

		buffer_add_u64(&synth->records, synth_event_id(0));
		buffer_add_u64(&synth->records, settings->lost);
		record_add_origin(&synth->records, FIRST_PID, FIRST_PID, synth->last_time, 0,
				  synth_event_id(0));
		record_end(&synth->records, at);
	}
	if (!settings->kernel_ticks)
		return;
	ticks.outcomes[TICK_USER_LOADS] = settings->samples;
	ticks.outcomes[TICK_KERNEL_NOT_COPYING] = settings->kernel_ticks;
	timer_stats_encode(&ticks, 0, &json);
	synth_payload(synth, PAYLOAD_TIMER, synth->last_time, &json);
	buffer_free(&json);
}

/* The first half of the frames is in DRAM, and the second on CXL. */
static uint64_t frame_address(const struct settings *settings, uint64_t page, uint64_t migrations)
{
	uint64_t frame = (page + migrations * (settings->pages / 7)) % settings->pages;

	return (frame < settings->pages / 2 ? SYNTH_RAM : SYNTH_CXL) + frame * PAGE;
}

int main(int argc, char **argv)
{
	struct settings settings = {
		"80-10",	   "pebs",	   "misses",	   .pages = 10000,
		.samples = 100000, .seed = 1,	   .phases = 2,	   .start = 1,
		.seconds = 60,	   .processes = 1, .granule = PAGE
	};
	struct page_stream stream;
	struct synth synth;
	uint32_t *counts;

	if (argc < 2)
		errx(2, "usage: stream_recording FILE [NAME=VALUE...]");
	for (int i = 2; i < argc; i++)
		set(&settings, argv[i]);
	counts = calloc(settings.pages, sizeof(*counts));
	if (!counts || !settings.pages || !settings.processes)
		errx(1, "cannot count the pages");
	stream = (struct page_stream){ shape_named(settings.shape), settings.pages,
				       settings.scattered, settings.seed };
	page_stream_begin(&stream);
	begin(&synth, &settings, argv[1]);
	for (uint64_t i = 0; i < settings.samples; i++) {
		uint32_t process = (uint32_t)(i % settings.processes);
		size_t page;

		stream.phase = i * settings.phases / settings.samples;
		page = page_stream_next(&stream);
		counts[page]++;
		synth_sample(&synth,
			     (struct synth_sample){
				     .pid = FIRST_PID + process,
				     .tid = FIRST_PID + process,
				     .time = settings.start * NS_PER_SEC +
					     i * (settings.seconds * NS_PER_SEC / settings.samples),
				     .addr = base_address(&settings, process) + page * PAGE,
				     .phys_addr = frame_address(&settings, page,
								i * (settings.migrations + 1) /
									settings.samples),
				     .period = 10007 });
	}
	add_losses(&synth, &settings);
	synth.session.end = (settings.start + settings.seconds) * NS_PER_SEC;
	synth_finish(&synth);
	if (settings.fast)
		printf("%f\n", page_stream_achieved(&stream, counts, settings.granule / PAGE,
						    settings.fast / settings.granule));
	page_stream_free(&stream);
	free(counts);
	return 0;
}
