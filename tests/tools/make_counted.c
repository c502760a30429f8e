/*
 * Writes ten seconds of samples with a counter reading after each. In every second CPU 0 gives
 * 1,000 samples of period 100, three quarters of them in DRAM.
 *
 * usage: make_counted FILE SCENE
 *
 *   plain        the samples stand for all events
 *   throttled    in the last five seconds there are twice as many, which a separate counter sees
 *   silent       CPU 1 has as many events as CPU 0, and no samples
 *   multiplexed  the counter runs for half of the time
 *   task         the same, for a command that spends its other time on CPU 1
 *   timer, ibs, latency    sources whose counters do not count their accesses
 */
#include <err.h>

#include "recording/payloads/counter_readings.h"
#include "support/synth.h"

#define START (100 * NS_PER_SEC)
#define SECONDS 10
#define SAMPLES_PER_SECOND 1000
#define PERIOD 100

static void add_reading(struct synth *synth, const char *scene, uint64_t seconds)
{
	uint64_t ns = seconds * NS_PER_SEC, per_second = SAMPLES_PER_SECOND * PERIOD;
	struct counter_reading busy = { synth_event_id(0), 0, 0, seconds * per_second, ns, ns };
	struct counter_reading other = { synth_event_id(0), 1, 0, 0, ns, ns }, separate = busy;
	struct buffer data = { 0 };

	if (string_equal(scene, "silent"))
		other.value = busy.value;
	if (string_equal(scene, "multiplexed"))
		busy.running_ns /= 2;
	if (string_equal(scene, "task"))
		busy.running_ns = other.running_ns = ns / 4;
	counter_readings_begin(&data, seconds == SECONDS);
	counter_readings_add(&data, &busy);
	counter_readings_add(&data, &other);
	if (string_equal(scene, "throttled")) {
		separate.flags = READING_SEPARATE;
		separate.value += seconds > SECONDS / 2 ? (seconds - SECONDS / 2) * per_second : 0;
		counter_readings_add(&data, &separate);
	}
	synth_payload(synth, PAYLOAD_COUNTERS, START + ns, &data);
	buffer_free(&data);
}

static void add_second(struct synth *synth, uint64_t second)
{
	const uint64_t step = NS_PER_SEC / SAMPLES_PER_SECOND;

	for (uint64_t i = 0; i < SAMPLES_PER_SECOND; i++)
		synth_sample(synth,
			     (struct synth_sample){ .time = START + second * NS_PER_SEC + i * step +
							    step / 2,
						    .phys_addr = i % 4 ? SYNTH_RAM : SYNTH_PMEM,
						    .period = PERIOD,
						    .data_src = PERF_MEM_S(OP, LOAD) });
}

int main(int argc, char **argv)
{
	const char *scene = argc == 3 ? argv[2] : NULL;
	enum source_kind source;
	struct synth synth;

	if (!scene)
		errx(2, "usage: make_counted FILE SCENE");
	source = source_from_name(scene);
	synth_init(&synth);
	synth.session.target = string_equal(scene, "task") ? TARGET_COMMAND : TARGET_MACHINE;
	synth.session.start = START;
	synth.session.end = START + SECONDS * NS_PER_SEC;
	synth_add_measurement(&synth, source == SOURCE_OTHER ? SOURCE_PEBS : source,
			      string_equal(scene, "latency") ? ACCESS_SLOW_LOADS : ACCESS_LOADS);
	synth_begin(&synth, argv[1]);
	for (uint64_t second = 0; second < SECONDS; second++) {
		add_second(&synth, second);
		add_reading(&synth, scene, second + 1);
		synth_round(&synth);
	}
	synth_finish(&synth);
	return 0;
}
