/* Recordings with known content, from the writer through the reader to the analysis. */
#include "support/unit.h"

#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "features/loads/latency.h"
#include "features/loads/loads.h"
#include "support/synth.h"

struct trial {
	char path[64], iomem_path[64];
	struct synth synth;
	struct recording recording;
	struct model model;
	struct loads loads;
	struct latencies latencies;
	struct error err;
};

static int set_up(void **state)
{
	struct trial *trial = calloc(1, sizeof(*trial));

	*state = trial;
	synth_temporary_path(trial->path);
	synth_temporary_path(trial->iomem_path);
	synth_init(&trial->synth);
	return 0;
}

static int tear_down(void **state)
{
	struct trial *trial = *state;

	latencies_free(&trial->latencies);
	loads_free(&trial->loads);
	model_free(&trial->model);
	recording_close(&trial->recording);
	unlink(trial->path);
	unlink(trial->iomem_path);
	free(trial);
	return 0;
}

static const struct loads_table *analyse(struct trial *trial)
{
	struct recording_options options = { .iomem_path = trial->synth.as_perf ? trial->iomem_path
										: NULL };

	assert_int_equal(
		file_replace(trial->iomem_path, 0600, &trial->synth.machine.iomem, &trial->err), 0);
	synth_finish(&trial->synth);
	if (recording_open(&trial->recording, trial->path, &options, &trial->err))
		fail_msg("%s", trial->err.message);
	assert_int_equal(model_init(&trial->model, &trial->recording, (struct time_span){ 0 }), 0);
	assert_int_equal(latencies_begin(&trial->latencies, &trial->model), 0);
	assert_int_equal(model_replay(&trial->model, (struct progress){ 0 }, &trial->err), 0);
	assert_int_equal(loads_build(&trial->loads, &trial->model), 0);
	assert_null(trial->recording.damage);
	return trial->loads.tables.items;
}

static const struct loads_row *row_of(const struct loads_table *table, uint32_t type)
{
	vec_foreach(row, &table->types)
		if (row->type == type)
			return row;
	fail_msg("no row for type %u", type);
	abort();
}

static void assert_noted(const struct trial *trial, const char *words)
{
	vec_foreach(note, &trial->model.notes.list)
		if (strstr(note->text, words))
			return;
	fail_msg("no note says '%s'", words);
}

static void add(struct trial *trial, size_t count, struct synth_sample sample)
{
	while (count--) {
		sample.time = trial->synth.last_time + 1000;
		synth_sample(&trial->synth, sample);
	}
}

/* Most samples are of the rare type, as happens when the kernel adapts the period. */
static void shares_are_weighted_by_period(void **state)
{
	struct trial *trial = *state;
	const struct loads_table *table;

	synth_add_measurement(&trial->synth, SOURCE_PEBS, ACCESS_LOADS);
	trial->synth.writer.compress = trial->synth.writer.is_pipe = true;
	synth_begin(&trial->synth, trial->path);
	add(trial, 10000,
	    (struct synth_sample){ .phys_addr = SYNTH_PMEM + SYNTH_TIER_SIZE - 1, .period = 1 });
	add(trial, 99, (struct synth_sample){ .phys_addr = SYNTH_RAM, .period = 10000 });
	table = analyse(trial);
	assert_int_equal(row_of(table, MEMORY_PERSISTENT)->sums.samples, 10000);
	assert_true(fabs(row_of(table, MEMORY_PERSISTENT)->figures.share - 0.01) < 1e-12);
	assert_true(table->counts->total == 1e6 && !table->counts->is_exact);
}

static void the_two_kinds_of_unknown_are_counted_apart(void **state)
{
	struct trial *trial = *state;
	const struct loads_table *table;

	synth_add_measurement(&trial->synth, SOURCE_WATCHPOINT, ACCESS_LOADS);
	buffer_add_string(&trial->synth.machine.iomem, "00000000-00000fff : Reserved\n");
	synth_begin(&trial->synth, trial->path);
	add(trial, 3, (struct synth_sample){ .phys_addr = 0 });
	add(trial, 4, (struct synth_sample){ .phys_addr = SYNTH_PMEM - 1 });
	add(trial, 13, (struct synth_sample){ .phys_addr = SYNTH_CXL });
	table = analyse(trial);
	assert_true(table->counts->untranslated == 3 && table->counts->unlisted == 4 &&
		    table->counts->is_exact);
	assert_true(fabs(row_of(table, MEMORY_UNKNOWN)->figures.share - 0.35) < 1e-12);
	assert_false(row_of(table, MEMORY_CXL)->figures.interval.known);
}

/* 100,000 independent samples would give 0.3 points either way. */
static void phases_widen_the_interval(void **state)
{
	struct trial *trial = *state;
	struct interval interval;

	synth_add_measurement(&trial->synth, SOURCE_PEBS, ACCESS_LOADS);
	synth_begin(&trial->synth, trial->path);
	add(trial, 50000, (struct synth_sample){ .phys_addr = SYNTH_RAM, .period = 100 });
	add(trial, 50000, (struct synth_sample){ .phys_addr = SYNTH_PMEM, .period = 100 });
	interval = row_of(analyse(trial), MEMORY_RAM)->figures.interval;
	assert_true(interval.known && interval.low < 0.35 && interval.high > 0.65);
}

static void later_samples_are_binned_by_the_later_map(void **state)
{
	struct trial *trial = *state;
	struct buffer json = { 0 };
	const struct loads_table *table;

	synth_add_measurement(&trial->synth, SOURCE_WATCHPOINT, ACCESS_LOADS);
	synth_begin(&trial->synth, trial->path);
	add(trial, 5, (struct synth_sample){ .phys_addr = 0x9000000000 });
	add(trial, 2, (struct synth_sample){ .phys_addr = SYNTH_RAM });
	buffer_add_string(&trial->synth.machine.iomem, "9000000000-9fffffffff : Soft Reserved\n");
	machine_encode(&trial->synth.machine, &json);
	synth_payload(&trial->synth, PAYLOAD_MACHINE, trial->synth.last_time + 1, &json);
	buffer_free(&json);
	synth_round(&trial->synth);
	synth_sample(&trial->synth,
		     (struct synth_sample){ .time = 1500, .phys_addr = 0x9000000000 });
	add(trial, 7, (struct synth_sample){ .phys_addr = 0x9000000000 });
	add(trial, 2, (struct synth_sample){ .phys_addr = SYNTH_RAM });
	table = analyse(trial);
	assert_int_equal(table->counts->unlisted, 6);
	assert_int_equal(row_of(table, MEMORY_SOFT_RESERVED)->sums.samples, 7);
	assert_int_equal(table->regions.items[0].sums.samples, 4);
}

static void add_loss(struct trial *trial, uint32_t type, uint64_t count, uint64_t time)
{
	struct buffer *out = &trial->synth.records;
	size_t at = record_begin(out, type, 0);

	if (type == PERF_RECORD_LOST)
		buffer_add_u64(out, synth_event_id(0));
	buffer_add_u64(out, count);
	record_add_origin(out, 1, 1, time, 0, synth_event_id(0));
	record_end(out, at);
}

static void each_lost_record_counts_once(void **state)
{
	struct trial *trial = *state;

	synth_add_measurement(&trial->synth, SOURCE_PEBS, ACCESS_LOADS);
	synth_begin(&trial->synth, trial->path);
	add(trial, 1, (struct synth_sample){ .phys_addr = SYNTH_RAM });
	add_loss(trial, PERF_RECORD_LOST, 60, 2000);
	add_loss(trial, PERF_RECORD_LOST, 40, 3000);
	add_loss(trial, PERF_RECORD_LOST_SAMPLES, 7, 4000); /* by the PMU */
	add_loss(trial, PERF_RECORD_LOST_SAMPLES, 130, 0); /* the 100 again, and the last stretch */
	assert_false(analyse(trial)->counts->is_exact);
	assert_int_equal(losses_total(&trial->recording.losses), 137);
}

#define SERVED(op, level) (PERF_MEM_S(OP, op) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level))

static void ibs_keeps_only_the_access_asked_for(void **state)
{
	struct trial *trial = *state;
	const struct loads_table *tables;

	for (enum access access = ACCESS_LOADS; access <= ACCESS_STORES; access++)
		synth_add_measurement(&trial->synth, SOURCE_IBS, access);
	synth_begin(&trial->synth, trial->path);
	for (size_t event = 0; event < 3; event++) {
		add(trial, 50, (struct synth_sample){ event, .data_src = PERF_MEM_S(OP, NA) });
		add(trial, 7,
		    (struct synth_sample){ event, .phys_addr = SYNTH_RAM,
					   .data_src = SERVED(LOAD, L1) });
		add(trial, 3,
		    (struct synth_sample){ event, .phys_addr = SYNTH_CXL,
					   .data_src = SERVED(LOAD, LOC_RAM) });
		add(trial, 2,
		    (struct synth_sample){ event, .phys_addr = SYNTH_PMEM,
					   .data_src = SERVED(STORE, L1) });
	}
	tables = analyse(trial);
	assert_true(tables[0].counts->all.samples == 10 && tables[0].counts->other_ops == 52 &&
		    !tables[0].counts->untranslated);
	assert_true(tables[1].counts->all.samples == 3 &&
		    row_of(&tables[1], MEMORY_CXL)->figures.share == 1);
	assert_true(tables[2].counts->all.samples == 2 &&
		    row_of(&tables[2], MEMORY_PERSISTENT)->figures.share == 1);
}

/* The driver gives a store no level once it has missed the L2. */
static void ibs_stores_that_leave_the_core_are_waits(void **state)
{
	struct trial *trial = *state;
	const struct loads_table *table;

	synth_add_measurement(&trial->synth, SOURCE_IBS, ACCESS_WAITS);
	synth_begin(&trial->synth, trial->path);
	add(trial, 9,
	    (struct synth_sample){ .phys_addr = SYNTH_RAM, .data_src = SERVED(STORE, L2) });
	add(trial, 8,
	    (struct synth_sample){ .phys_addr = SYNTH_RAM, .data_src = SERVED(STORE, LFB) });
	add(trial, 3,
	    (struct synth_sample){ .phys_addr = SYNTH_CXL,
				   .data_src = PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, NA) |
					       PERF_MEM_S(LVLNUM, NA) });
	table = analyse(trial);
	assert_true(table->counts->all.samples == 3 &&
		    row_of(table, MEMORY_CXL)->figures.share == 1);
}

static void add_raw_op(struct trial *trial, size_t count, uint64_t data2, uint64_t data3,
		       uint64_t physical)
{
	const uint64_t registers[] = { 0, 0x401000, 0, data2, data3, 0x7f0000001000, physical };
	uint8_t raw[4 + sizeof(registers)] = { 0 };

	memcpy(raw + 4, registers, sizeof(registers));
	add(trial, count, (struct synth_sample){ .raw = raw, .raw_size = sizeof(raw) });
}

/* As perf records it before Linux 6.1. Bits of DATA3: 0 load, 1 store, 7 miss, 17 and 18 valid. */
static void ibs_is_read_from_raw_registers(void **state)
{
	struct trial *trial = *state;
	const struct loads_table *table;
	const struct latency_row *slow;

	string_copy(trial->synth.machine.cpu.vendor, 16, "AuthenticAMD");
	trial->synth.as_perf = true;
	synth_add_event(&trial->synth, "ibs_op//",
			(struct perf_event_attr){
				.type = 11, .sample_period = 16, .sample_type = PERF_SAMPLE_RAW });
	synth_begin(&trial->synth, trial->path);
	add_raw_op(trial, 9, 0, 0, 0);
	add_raw_op(trial, 8, 0, 0x60002, SYNTH_RAM);
	add_raw_op(trial, 6, 0, 0x60001, SYNTH_PMEM);
	add_raw_op(trial, 2, 3, UINT64_C(700) << 32 | 0x60081, SYNTH_PMEM);
	add_raw_op(trial, 1, 0, 0x20001, SYNTH_RAM);
	table = analyse(trial);
	assert_true(table->measurement->source == SOURCE_IBS && table->counts->other_ops == 17);
	assert_true(row_of(table, MEMORY_PERSISTENT)->sums.samples == 8 &&
		    table->counts->untranslated == 1);
	assert_true(isnan(table->counts->total)); /* its periods are cycles */
	slow = &trial->latencies.tables.items[0].types.items[MEMORY_PERSISTENT];
	assert_true(slow->from_cache / slow->with_source == 0.75);
	assert_true(fabs(latency_percentile(slow, 0.5) - 700) < 11);
}

/* Further bits of DATA3: 16 for a miss that joins an earlier one, and 20 for a miss of the L2. */
static void raw_ibs_stores_get_a_level(void **state)
{
	struct trial *trial = *state;
	const struct level_row *levels;

	synth_add_measurement(&trial->synth, SOURCE_IBS, ACCESS_STORES);
	trial->synth.events.items[0]->attr.sample_type |= PERF_SAMPLE_RAW;
	synth_begin(&trial->synth, trial->path);
	add_raw_op(trial, 4, 0, 0x060082, SYNTH_RAM);
	add_raw_op(trial, 3, 0, 0x170082, SYNTH_RAM);
	add_raw_op(trial, 2, 3, 0x160082, SYNTH_RAM);
	analyse(trial);
	levels = trial->latencies.tables.items[0].levels;
	assert_true(levels[SERVED_BY_L2].samples == 4 &&
		    levels[SERVED_BY_FILL_BUFFER].samples == 3 &&
		    levels[SERVED_BEYOND_L2].samples == 2);
}

/* As perf mem record saves it without --phys-data. */
static void levels_and_latencies_need_no_physical_address(void **state)
{
	struct trial *trial = *state;
	const struct level_row *levels;

	trial->synth.as_perf = true;
	synth_add_event(&trial->synth, "cpu/mem-loads,ldlat=30/P",
			(struct perf_event_attr){
				PERF_TYPE_RAW, .config = 0x1cd, .sample_period = 9, .precise_ip = 2,
				.sample_type = PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT });
	synth_begin(&trial->synth, trial->path);
	add(trial, 2, (struct synth_sample){ .weight = 40, .data_src = SERVED(LOAD, L3) });
	add(trial, 1, (struct synth_sample){ .weight = 500, .data_src = SERVED(LOAD, REM_RAM1) });
	assert_int_equal(analyse(trial)->counts->untranslated, 3);
	levels = trial->latencies.tables.items[0].levels;
	assert_true(levels[SERVED_BY_L3].cycles == 80 &&
		    levels[SERVED_BY_REMOTE_RAM].cycles == 500);
	assert_int_equal(
		recording_require_addresses(trial->latencies.recording, &(struct error){ 0 }),
		-ENODATA);
}

/* Intel reports CXL memory as PMEM. */
static void latency_goes_by_the_address(void **state)
{
	struct trial *trial = *state;
	const struct latency_row *rows;

	synth_add_measurement(&trial->synth, SOURCE_PEBS, ACCESS_SLOW_LOADS);
	synth_begin(&trial->synth, trial->path);
	for (uint64_t cycles = 1; cycles <= 100; cycles++)
		add(trial, 1,
		    (struct synth_sample){
			    .phys_addr = SYNTH_CXL,
			    .weight = cycles,
			    .data_src = cycles <= 20 ? SERVED(LOAD, L3)
						     : PERF_MEM_S(OP, LOAD) |
							       PERF_MEM_S(LVLNUM, PMEM) });
	analyse(trial);
	rows = trial->latencies.tables.items[0].types.items;
	assert_true(!rows[MEMORY_PERSISTENT].samples && rows[MEMORY_CXL].from_cache == 20);
	assert_true(latency_percentile(&rows[MEMORY_CXL], 0.5) == 50);
	assert_true(latency_percentile(&rows[MEMORY_CXL], 0.99) == 99);
}

static void perfs_hybrid_events_are_merged_and_others_kept_apart(void **state)
{
	struct perf_event_attr attr = { .type = 4,
					.config = 0x81d0,
					.precise_ip = 2,
					.sample_period = 100,
					.sample_type = PERF_SAMPLE_PHYS_ADDR };
	struct trial *trial = *state;
	struct machine *machine = &trial->synth.machine;
	const struct loads_table *tables;

	trial->synth.as_perf = true;
	machine->cpu.model = 0x97;
	machine->pmus.items[0] = (struct machine_pmu){ "cpu_core", 4 };
	machine->pmus.items[1] = (struct machine_pmu){ "cpu_atom", 10 };
	synth_add_event(&trial->synth, "big", attr);
	attr.type = 10;
	attr.sample_period = 300;
	synth_add_event(&trial->synth, "small", attr);
	attr.config = 0x82d0;
	attr.precise_ip = 0;
	synth_add_event(&trial->synth, "stores", attr);
	synth_begin(&trial->synth, trial->path);
	add(trial, 1, (struct synth_sample){ 0, .phys_addr = SYNTH_RAM });
	add(trial, 1, (struct synth_sample){ 1, .phys_addr = SYNTH_PMEM });
	add(trial, 1, (struct synth_sample){ 2, .phys_addr = 0 });
	tables = analyse(trial);
	assert_int_equal(trial->loads.tables.count, 2);
	assert_true(row_of(&tables[0], MEMORY_PERSISTENT)->figures.share == 0.75);
	assert_int_equal(tables[1].measurement->access, ACCESS_STORES);
	assert_noted(trial, "stores is not precise");
}

static void perfs_batched_and_addressless_pebs_get_warnings(void **state)
{
	struct event event = { .attr = { .type = 4,
					 .config = 0x81d0,
					 .precise_ip = 2,
					 .sample_period = 9,
					 .sample_type =
						 PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_TIME } };
	struct trial *trial = *state;
	struct machine *machine = &trial->synth.machine;
	struct measurement measurement = measurement_of(&event, machine);

	measurement_caveats(&measurement, &event, machine, &trial->model.notes);
	assert_noted(trial, "in batches");
	machine->cpu.model = 0x2d;
	measurement_caveats(&measurement, &event, machine, &trial->model.notes);
	assert_noted(trial, "no valid data address");
	string_copy(machine->cpu.vendor, 16, "HygonGenuine");
	assert_int_equal(measurement_of(&event, machine).access, ACCESS_OTHER);
	machine_free(machine);
}

#define TRIAL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TRIAL(shares_are_weighted_by_period),
		TRIAL(the_two_kinds_of_unknown_are_counted_apart),
		TRIAL(phases_widen_the_interval),
		TRIAL(later_samples_are_binned_by_the_later_map),
		TRIAL(each_lost_record_counts_once),
		TRIAL(ibs_keeps_only_the_access_asked_for),
		TRIAL(ibs_stores_that_leave_the_core_are_waits),
		TRIAL(ibs_is_read_from_raw_registers),
		TRIAL(raw_ibs_stores_get_a_level),
		TRIAL(levels_and_latencies_need_no_physical_address),
		TRIAL(latency_goes_by_the_address),
		TRIAL(perfs_hybrid_events_are_merged_and_others_kept_apart),
		TRIAL(perfs_batched_and_addressless_pebs_get_warnings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
