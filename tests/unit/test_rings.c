/* Draining a ring, with plain memory in the kernel's place. */
#include "support/unit.h"

#include "capture/recorder/rings.h"

static void a_ring_stays_marked_full_until_a_record_could_tell_of_the_loss(void **state)
{
	static const uint8_t data[4096];
	struct perf_event_mmap_page control = { .data_head = sizeof(data) - 8 };
	struct ring ring = { .control = &control, .data = data, .size = sizeof(data) };
	struct buffer out = { 0 };

	ring_drain(&ring, &out);
	assert_true(ring.was_full);
	ring_drain(&ring, &out);
	assert_true(ring.was_full);
	control.data_head += 64;
	ring_drain(&ring, &out);
	assert_false(ring.was_full);
	assert_int_equal(out.size, control.data_head);
	assert_int_equal(control.data_tail, control.data_head);
	buffer_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ring_stays_marked_full_until_a_record_could_tell_of_the_loss),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
