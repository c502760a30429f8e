/*
 * Writes what "record --plan" would, for a made-up workload whose pages are visited at random with
 * known chances. Its working set follows from a formula, and its ticks are drawn with a seed.
 *
 * usage: sized_recording FILE [NAME=NUMBER...] [host=NAME] [service=CGROUP]
 *
 * The machine has 64 GiB of DRAM at 100 ns, and 64 GiB of CXL memory at 300 ns.
 */
#include <err.h>
#include <math.h>
#include <sys/mman.h>

#include "base/units.h"
#include "recording/payloads/memory_speed.h"
#include "recording/payloads/residency.h"
#include "recording/payloads/timer_stats.h"
#include "recording/payloads/working_set.h"
#include "recording/stall_events.h"
#include "support/synth.h"
#include "support/synth_tasks.h"

#define FIRST_PID 100
#define HEAP_START (1024 * GIB)
#define CACHED_LINE (512 * GIB)
#define PAGE (4 * KIB)
#define TICK_NS (2 * NS_PER_MS)
#define VISIT_SECONDS 200e-9
#define ROUND_TICKS 2048

static struct {
	double heap, hot; /* MiB; the hot pages come first */
	double skew;	  /* the share of visits to them; the others are to the whole heap */
	double wait;	  /* the share of the time */
	double cached;	  /* the share of ticks behind loads of one cached line */
	double seconds, seed;
	double processes;				 /* that share the heap and the time */
	double scattered, stream, on_slow, huge, stalls; /* 0 or 1 */
	double start;					 /* seconds after the boot */
	double even_from, even_until; /* between these, all visits are to the whole heap */
	double unseen;		      /* MiB more, in a process that cannot be read */
	double swap;		      /* MiB */
	const char *host, *service;
} model = { 1024, 128, 0.99, 0.6, 0.2, 20, 1, 1 };

static void require(int failed)
{
	if (failed)
		errx(1, "out of memory");
}

static void set(char *value)
{
#define SETTING(name)                                                                              \
	{                                                                                          \
#name, &model.name                                                                 \
	}
	const struct {
		const char *name;
		double *number;
	} names[] = { SETTING(heap),   SETTING(hot),	 SETTING(skew),	     SETTING(wait),
		      SETTING(cached), SETTING(seconds), SETTING(seed),	     SETTING(processes),
		      SETTING(stream), SETTING(on_slow), SETTING(scattered), SETTING(huge),
		      SETTING(stalls), SETTING(start),	 SETTING(even_from), SETTING(even_until),
		      SETTING(unseen), SETTING(swap) };
	const char *name = strsep(&value, "=");

	if (value && (string_equal(name, "host") || string_equal(name, "service"))) {
		*(*name == 'h' ? &model.host : &model.service) = value;
		return;
	}
	for (size_t i = 0; value && i < ARRAY_SIZE(names); i++)
		if (string_equal(name, names[i].name) && !parse_real(value, names[i].number))
			return;
	errx(2, "cannot set '%s'", name);
}

static uint64_t heap_bytes(void)
{
	return (uint64_t)model.heap * MIB;
}

static uint64_t first_frame(void)
{
	return model.on_slow > 0 ? SYNTH_CXL : SYNTH_RAM;
}

static void post(struct synth *synth, enum payload_kind kind, struct buffer *data)
{
	synth_payload(synth, kind, synth->last_time, data);
	buffer_free(data);
}

static double skew_at(uint64_t tick)
{
	double seconds = (double)(tick * TICK_NS) / NS_PER_SEC;

	return seconds >= model.even_from && seconds < model.even_until ? 0 : model.skew;
}

static uint64_t page_bytes(void)
{
	return model.huge > 0 ? 2 * MIB : PAGE;
}

/* By one process, in the ticks from @first up to @end. */
static uint64_t touched_bytes(uint64_t first, uint64_t end)
{
	double hot = model.hot * MIB, all = model.heap * MIB, to_hot = 0, to_all = 0;
	double a_tick = model.wait / VISIT_SECONDS * TICK_NS / NS_PER_SEC / model.processes *
			(double)page_bytes();

	for (uint64_t tick = first; tick < end; tick++) {
		to_hot += a_tick * skew_at(tick) / hot;
		to_all += a_tick * (1 - skew_at(tick)) / all;
	}
	return (uint64_t)(-hot * expm1(-to_hot - to_all) - (all - hot) * expm1(-to_all));
}

static void add_reading(struct synth *synth, uint32_t round, uint64_t first, uint64_t end)
{
	uint64_t span = (end - first) * TICK_NS, touched = touched_bytes(first, end),
		 processes = (uint64_t)model.processes;
	uint64_t unseen = (uint64_t)model.unseen * MIB;
	struct working_set_reading reading = { round };
	struct buffer data = { 0 };

	for (uint32_t i = 0; i < processes; i++) {
		require(vec_append(
			&reading.processes,
			(struct touched_process){ FIRST_PID + i, 1, span, span / processes }));
		require(vec_append(&reading.mappings,
				   (struct touched_mapping){ HEAP_START, HEAP_START + heap_bytes(),
							     .resident_bytes = heap_bytes(),
							     heap_bytes() / processes,
							     model.huge > 0 ? heap_bytes() : 0,
							     touched, touched / page_bytes() }));
	}
	require(unseen &&
		(vec_append(&reading.processes,
			    (struct touched_process){ FIRST_PID - 1, 1, span }) ||
		 vec_append(&reading.mappings,
			    (struct touched_mapping){ .flags = TOUCH_UNSEEN, unseen, unseen })));
	require(vec_append(
		&reading.services,
		(struct touched_service){
			working_set_add_name(&reading, model.service ? model.service : "app"),
			(uint32_t)reading.processes.count }));
	working_set_encode(&reading, &data);
	post(synth, PAYLOAD_TOUCHES, &data);
	working_set_reading_free(&reading);
}

static void add_snapshot(struct synth *synth)
{
	struct residency residency = { .has_target = true, .machine.machine.node = -1 };
	struct memory_counters node = { 0, { [MEMSTAT_TOTAL] = 63 * GIB } };
	struct buffer data = { 0 };

	node.bytes[MEMSTAT_ANONYMOUS] = model.on_slow > 0 ? 0 : heap_bytes();
	node.bytes[MEMSTAT_FREE] = 63 * GIB - MIN_OF(63 * GIB, node.bytes[MEMSTAT_ANONYMOUS]);
	require(vec_append(&residency.machine.nodes, node));
	memory_counters_add(&residency.machine.machine, &node);
	require(vec_append(
		&residency.ranges,
		(struct residency_range){ first_frame(), first_frame() + SYNTH_TIER_SIZE - 1 }));
	for (size_t i = 0; i < (size_t)model.processes; i++) {
		require(vec_append(&residency.amounts,
				   (struct residency_amount){ 0, heap_bytes(), heap_bytes(),
							      i ? 0 : heap_bytes() }));
		require(vec_append(
			&residency.mappings,
			(struct residency_mapping){ HEAP_START, HEAP_START + heap_bytes(), "[anon]",
						    .first_amount = i, .amount_count = 1 }));
		require(vec_append(&residency.processes,
				   (struct residency_process){ FIRST_PID + (int)i, "app",
							       .first_mapping = i,
							       .mapping_count = 1 }));
	}
	residency_encode(&residency, 1, &data);
	post(synth, PAYLOAD_RESIDENCY, &data);
	residency_free(&residency);
}

static uint64_t draw_offset(uint64_t *seed, uint64_t tick)
{
	bool is_hot = synth_uniform(seed) < skew_at(tick);
	uint64_t page =
		synth_random(seed) % (uint64_t)((is_hot ? model.hot : model.heap) * MIB / PAGE);

	if (model.stream > 0)
		return (tick * 7 * MIB + synth_random(seed) % MIB) % heap_bytes();
	if (is_hot && model.scattered > 0)
		page *= (uint64_t)(model.heap / model.hot);
	return page * PAGE + synth_random(seed) % PAGE;
}

static uint64_t time_of(uint64_t tick)
{
	return (uint64_t)(model.start * NS_PER_SEC) + (tick + 1) * TICK_NS;
}

static void add_tick(struct synth *synth, struct timer_stats *stats, uint64_t *seed, uint64_t tick)
{
	uint32_t pid = FIRST_PID + (uint32_t)(tick % (uint64_t)model.processes);
	struct synth_sample sample = { 0, pid, pid, 0, time_of(tick), .period = TICK_NS };
	double lot = synth_uniform(seed);
	bool waits = lot < model.wait, seems_to = lot < model.wait + model.cached;
	uint64_t offset = draw_offset(seed, tick);

	sample.addr = waits ? HEAP_START + offset : CACHED_LINE;
	sample.phys_addr = waits ? first_frame() + offset % SYNTH_TIER_SIZE : SYNTH_RAM;
	if (waits || (seems_to && !(model.stalls > 0)))
		synth_sample(synth, sample);
	synth->last_time = time_of(tick);
	stats->outcomes[seems_to ? TICK_LOAD_WAIT : TICK_NO_WAIT]++;
	for (sample.event = waits ? 1 : 2; model.stalls > 0 && sample.event <= 2; sample.event++)
		synth_sample(synth, sample);
}

static void begin(struct synth *synth, const char *path)
{
	const struct perf_event_attr counter = { PERF_TYPE_RAW, .sample_period = 1 };
	struct buffer data = { 0 };

	synth_init(synth);
	vec_foreach(node, &synth->machine.nodes)
		node->read_latency_ns = node->id ? 300 : 100;
	synth_add_measurement(synth, model.stalls > 0 ? SOURCE_PEBS : SOURCE_TIMER, ACCESS_WAITS);
	synth->events.items[0]->attr.mmap_data = 1;
	synth->measurements.items[0].weight = model.stalls > 0 ? WEIGHT_EVENTS : WEIGHT_TIME;
	if (model.stalls > 0) {
		synth_add_event(synth, STALLS_EVENT_NAME, counter);
		synth_add_event(synth, STALLS_CYCLES_EVENT_NAME, counter);
	}
	if (model.host)
		string_copy(synth->machine.hostname, sizeof(synth->machine.hostname), model.host);
	if (model.service) {
		synth->session.target = TARGET_CGROUP;
		string_copy(synth->session.target_text, sizeof(synth->session.target_text),
			    model.service);
	}
	synth->session.start = time_of(0) - TICK_NS;
	synth_begin(synth, path);
	memory_speed_encode(&(struct memory_speed){ .page_read_ns = 400,
						    .swap_bytes = (uint64_t)model.swap * MIB },
			    &data);
	post(synth, PAYLOAD_MEMORY_SPEED, &data);
	for (uint32_t pid = FIRST_PID; pid < FIRST_PID + model.processes; pid++)
		synth_map(&synth->records, 0,
			  (struct mmap_record){ pid, pid, HEAP_START, heap_bytes(),
						.protection = PROT_READ,
						.name = MAP_NAME_ANONYMOUS });
}

int main(int argc, char **argv)
{
	struct timer_stats stats = { 0 };
	struct buffer data = { 0 };
	struct synth synth;
	uint64_t seed;

	if (argc < 2)
		errx(2, "usage: sized_recording FILE [NAME=NUMBER...]");
	for (int i = 2; i < argc; i++)
		set(argv[i]);
	seed = (uint64_t)model.seed;
	begin(&synth, argv[1]);
	for (uint64_t tick = 0, ticks = (uint64_t)(model.seconds * NS_PER_SEC / TICK_NS);
	     tick < ticks; tick++) {
		uint64_t into = tick % ROUND_TICKS + 1;

		add_tick(&synth, &stats, &seed, tick);
		if ((into >= 8 && !(into & (into - 1))) || tick + 1 == ticks)
			add_reading(&synth, (uint32_t)(tick / ROUND_TICKS), tick + 1 - into,
				    tick + 1);
	}
	if (!(model.stalls > 0)) {
		timer_stats_encode(&stats, 0, &data);
		post(&synth, PAYLOAD_TIMER, &data);
	}
	add_snapshot(&synth);
	synth_finish(&synth);
	return 0;
}
