/* The order in which a replay hands records on, against a plain sort of them. */
#include "support/unit.h"

#include <unistd.h>

#include "model/replay.h"
#include "support/synth.h"
#include "support/synth_tasks.h"

#define PASSES 200
#define CPUS 4
#define RING_RECORDS 100
#define RECORDS (PASSES * CPUS * RING_RECORDS)

/* Its place in the file is its thread id. */
struct written {
	uint64_t time;
	uint32_t tid;
	bool is_sample;
};

struct trial {
	struct written written[RECORDS];
	size_t rank[RECORDS], renames_before[RECORDS]; /* by thread id */
	size_t seen, renames_seen, out_of_rank;
};

static int compare_written(const void *left, const void *right)
{
	const struct written *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->tid, b->tid);
}

/* Times are often equal, and each pass over the rings overlaps the one before. */
static void write_rings(struct trial *trial, const char *path)
{
	uint64_t seed = 7, time = 0;
	struct synth synth;

	synth_init(&synth);
	synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_LOADS);
	synth_begin(&synth, path);
	for (uint32_t tid = 0; tid < RECORDS; tid++) {
		uint64_t pass = tid / RING_RECORDS / CPUS;
		bool is_sample = synth_random(&seed) % 150;

		time = tid % RING_RECORDS ? time + synth_random(&seed) % 3
					  : 1 + pass * RING_RECORDS;
		trial->written[tid] = (struct written){ time, tid, is_sample };
		if (is_sample)
			synth_sample(&synth,
				     (struct synth_sample){ .pid = 1, .tid = tid, .time = time });
		else
			synth_name(&synth.records, time, 1, tid, "renamed");
		if ((tid + 1) % (RING_RECORDS * CPUS) == 0)
			synth_round(&synth);
	}
	synth_finish(&synth);
}

static void rank(struct trial *trial)
{
	qsort(trial->written, RECORDS, sizeof(*trial->written), compare_written);
	for (size_t i = 0, renames = 0; i < RECORDS; i++) {
		trial->rank[trial->written[i].tid] = i;
		trial->renames_before[trial->written[i].tid] = renames;
		renames += !trial->written[i].is_sample;
	}
}

static int see(struct trial *trial, uint32_t tid)
{
	assert_int_equal(trial->renames_seen, trial->renames_before[tid]);
	trial->out_of_rank += trial->rank[tid] != trial->seen++;
	return 0;
}

static int see_run(void *state, const struct sample_run *run)
{
	for (size_t i = 0; i < run->count; i++) {
		struct sample sample = sample_run_at(run, i);

		see(state, sample_tid(&sample));
	}
	return 0;
}

static int see_record(void *state, const struct record *record, const struct origin *origin)
{
	struct trial *trial = state;

	if (record->type != PERF_RECORD_COMM)
		return 0;
	see(trial, origin->tid);
	trial->renames_seen++;
	return 0;
}

/* Returns how many records came out of their rank. None may cross a rename. */
static size_t replay_rings(bool samples_commute)
{
	struct trial *trial = calloc(1, sizeof(*trial));
	struct consumer consumer = { trial, true, see_run, see_record,
				     .samples_commute = samples_commute };
	struct recording recording;
	struct error err = { 0 };
	size_t out_of_rank;
	char path[64];

	synth_temporary_path(path);
	write_rings(trial, path);
	rank(trial);
	assert_int_equal(recording_open(&recording, path, &(struct recording_options){ 0 }, &err),
			 0);
	assert_int_equal(replay(&recording, &consumer, 1, (struct replay_options){ 0 }, &err), 0);
	assert_int_equal(trial->seen, RECORDS);
	out_of_rank = trial->out_of_rank;
	recording_close(&recording);
	unlink(path);
	free(trial);
	return out_of_rank;
}

static void time_order_is_a_stable_sort(void **state)
{
	assert_int_equal(replay_rings(false), 0);
}

static void samples_that_commute_pass_only_each_other(void **state)
{
	assert_true(replay_rings(true) > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_order_is_a_stable_sort),
		cmocka_unit_test(samples_that_commute_pass_only_each_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
