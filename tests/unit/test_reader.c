/* What the reader makes of events, maps and notes that the fixtures do not have. */
#include "support/unit.h"

#include <unistd.h>

#include "model/replay.h"
#include "support/synth.h"

#define ATOM_TYPE 10
#define IBS_TYPE 11

struct reading {
	struct synth synth;
	struct recording recording;
	struct overrides overrides;
	struct notes notes;
	struct error err;
	char path[64];
};

static int set_up(void **state)
{
	struct reading *reading = calloc(1, sizeof(*reading));

	assert_non_null(reading);
	synth_init(&reading->synth);
	synth_temporary_path(reading->path);
	*state = reading;
	return 0;
}

static int tear_down(void **state)
{
	struct reading *reading = *state;

	recording_close(&reading->recording);
	vec_free(&reading->overrides);
	notes_free(&reading->notes);
	unlink(reading->path);
	free(reading);
	return 0;
}

static void add_event(struct reading *reading, struct perf_event_attr attr)
{
	attr.sample_type |= PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_SRC;
	synth_add_event(&reading->synth, "event", attr);
}

static void read_back(struct reading *reading)
{
	struct recording_options options = { .overrides = &reading->overrides };

	synth_finish(&reading->synth);
	if (recording_open(&reading->recording, reading->path, &options, &reading->err) ||
	    replay(&reading->recording, NULL, 0, (struct replay_options){ 0 }, &reading->err))
		fail_msg("%s", reading->err.message);
}

static bool has_note(const struct notes *notes, const char *text)
{
	vec_foreach(note, &notes->list)
		if (strstr(note->text, text))
			return true;
	return false;
}

static void ibs_counts_ops_only_with_known_periods(void **state)
{
	static const struct {
		struct perf_event_attr attr;
		bool periods_count, by_cycle;
	} rows[] = {
		{ { IBS_TYPE, .config = IBS_COUNT_OPS, .sample_period = 4096 }, true },
		{ { IBS_TYPE, .config = IBS_COUNT_OPS, .sample_freq = 99, .freq = 1 }, false },
		{ { IBS_TYPE, .sample_period = 4096 }, false, true },
		{ { PERF_TYPE_RAW, .config = 0xc1, .sample_period = 4096, .precise_ip = 1 }, true },
		{ { PERF_TYPE_RAW, .config = 0x76, .sample_period = 4096, .precise_ip = 1 },
		  false,
		  true },
	};
	struct reading *reading = *state;
	const struct recording *recording = &reading->recording;

	reading->synth.as_perf = true;
	reading->synth.machine.cpu = (struct cpu_model){ "AuthenticAMD", 25, 17 };
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		add_event(reading, rows[i].attr);
	synth_begin(&reading->synth, reading->path);
	read_back(reading);
	assert_int_equal(recording->measurements.count, ARRAY_SIZE(rows));
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct measurement *measurement = &recording->measurements.items[i];

		assert_int_equal(measurement->periods_count, rows[i].periods_count);
		measurement_caveats(measurement, recording->events.items[i], &recording->machine,
				    &reading->notes);
		assert_int_equal(has_note(&reading->notes, "by the cycle"), rows[i].by_cycle);
		notes_free(&reading->notes);
	}
}

static void a_hybrid_measurement_has_each_kind_of_core_once(void **state)
{
	static const uint32_t types[] = { PERF_TYPE_RAW, PERF_TYPE_RAW, ATOM_TYPE,
					  ATOM_TYPE,	 PERF_TYPE_RAW, ATOM_TYPE };
	static const int measurements[] = { 0, 1, 0, 1, 2, 2 };
	struct reading *reading = *state;
	struct machine *machine = &reading->synth.machine;

	reading->synth.as_perf = true;
	machine->cpu.model = 0x97;
	machine->pmus.items[0] = (struct machine_pmu){ "cpu_core", PERF_TYPE_RAW };
	machine->pmus.items[1] = (struct machine_pmu){ "cpu_atom", ATOM_TYPE };
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		add_event(reading,
			  (struct perf_event_attr){ types[i], .config = 0x81d0, .precise_ip = 2 });
	synth_begin(&reading->synth, reading->path);
	read_back(reading);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		assert_int_equal(reading->recording.events.items[i]->measurement, measurements[i]);
}

static void begin_loads(struct reading *reading)
{
	synth_add_measurement(&reading->synth, SOURCE_PEBS, ACCESS_LOADS);
	synth_begin(&reading->synth, reading->path);
	synth_sample(&reading->synth, (struct synth_sample){ .time = 1, .phys_addr = SYNTH_CXL });
}

static void an_overridden_node_may_be_unplugged(void **state)
{
	struct reading *reading = *state;
	const struct recording *recording = &reading->recording;
	struct buffer json = { 0 };
	uint32_t type;

	assert_int_equal(overrides_add_rule(&reading->overrides, "node2=HBM", &reading->err), 0);
	begin_loads(reading);
	reading->synth.machine.node_ranges.count = 2;
	machine_encode(&reading->synth.machine, &json);
	synth_payload(&reading->synth, PAYLOAD_MACHINE, 2, &json);
	buffer_free(&json);
	read_back(reading);
	assert_int_equal(recording->maps.count, 2);
	assert_null(recording->damage);
	type = memory_map_find(recording_map(recording, 1), SYNTH_CXL)->class.type;
	assert_string_equal(memory_type_name(&recording->types, type), "HBM");
}

/* Turning SMT off on a large machine gives a note for each of hundreds of CPUs. */
static void many_notes_leave_room_for_other_caveats(void **state)
{
	struct reading *reading = *state;

	reading->synth.machine.nodes.items[0].has_memory_side_cache = true;
	begin_loads(reading);
	for (int cpu = 0; cpu < 300; cpu++) {
		struct buffer text = { 0 }, json = { 0 };

		buffer_printf(&text, "CPU %d went offline.", cpu);
		session_encode_note(NOTE_WARNING, "test_note", text.data, &json);
		synth_payload(&reading->synth, PAYLOAD_NOTE, 1, &json);
		buffer_free(&text);
		buffer_free(&json);
	}
	read_back(reading);
	recording_caveats(&reading->recording, &reading->notes);
	assert_true(has_note(&reading->notes, "Memory Mode"));
	assert_true(has_note(&reading->notes, "are left out"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(ibs_counts_ops_only_with_known_periods),
		TEST(a_hybrid_measurement_has_each_kind_of_core_once),
		TEST(an_overridden_node_may_be_unplugged),
		TEST(many_notes_leave_room_for_other_caveats),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
