/* A host of virtual machines, played by a made-up /proc and by one record. */
#include "support/unit.h"

#include "capture/recorder/recorder_private.h"
#include "recording/format/data_source.h"
#include "support/fake_root.h"

#define HYPERVISOR 70

/* In hundredths of a second. CPU 1 has niced guests, and CPU 2 is not measured. */
static void write_guest_times(const struct fake_root *fake, int on_each_cpu, int of_hypervisor)
{
	fake_root_write(fake, "/proc/stat",
			"cpu  9 9 9 9 9 9 9 9 %d %d\ncpu0 9 9 9 9 9 9 9 9 %d 0\n"
			"cpu1 9 9 9 9 9 9 9 9 0 %d\ncpu2 9 9 9 9 9 9 9 9 %d 0\n",
			2 * on_each_cpu, on_each_cpu, on_each_cpu, on_each_cpu, on_each_cpu);
	fake_root_write(
		fake, "/proc/70/stat",
		"70 (qemu) S 1 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 "
		"27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 %d 0 45\n",
		of_hypervisor);
}

/* @expected is part of the note, or NULL for none. The target's CPUs run guests for 5 s each
 * meanwhile. */
static void assert_note(enum target_kind kind, enum source_kind source, int hypervisor_ticks,
			const char *expected)
{
	struct record_result result = { 0 };
	struct recorder_private core = { .result = &result, .phase = PHASE_ENDING };
	struct fake_root fake;
	struct recorder recorder = { .host.root = &fake.root,
				     .target = { .kind = kind, .root = &fake.root },
				     .core = &core };
	void *job = NULL;

	members_init(&recorder.members);
	fake_root_create(&fake);
	write_guest_times(&fake, 1000, 300);
	assert_int_equal(idlist_parse(&recorder.target.cpus, "0-1"), 0);
	assert_true(members_add(&recorder.members, HYPERVISOR, 0) >= 0);
	assert_int_equal(
		vec_append(&recorder.measurements, (struct measurement){ .source = source }), 0);
	assert_int_equal(job_prepare(&guest_time_job, &recorder, &job), 0);
	if (job) {
		assert_int_equal(guest_time_job.start(job, NULL), 0);
		write_guest_times(&fake, 1500, 300 + hypervisor_ticks);
		assert_int_equal(guest_time_job.run(job, NULL), 0);
		job_free(&guest_time_job, job);
	}
	assert_int_equal(result.notes.list.count, expected != NULL);
	if (expected)
		assert_contains(result.notes.list.items[0].text, expected);
	notes_free(&result.notes);
	buffer_free(&core.payloads.chunks);
	members_free(&recorder.members);
	vec_free(&recorder.measurements);
	vec_free(&recorder.target.cpus);
	fake_root_remove(&fake);
}

static void the_time_in_guests_is_stated_unless_ibs_sees_it(void **state)
{
	assert_note(TARGET_CPUS, SOURCE_PEBS, 0, "spent 10.0 s of CPU time");
	assert_note(TARGET_PROCESSES, SOURCE_TIMER, 250, "spent 2.5");
	assert_note(TARGET_PROCESSES, SOURCE_PEBS, 0, NULL);
	assert_note(TARGET_CPUS, SOURCE_IBS, 0, NULL);
}

static void a_guests_ibs_sample_keeps_only_its_physical_address(void **state)
{
	struct event event = { .attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR };
	uint64_t words[] = { 0, 0x7f0000001000, 0x123000 };
	struct record *record = (struct record *)words;
	struct sample sample;

	event_lay_out(&event);
	for (int in_guest = 0; in_guest < 2; in_guest++) {
		uint16_t mode = in_guest ? PERF_RECORD_MISC_GUEST_USER : PERF_RECORD_MISC_USER;

		memcpy(words, &(struct record){ PERF_RECORD_SAMPLE, mode, sizeof(words) },
		       sizeof(*record));
		assert_true(sample_decode(&sample, &event, record));
		assert_int_equal(data_source_of(&sample, true).physical_address, 0x123000);
		assert_int_equal(data_source_of(&sample, true).virtual_address,
				 in_guest ? 0 : words[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_time_in_guests_is_stated_unless_ibs_sees_it),
		cmocka_unit_test(a_guests_ibs_sample_keeps_only_its_physical_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
