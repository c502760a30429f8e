/* How alike processes are found to be, from the pairs of samples that known uses would give. */
#include "support/unit.h"

#include "features/plan/evidence/history.h"

#define PROCESSES 100
#define SMALL_PAGES 8192
#define HUGE_PAGES 16

/* Every process uses all of every huge page. The meetings on small pages are left to the caller. */
static struct overlap alike_on_huge_pages(double samples)
{
	double pairs = samples * (samples - 1) / 2;

	return (struct overlap){ samples,
				 pairs / PROCESSES,
				 { pairs / SMALL_PAGES, pairs / HUGE_PAGES },
				 { 0, pairs / PROCESSES / HUGE_PAGES } };
}

static void a_chance_meeting_in_one_process_proves_nothing(void **state)
{
	struct overlap overlap = alike_on_huge_pages(300);

	overlap.met_in_one_process[0] = 1;
	overlap.met[0]++;
	assert_true(overlap_likeness(&overlap) > 0.99);
}

static void small_pages_that_no_two_share_prove_them_apart(void **state)
{
	struct overlap overlap = alike_on_huge_pages(9000);

	overlap.met_in_one_process[0] = overlap.met[0];
	assert_true(overlap_likeness(&overlap) < 0.01 / PROCESSES);
}

static void a_process_that_is_held_up_at_one_address_proves_nothing(void **state)
{
	struct known_process processes[PROCESSES] = { 0 };
	struct history history = HISTORY_INIT;
	unsigned short seed[3] = { 1 };

	assert_non_null(vec_push(&history.services));
	for (size_t draw = 0; draw < 1000; draw++) {
		struct known_process *process = &processes[draw % PROCESSES];
		uint64_t offset = (uint64_t)nrand48(seed) % SMALL_PAGES * SMALL_PAGE_BYTES;

		process->pid = 1 + draw % PROCESSES;
		for (int ticks = draw == 500 ? 5 : 1; ticks; ticks--)
			assert_int_equal(history_add_shared_sample(&history, process, 1, offset),
					 0);
	}
	assert_true(overlap_likeness(&history.services.items[0].overlap) > 0.8);
	history_free(&history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chance_meeting_in_one_process_proves_nothing),
		cmocka_unit_test(a_process_that_is_held_up_at_one_address_proves_nothing),
		cmocka_unit_test(small_pages_that_no_two_share_prove_them_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
