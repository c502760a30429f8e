#include "recording/format/features.h"

struct buffer *features_begin(struct features *features, enum feature feature)
{
	features->present |= UINT32_C(1) << feature;
	buffer_truncate(&features->data[feature], 0);
	return &features->data[feature];
}

struct cursor features_cursor(const struct features *features, enum feature feature)
{
	return cursor_over(buffer_string(&features->data[feature]), features->data[feature].size);
}

void features_free(struct features *features)
{
	for (size_t feature = 0; feature < FEATURES_KNOWN; feature++)
		buffer_free(&features->data[feature]);
	features->present = 0;
}

static const char *take_string(struct cursor *cursor)
{
	uint32_t size = cursor_u32(cursor);
	const char *string = cursor_take(cursor, size);

	if (string && memchr(string, '\0', size))
		return string;
	cursor->failed = true;
	return "";
}

static void copy_string(const struct features *features, enum feature feature, char *to,
			size_t size)
{
	struct cursor cursor = features_cursor(features, feature);

	string_copy(to, size, take_string(&cursor));
}

/* On x86: "GenuineIntel,6,85,4", in decimal. */
static void read_cpu_model(const struct features *features, struct cpu_model *cpu)
{
	char text[64], *rest = text, *vendor;

	copy_string(features, FEATURE_CPUDESC, cpu->name, sizeof(cpu->name));
	copy_string(features, FEATURE_CPUID, text, sizeof(text));
	vendor = strsep(&rest, ",");
	if (!rest)
		return;
	string_copy(cpu->vendor, sizeof(cpu->vendor), vendor);
	cpu->family = (int)strtol(rest, &rest, 10);
	cpu->model = *rest == ',' ? (int)strtol(rest + 1, NULL, 10) : 0;
}

static int read_pmus(const struct features *features, struct machine *machine)
{
	struct cursor cursor = features_cursor(features, FEATURE_PMU_MAPPINGS);

	for (uint32_t left = cursor_u32(&cursor); left; left--) {
		struct machine_pmu pmu = { .type = cursor_u32(&cursor) };

		string_copy(pmu.name, sizeof(pmu.name), take_string(&cursor));
		if (cursor.failed || machine->pmus.count == MACHINE_DEVICES_MAX)
			break;
		if (vec_append(&machine->pmus, pmu))
			return -ENOMEM;
	}
	return 0;
}

static int add_node(struct machine *machine, struct machine_node node, const char *cpu_list)
{
	struct idlist cpus = { 0 };
	int ret = idlist_parse(&cpus, cpu_list) == -ENOMEM ? -ENOMEM : 0;

	node.home = cpus.count ? node.id : -1;
	for (size_t i = 0; !ret && i < cpus.count && cpus.items[i] < MACHINE_CPUS_MAX; i++) {
		struct machine_cpu *cpu = machine_add_cpu(machine, (uint32_t)cpus.items[i]);

		ret = cpu ? idlist_add(&machine->online_cpus, cpus.items[i]) : -ENOMEM;
		if (cpu)
			cpu->node = node.id;
	}
	vec_free(&cpus);
	return ret ? ret : vec_append(&machine->nodes, node);
}

static int read_nodes(const struct features *features, struct machine *machine)
{
	struct cursor cursor = features_cursor(features, FEATURE_NUMA_TOPOLOGY);
	uint32_t count = cursor_u32(&cursor);
	int ret = 0;

	for (uint32_t i = 0; !ret && i < count && i < MACHINE_NODES_MAX; i++) {
		struct machine_node node = { .id = (int)cursor_u32(&cursor), .tier = -1 };
		const char *cpus;

		node.total_bytes = cursor_u64(&cursor) * KIB;
		cursor_u64(&cursor); /* free */
		cpus = take_string(&cursor);
		if (cursor.failed || node.id < 0)
			break;
		ret = add_node(machine, node, cpus);
	}
	return ret;
}

static void skip_siblings(struct cursor *cursor)
{
	for (uint32_t left = cursor_u32(cursor); left && !cursor->failed; left--)
		take_string(cursor);
}

/*
 * Two lists of siblings; since Linux 4.4, a core and a socket for each CPU; and since 5.3, where
 * there are dies, a third list and a die for each CPU.
 */
static int read_topology(const struct features *features, struct machine *machine)
{
	struct cursor counts = features_cursor(features, FEATURE_NRCPUS);
	struct cursor cursor = features_cursor(features, FEATURE_CPU_TOPOLOGY);
	uint32_t cpus = cursor_u32(&counts), known = 0;

	skip_siblings(&cursor);
	skip_siblings(&cursor);
	for (; known < cpus && known < MACHINE_CPUS_MAX && cursor.left >= 8; known++) {
		struct machine_cpu *cpu = machine_add_cpu(machine, known);

		if (!cpu)
			return -ENOMEM;
		cpu->core = (int)cursor_u32(&cursor);
		cpu->socket = (int)cursor_u32(&cursor);
	}
	skip_siblings(&cursor);
	for (uint32_t id = 0; id < known; id++) {
		int die = (int)cursor_u32(&cursor);

		machine->cpus.items[id].die = MAX_OF(die, 0);
	}
	return 0;
}

static int read_node_blocks(struct cursor *cursor, struct machine *machine, uint64_t block_size)
{
	uint64_t node = cursor_u64(cursor), bits;
	const uint8_t *bitmap;

	cursor_u64(cursor); /* the same count again */
	bits = cursor_u64(cursor);
	bitmap = cursor_take_array(cursor, bits / 64 + (bits % 64 != 0), sizeof(uint64_t));
	if (!bitmap || node >= MACHINE_NODES_MAX || bits > UINT64_MAX / block_size)
		return 0;
	for (uint64_t block = 0; block < bits && machine->node_ranges.count < IDLIST_MAX; block++)
		if (bitmap[block / 8] >> block % 8 & 1 &&
		    machine_add_block(machine, (int)node, block * block_size, block_size))
			return -ENOMEM;
	return 0;
}

static int read_blocks(const struct features *features, struct machine *machine)
{
	struct cursor cursor = features_cursor(features, FEATURE_MEM_TOPOLOGY);
	uint64_t version = cursor_u64(&cursor), block_size = cursor_u64(&cursor);
	int ret = 0;

	if (version != 1 || !block_size)
		return 0;
	for (uint64_t left = cursor_u64(&cursor); left && !ret && !cursor.failed; left--)
		ret = read_node_blocks(&cursor, machine, block_size);
	return ret;
}

int features_read_machine(const struct features *features, struct machine *machine)
{
	struct cursor total = features_cursor(features, FEATURE_TOTAL_MEM);

	copy_string(features, FEATURE_HOSTNAME, machine->hostname, sizeof(machine->hostname));
	copy_string(features, FEATURE_OSRELEASE, machine->release, sizeof(machine->release));
	copy_string(features, FEATURE_ARCH, machine->arch, sizeof(machine->arch));
	read_cpu_model(features, &machine->cpu);
	machine->total_bytes = cursor_u64(&total) * KIB;
	/* Only the tracing data states the page size, but x86 has just the one. */
	if (string_equal(machine->arch, "x86_64") || string_equal(machine->arch, "i686"))
		machine->page_size = 4 * KIB;
	if (read_pmus(features, machine) || read_nodes(features, machine) ||
	    read_topology(features, machine) || read_blocks(features, machine))
		return -ENOMEM;
	return 0;
}

void features_read_event_names(const struct features *features, struct events *events)
{
	struct cursor cursor = features_cursor(features, FEATURE_EVENT_DESC);
	uint32_t count = cursor_u32(&cursor), attr_size = cursor_u32(&cursor);

	for (size_t i = 0; i < count && i < events->count; i++) {
		struct event *event = events->items[i];
		const char *name;
		const void *ids;
		uint32_t id_count;

		cursor_take(&cursor, attr_size);
		id_count = cursor_u32(&cursor);
		name = take_string(&cursor);
		ids = cursor_take_array(&cursor, id_count, sizeof(uint64_t));
		if (cursor.failed)
			return;
		if (id_count && events_by_id(events, load_u64(ids)))
			event = events_by_id(events, load_u64(ids));
		if (*name)
			string_copy(event->name, sizeof(event->name), name);
	}
}

void features_read_command(const struct features *features, char *text, size_t size)
{
	struct cursor cursor = features_cursor(features, FEATURE_CMDLINE);
	size_t length = 0;

	text[0] = '\0';
	for (uint32_t left = cursor_u32(&cursor); left && !cursor.failed && length + 2 < size;
	     left--) {
		if (length)
			text[length++] = ' ';
		string_copy(text + length, size - length, take_string(&cursor));
		length = strlen(text);
	}
}
