/* The events that stat counts by default. The configs are written out from the vendors' lists. */
#include "support/unit.h"

#include "capture/counting/counter_session.h"
#include "support/rig.h"

static void begin(struct rig *rig, const char *vendor, int family, int model, size_t kinds)
{
	rig_begin(rig, vendor, family, model, "6.13.0");
	fake_root_add_core_pmu(&rig->fake, kinds > 1 ? "cpu_core" : "cpu", PERF_TYPE_RAW,
			       kinds > 1 ? "0-1" : NULL);
	if (kinds > 1)
		fake_root_add_core_pmu(&rig->fake, "cpu_atom", ATOM_TYPE, "2");
	if (kinds > 2)
		fake_root_add_core_pmu(&rig->fake, "cpu_lowpower", 12, "3");
	rig_boot(rig);
	assert_int_equal(default_events_add(&rig->events, &rig->host, &rig->err), 0);
}

static void assert_hardware_events(const struct event_list *list, const char *expected)
{
	struct buffer text = { 0 };

	vec_foreach(event, list)
		if (event->attr.type != PERF_TYPE_SOFTWARE)
			buffer_printf(&text, "%u:%llx ", event->attr.type, event->attr.config);
	assert_string_equal(buffer_string(&text), expected);
	buffer_free(&text);
}

/* Gives -e each name once, since the kinds of core share one. */
static void parse_names(struct rig *rig, struct event_list *named)
{
	const char *last = "";

	vec_foreach(event, &rig->events) {
		if (!string_equal(event->name, last) &&
		    event_list_parse(named, &rig->host, event->name, &rig->err))
			fail_msg("%s", rig->err.message);
		last = event->name;
	}
}

static void the_default_set_fits_the_counters_and_its_names_can_be_typed(void **state)
{
	static const struct {
		const char *vendor;
		int family, model;
		size_t kinds;
		const char *expected;
	} rows[] = {
		{ "GenuineIntel", 6, 0xad, 1, "4:1d3 4:2d3 4:80d1 4:10d3 " },
		{ "GenuineIntel", 6, 0x8f, 1, "4:1d3 4:2d3 4:80d1 4:10d3 " },
		{ "GenuineIntel", 6, 0xcf, 1, "4:81d0 4:20d1 4:1d3 4:2d3 " },
		{ "GenuineIntel", 6, 0xaf, 1, "4:81d0 4:82d0 3:10002 4:1d3 " },
		{ "GenuineIntel", 6, 0x97, 2,
		  "4:81d0 10:81d0 4:82d0 10:82d0 4:20d1 10:80d1 4:1d3 10:80d1 " },
		{ "GenuineIntel", 6, 0xc5, 3,
		  "4:81d0 10:81d0 12:81d0 4:82d0 10:82d0 12:82d0 3:400010002 3:a00010002 3:c00010002 " },
		{ "AuthenticAMD", 0x19, 0x11, 1, "4:129 4:229 3:10002 4:843 4:4043 4:8043 " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct event_list named = { 0 };
		struct rig rig;

		begin(&rig, rows[i].vendor, rows[i].family, rows[i].model, rows[i].kinds);
		assert_hardware_events(&rig.events, rows[i].expected);
		parse_names(&rig, &named);
		assert_hardware_events(&named, rows[i].expected);
		event_list_free(&named);
		rig_end(&rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_set_fits_the_counters_and_its_names_can_be_typed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
