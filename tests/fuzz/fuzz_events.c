/* The syntax of -e, on a hybrid CPU. Nothing is opened. */
#include "capture/events/event_list.h"
#include "support/fake_root.h"
#include "support/fuzz.h"

static struct fake_root fake;
static struct host host;

static void remove_root(void)
{
	fake_root_remove(&fake);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup(size ? (const char *)data : "", size);
	struct event_list events = { 0 };
	struct error err = { 0 };

	if (!host.root) {
		fake_root_create(&fake);
		fake_root_describe(&fake, "GenuineIntel", 6, 0x97, "6.12.0", "0-3");
		fake_root_add_core_pmu(&fake, "cpu_core", 4, "0-1");
		fake_root_add_core_pmu(&fake, "cpu_atom", 10, "2-3");
		fake_root_write(&fake, "/sys/kernel/tracing/events/kmem/kfree/id", "7\n");
		if (atexit(remove_root) || host_init(&host, &fake.root, &err))
			abort();
	}
	if (text && event_list_parse(&events, &host, text, &err) && !err.message[0])
		abort();
	event_list_free(&events);
	free(text);
	return 0;
}
