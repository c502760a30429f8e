/* A trial's figures and verdict, on blocks whose true slowdown is known. */
#include "support/unit.h"

#include "base/hash.h"
#include "features/trial/trial.h"
#include "support/fake_root.h"

/* Each piece of work takes 100 us of CPU time, and then waits for its refaults. */
struct load {
	double wait_part; /* of that CPU time */
	double offered;	  /* pieces a second; 0 for as many as it can do */
	double noise;
};

static double draw(uint64_t *seed)
{
	double sum = -6;

	for (int i = 0; i < 12; i++)
		sum += (double)(hash_mix(++*seed) >> 11) / 0x1p53;
	return sum;
}

static void fill(struct phase *phase, struct load load, uint64_t *seed)
{
	double drift = draw(seed);

	for (phase->count = 0; phase->count < BLOCKS_MAX; phase->count++) {
		double cpu, work;

		drift = 0.5 * drift + 0.866 * draw(seed); /* neighbours are alike */
		cpu = 1e-4 * exp(load.noise * drift);
		work = load.offered > 0 ? load.offered : 1 / (cpu * (1 + load.wait_part));
		phase->blocks[phase->count] = (struct block){
			1, work, work * cpu, work * load.wait_part, NAN, work * cpu * load.wait_part
		};
	}
	phase->is_settled = true;
}

static struct trial *trial_of(struct load before, struct load step, struct load after,
			      uint64_t seed)
{
	static struct trial trial;

	trial = (struct trial){ .progress = "",
				.step_count = 1,
				.stop_above = 0.1,
				.limit = 0.05,
				.window = BLOCKS_MAX };
	seed <<= 32;
	fill(&trial.before, before, &seed);
	fill(&trial.steps[0], step, &seed);
	fill(&trial.after, after, &seed);
	return &trial;
}

static void assert_doubt(const struct trial *trial, const char *words)
{
	struct verdict verdict = verdict_of(trial);

	assert_false(verdict.fails);
	assert_non_null(verdict.doubt);
	assert_contains(verdict.doubt, words);
}

static void intervals_cover_the_truth_and_stay_useful(void **state)
{
	const struct load free = { .noise = 0.05 };
	int covered = 0;
	double width = 0;

	for (uint64_t seed = 0; seed < 400; seed++) {
		const struct trial *trial =
			trial_of(free, (struct load){ 0.2, .noise = 0.05 }, free, seed);
		struct slowdown measured = step_slowdown(trial, trial->steps, CLOCK_ELAPSED);

		covered += measured.low <= 0.2 && 0.2 <= measured.high;
		width += (measured.high - measured.low) / 400;
	}
	assert_in_range(covered, 380, 400);
	assert_true(width < 0.25);
}

static void a_step_that_ran_faster_widens_every_interval(void **state)
{
	const struct load free = { .noise = 0.005 };
	struct trial *trial = trial_of(free, (struct load){ -0.2, .noise = 0.005 }, free, 1);
	uint64_t seed = 2;

	/* The machine was a quarter faster in both steps, and that hid a slowdown of 25%. */
	trial->step_count = 2;
	fill(&trial->steps[1], free, &seed);
	assert_true(step_slowdown(trial, &trial->steps[0], CLOCK_ELAPSED).high >= 0);
	assert_true(step_slowdown(trial, &trial->steps[1], CLOCK_ELAPSED).high >= 0.25);
	assert_doubt(trial, "both sides");
}

static void the_verdict_follows_the_limit(void **state)
{
	const struct load free = { .noise = 0.005 };
	struct trial *trial = trial_of(free, (struct load){ 0.02, .noise = 0.005 }, free, 1);
	struct verdict verdict = verdict_of(trial);

	assert_true(!verdict.fails && !verdict.doubt);
	/* Pages that are read ahead make the waiting look longer than it is. */
	for (size_t i = 0; i < BLOCKS_MAX; i++)
		trial->steps[0].blocks[i].wait *= 10;
	assert_null(verdict_of(trial).doubt);
	assert_true(
		verdict_of(trial_of(free, (struct load){ 0.08, .noise = 0.005 }, free, 1)).fails);
	assert_doubt(trial_of(free, (struct load){ 0.05, .noise = 0.005 }, free, 1), "both sides");
}

static void a_step_above_the_failure_is_offered(void **state)
{
	const struct load free = { 0 };
	struct trial *trial = trial_of(free, (struct load){ 0.02 }, free, 1);

	trial->step_count = 3;
	trial->stopped = STOP_SLOWDOWN;
	assert_null(verdict_of(trial).safe_step);
	fill(&trial->steps[1], (struct load){ 0.5 }, &(uint64_t){ 0 });
	assert_true(verdict_of(trial).fails);
	assert_ptr_equal(verdict_of(trial).safe_step, trial->steps);
}

static void a_change_of_load_is_no_slowdown(void **state)
{
	const struct load day = { .offered = 5000 }, night = { .offered = 3000 };

	assert_doubt(trial_of(day, night, night, 1), "both sides");
	assert_doubt(trial_of(day, night, day, 1), "load may have changed");
}

static void what_could_hide_a_slowdown_rules_out_that_it_holds(void **state)
{
	const struct load idle = { .offered = 1000 }, free = { 0 };
	struct trial *trial;

	assert_doubt(trial_of(idle, (struct load){ 2, 1000 }, idle, 1), "time to spare");
	trial = trial_of(free, free, free, 1);
	assert_null(verdict_of(trial).doubt);
	trial->steps[0].is_settled = false;
	assert_doubt(trial, "level");
	trial->stray_bytes = GIB;
	assert_doubt(trial, "reach");
	trial->stopped = STOP_SIGNAL;
	assert_doubt(trial, "early");
	trial->progress = NULL;
	assert_doubt(trial, "--progress");
}

static void it_backs_out_at_once_but_not_for_noise(void **state)
{
	const struct load free = { .noise = 0.05 };
	int alarms = 0;

	for (uint64_t seed = 0; seed < 100; seed++) {
		const struct trial *trial =
			trial_of(free, (struct load){ 1, .noise = 0.05 }, free, seed);
		bool has_alarm = false;

		assert_int_equal(blocks_past_stop(trial, trial->steps[0].blocks, 2), 2);
		assert_int_equal(blocks_past_stop(trial, &(struct block){ 1, 100 }, 1), 1);
		for (size_t count = 1; count <= BLOCKS_MAX; count++)
			has_alarm |= blocks_past_stop(trial, trial->after.blocks, count) > 0;
		alarms += has_alarm;
	}
	assert_in_range(alarms, 0, 5);
}

static void a_hiccup_is_no_verdict(void **state)
{
	const struct load free = { .noise = 0.01 };
	struct trial *trial = trial_of(free, free, free, 1);
	struct phase *step = trial->steps;

	step->blocks[8].work /= 2;
	for (size_t count = 1; count <= BLOCKS_MAX; count++)
		assert_int_equal(blocks_past_stop(trial, step->blocks, count), 0);
	/* A longer one ends the trial, but no refault explains it. */
	step->blocks[0].work /= 2;
	step->blocks[1].work /= 2;
	step->count = blocks_past_stop(trial, step->blocks, 2);
	assert_int_equal(step->count, 2);
	assert_false(verdict_of(trial).fails);
	step->blocks[0].wait = step->blocks[1].wait = 0.5;
	assert_true(verdict_of(trial).fails);
}

static void a_phase_is_level_once_its_refaults_are(void **state)
{
	const struct load free = { 0 }, squeezed = { 0.5 };
	struct trial *trial = trial_of(free, squeezed, squeezed, 1);

	assert_true(phase_is_level(&trial->steps[0]));
	assert_false(phase_has_recovered(trial, trial->steps));
	for (size_t i = 0; i < BLOCKS_MAX; i++) {
		trial->after.blocks[i].refaults *= pow(0.97, (double)i);
		trial->after.blocks[i].wait *= pow(0.97, (double)i);
	}
	assert_false(phase_is_level(&trial->after));
	trial = trial_of(free, squeezed, (struct load){ 0.01 }, 1);
	assert_true(phase_has_recovered(trial, trial->steps));
}

/* These files take any limit and reclaim nothing, as version 2 does when a signal is pending. */
static void a_step_begins_only_when_the_cgroup_is_down_to_its_limit(void **state)
{
	const struct phase step = { .limit_bytes = 16 * MIB };
	struct changes changes = { { 64 * MIB, 64 * MIB } };
	struct fake_root fake;
	struct cli cli = { 0 };
	struct trial *trial = calloc(1, sizeof(*trial));
	int ret, writes = 0;

	assert_non_null(trial);
	*trial = (struct trial){ &cli, &fake.root, .folder = "/sys/fs/cgroup/db",
				 .pinned = "/sys/fs/cgroup/db", .changes = &changes };
	fake_root_create(&fake);
	fake_root_write(&fake, "/sys/fs/cgroup/db/memory.stat", "anon 0\n");
	fake_root_write(&fake, "/sys/fs/cgroup/db/memory.high", "%d\n", 64 << 20);
	fake_root_write(&fake, "/sys/fs/cgroup/db/memory.current", "%d\n", 48 << 20);
	assert_int_equal(limit_squeeze(trial, &step), 1);
	assert_true(limit_is_ours(trial));
	fake_root_write(&fake, "/sys/fs/cgroup/db/memory.current", "%d\n", (16 << 20) + 4096);
	assert_int_equal(limit_squeeze(trial, &step), 0);

	fake_root_write(&fake, "/sys/fs/cgroup/db/memory.current", "%d\n", 48 << 20);
	while ((ret = limit_squeeze(trial, &step)) == 1)
		assert_true(++writes < 100);
	assert_true(ret < 0);
	assert_contains(cli.err.message, "cannot bring /sys/fs/cgroup/db down to 16.0 MiB");
	fake_root_remove(&fake);
	free(trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_cover_the_truth_and_stay_useful),
		cmocka_unit_test(a_step_that_ran_faster_widens_every_interval),
		cmocka_unit_test(the_verdict_follows_the_limit),
		cmocka_unit_test(a_step_above_the_failure_is_offered),
		cmocka_unit_test(a_change_of_load_is_no_slowdown),
		cmocka_unit_test(what_could_hide_a_slowdown_rules_out_that_it_holds),
		cmocka_unit_test(it_backs_out_at_once_but_not_for_noise),
		cmocka_unit_test(a_hiccup_is_no_verdict),
		cmocka_unit_test(a_phase_is_level_once_its_refaults_are),
		cmocka_unit_test(a_step_begins_only_when_the_cgroup_is_down_to_its_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
