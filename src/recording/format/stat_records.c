#include "recording/format/stat_records.h"

#include <math.h>

enum {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME,
};

enum {
	CONFIG_AGGREGATION,
	CONFIG_INTERVAL,
	CONFIG_SCALE,
	CONFIG_TERMS,
};

enum {
	ROUND_INTERVAL,
	ROUND_FINAL,
};

#define CPU_MAP_LIST 0
#define CPU_MAP_MASK 1
#define CPU_MAP_ANY UINT16_MAX

static void add_record(struct buffer *out, uint32_t type, const uint64_t *words, size_t count,
		       const void *rest, size_t size)
{
	size_t at = record_begin(out, type, 0);

	buffer_add(out, words, count * sizeof(*words));
	buffer_add(out, rest, size);
	record_end(out, at);
}

void stat_add_threads(struct buffer *out, const struct stat_thread *threads, size_t count)
{
	for (size_t done = 0, part; done < count; done += part) {
		part = MIN_OF(count - done, STAT_THREADS_PER_RECORD);
		add_record(out, RECORD_THREAD_MAP, &(uint64_t){ part }, 1, threads + done,
			   part * sizeof(*threads));
	}
}

void stat_add_cpus(struct buffer *out, const struct idlist *cpus)
{
	size_t at = record_begin(out, RECORD_CPU_MAP, 0), count = cpus ? cpus->count : 1;

	buffer_add_u16(out, CPU_MAP_LIST);
	buffer_add_u16(out, (uint16_t)count);
	for (size_t i = 0; i < count; i++)
		buffer_add_u16(out, (uint16_t)(cpus ? cpus->items[i] : CPU_MAP_ANY));
	record_end(out, at);
}

void stat_add_config(struct buffer *out, struct stat_config config)
{
	/* How many terms there are, and then the tag and the value of each. */
	const uint64_t words[] = { CONFIG_TERMS,
				   CONFIG_AGGREGATION,
				   config.aggregation,
				   CONFIG_INTERVAL,
				   config.interval_ms,
				   CONFIG_SCALE,
				   true };

	add_record(out, RECORD_STAT_CONFIG, words, ARRAY_SIZE(words), NULL, 0);
}

static void add_update(struct buffer *out, uint64_t what, uint64_t id, const void *data,
		       size_t size)
{
	add_record(out, RECORD_EVENT_UPDATE, (uint64_t[]){ what, id }, 2, data, size);
}

void stat_add_name(struct buffer *out, uint64_t id, const char *name)
{
	add_update(out, UPDATE_NAME, id, name, strlen(name) + 1);
}

void stat_add_unit(struct buffer *out, uint64_t id, const struct stat_unit *unit)
{
	add_update(out, UPDATE_UNIT, id, unit->name, strlen(unit->name) + 1);
	add_update(out, UPDATE_SCALE, id, &unit->scale, sizeof(unit->scale));
}

void stat_add_reading(struct buffer *out, const struct stat_reading *reading)
{
	add_record(out, RECORD_STAT, NULL, 0, reading, sizeof(*reading));
}

void stat_add_round(struct buffer *out, bool is_interval, uint64_t elapsed_ns)
{
	const uint64_t words[] = { is_interval ? ROUND_INTERVAL : ROUND_FINAL, elapsed_ns };

	add_record(out, RECORD_STAT_ROUND, words, ARRAY_SIZE(words), NULL, 0);
}

static uint16_t take_u16(struct cursor *cursor)
{
	uint16_t value = 0;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

int stat_take_cpus(const struct record *record, struct idlist *cpus, bool *is_any)
{
	struct cursor body = record_body(record);
	uint16_t type = take_u16(&body), count = take_u16(&body);
	size_t word_size = type == CPU_MAP_MASK ? take_u16(&body) : 0;
	const uint8_t *mask;

	for (size_t i = 0; type == CPU_MAP_LIST && i < count && !body.failed; i++) {
		uint16_t cpu = take_u16(&body);

		*is_any = count == 1 && cpu == CPU_MAP_ANY;
		if (cpu != CPU_MAP_ANY && idlist_add(cpus, cpu))
			return -ENOMEM;
	}
	if (word_size == sizeof(uint64_t))
		cursor_u32(&body); /* padding */
	mask = cursor_take(&body, count * word_size);
	for (size_t cpu = 0; mask && cpu < MIN_OF(count * word_size * 8, CPU_MAP_ANY); cpu++)
		if (mask[cpu / 8] >> cpu % 8 & 1 && idlist_add(cpus, (int)cpu))
			return -ENOMEM;
	return body.failed ? -EBADMSG : 0;
}

bool stat_take_config(const struct record *record, struct stat_config *config)
{
	struct cursor body = record_body(record);

	for (uint64_t left = cursor_u64(&body); left && !body.failed; left--) {
		uint64_t tag = cursor_u64(&body), value = cursor_u64(&body);

		if (tag == CONFIG_AGGREGATION && !body.failed)
			config->aggregation = value;
		else if (tag == CONFIG_INTERVAL)
			config->interval_ms = value;
	}
	return !body.failed;
}

bool stat_take_reading(const struct record *record, struct stat_reading *reading)
{
	struct cursor body = record_body(record);

	return cursor_copy(&body, reading, sizeof(*reading));
}

bool stat_take_round(const struct record *record, bool *is_interval, uint64_t *elapsed_ns)
{
	struct cursor body = record_body(record);

	*is_interval = cursor_u64(&body) == ROUND_INTERVAL;
	*elapsed_ns = cursor_u64(&body);
	return !body.failed;
}

bool stat_take_threads(const struct record *record, const void **threads, size_t *count)
{
	struct cursor body = record_body(record);

	*count = cursor_u64(&body);
	*threads = cursor_take_array(&body, *count, sizeof(struct stat_thread));
	return !body.failed;
}

uint64_t stat_update_id(const struct record *record)
{
	struct cursor body = record_body(record);

	cursor_u64(&body);
	return cursor_u64(&body);
}

void stat_update_unit(const struct record *record, struct stat_unit *unit)
{
	struct cursor body = record_body(record);
	uint64_t what = cursor_u64(&body);
	double scale;

	cursor_u64(&body);
	if (what == UPDATE_UNIT && !body.failed)
		string_copy(unit->name, sizeof(unit->name), cursor_string(&body));
	if (what == UPDATE_SCALE && cursor_copy(&body, &scale, sizeof(scale)) && isnormal(scale) &&
	    scale > 0)
		unit->scale = scale;
}
