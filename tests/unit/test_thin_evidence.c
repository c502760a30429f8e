/* Recordings whose samples are few, bunched or without addresses, and the notes that they get. */
#include "support/unit.h"

#include <unistd.h>

#include "model/model.h"
#include "support/synth.h"

#define START (100 * NS_PER_SEC)
#define RUN (10 * NS_PER_SEC)
#define ABSENT (-1)

/* Of every hundred samples, so many are on CPU 1, in the burst, or have no address. */
struct shape {
	unsigned int samples, on_cpu_1, in_burst, without_address;
	uint64_t burst_start;
	enum target_kind target;
	const char *target_text;
	bool is_one_thread;
};

struct verdict {
	int thin, one_cpu, short_stretch, no_address; /* the note's level, or ABSENT */
	uint64_t by_cpu[2];
};

static void write_recording(const char *path, struct shape shape)
{
	struct synth synth;

	synth_init(&synth);
	synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_LOADS);
	synth.session.target = shape.target ? shape.target : TARGET_MACHINE;
	if (shape.target_text)
		string_copy(synth.session.target_text, sizeof(synth.session.target_text),
			    shape.target_text);
	synth.session.start = START;
	synth.session.end = START + RUN;
	synth_begin(&synth, path);
	for (unsigned int i = 0; i < shape.samples; i++)
		synth_sample(
			&synth,
			(struct synth_sample){
				.pid = 1,
				.tid = shape.is_one_thread ? 1 : 1 + i % 2,
				.cpu = i % 100 < shape.on_cpu_1,
				.time = START + (i % 100 < shape.in_burst
							 ? shape.burst_start + i * NS_PER_MS / 10
							 : RUN / shape.samples * i),
				.phys_addr = i % 100 < shape.without_address ? 0 : SYNTH_RAM,
				.period = 1000,
			});
	synth_finish(&synth);
}

static int level_of(const struct notes *notes, const char *code)
{
	vec_foreach(note, &notes->list)
		if (string_equal(note->code, code))
			return (int)note->level;
	return ABSENT;
}

static struct verdict judge(struct shape shape, struct time_span span)
{
	struct error err = { 0 };
	struct recording recording;
	struct verdict verdict;
	struct model model;
	char path[64];

	synth_temporary_path(path);
	write_recording(path, shape);
	assert_int_equal(recording_open(&recording, path, &(struct recording_options){ 0 }, &err),
			 0);
	assert_int_equal(model_init(&model, &recording, span), 0);
	assert_int_equal(model_replay(&model, (struct progress){ 0 }, &err), 0);
	verdict = (struct verdict){ level_of(&model.notes, "thin_samples"),
				    level_of(&model.notes, "samples_on_one_cpu"),
				    level_of(&model.notes, "samples_in_short_stretch"),
				    level_of(&model.notes, "no_physical_address") };
	assert_in_range(model.counts.items[0].by_cpu.count, 1, 2);
	for (size_t cpu = 0; cpu < model.counts.items[0].by_cpu.count; cpu++)
		verdict.by_cpu[cpu] = model.counts.items[0].by_cpu.items[cpu];
	model_free(&model);
	recording_close(&recording);
	unlink(path);
	return verdict;
}

static struct verdict judge_all(struct shape shape)
{
	return judge(shape, (struct time_span){ 0 });
}

static void even_samples_get_no_note(void **state)
{
	struct verdict verdict = judge_all((struct shape){ 2000, .on_cpu_1 = 85, .in_burst = 60 });

	assert_int_equal(verdict.thin, ABSENT);
	assert_int_equal(verdict.one_cpu, ABSENT);
	assert_int_equal(verdict.short_stretch, ABSENT);
	assert_int_equal(verdict.no_address, ABSENT);
	assert_int_equal(verdict.by_cpu[0], 300);
	assert_int_equal(verdict.by_cpu[1], 1700);
}

static void few_samples_and_missing_addresses_are_warned_of(void **state)
{
	assert_int_equal(judge_all((struct shape){ 60, 30 }).thin, NOTE_WARNING);
	assert_int_equal(judge_all((struct shape){ 2000, 50, .without_address = 30 }).no_address,
			 NOTE_WARNING);
}

static void one_cpu_is_warned_of_unless_the_target_explains_it(void **state)
{
	struct shape shape = { 2000, .on_cpu_1 = 95 };

	assert_int_equal(judge_all(shape).one_cpu, NOTE_WARNING);
	shape.target = TARGET_COMMAND;
	assert_int_equal(judge_all(shape).one_cpu, NOTE_WARNING);
	shape.is_one_thread = true;
	assert_int_equal(judge_all(shape).one_cpu, NOTE_INFO);
	shape = (struct shape){ 2000, 100, .target = TARGET_CPUS, .target_text = "1" };
	assert_int_equal(judge_all(shape).one_cpu, ABSENT);
	shape.target_text = "0-1";
	assert_int_equal(judge_all(shape).one_cpu, NOTE_WARNING);
}

static void a_burst_is_warned_of_wherever_it_lies(void **state)
{
	struct shape shape = { 2000, 50 };

	for (shape.in_burst = 95; shape.in_burst <= 100; shape.in_burst += 5)
		for (shape.burst_start = 0; shape.burst_start < RUN - NS_PER_SEC / 5;
		     shape.burst_start += 700 * NS_PER_MS)
			assert_int_equal(judge_all(shape).short_stretch, NOTE_WARNING);
}

static void a_span_chosen_around_the_burst_is_not(void **state)
{
	struct shape shape = { 2000, 50, .in_burst = 95 };

	assert_int_equal(
		judge(shape, (struct time_span){ START, START + NS_PER_SEC / 4 }).short_stretch,
		ABSENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(even_samples_get_no_note),
		cmocka_unit_test(few_samples_and_missing_addresses_are_warned_of),
		cmocka_unit_test(one_cpu_is_warned_of_unless_the_target_explains_it),
		cmocka_unit_test(a_burst_is_warned_of_wherever_it_lies),
		cmocka_unit_test(a_span_chosen_around_the_burst_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
