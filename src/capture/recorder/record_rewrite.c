#include "capture/recorder/record_rewrite.h"

#define WORD sizeof(uint64_t)
#define TRAILER_SIZE (4 * WORD) /* pid and tid, time, CPU, id */

struct alias {
	uint64_t id;
	uint64_t listed_id; /* the one that the file's header has */
};

void record_rewriter_init(struct record_rewriter *rewriter, int64_t clock_offset)
{
	rewriter->clock_offset = clock_offset;
	rewriter->aliases = rewriter->older_aliases = HASH_INIT(struct alias, sizeof(uint64_t));
	pthread_mutex_init(&rewriter->lock, NULL);
}

void record_rewriter_free(struct record_rewriter *rewriter)
{
	hash_free(&rewriter->aliases);
	hash_free(&rewriter->older_aliases);
	pthread_mutex_destroy(&rewriter->lock);
}

/* An old id can be forgotten after one whole pass over the rings: no record with it is left. */
void record_rewriter_age_aliases(struct record_rewriter *rewriter)
{
	pthread_mutex_lock(&rewriter->lock);
	if (atomic_exchange(&rewriter->passes, 0) >= 2) {
		hash_free(&rewriter->older_aliases);
		rewriter->older_aliases = rewriter->aliases;
		rewriter->aliases = HASH_INIT(struct alias, sizeof(uint64_t));
	}
	pthread_mutex_unlock(&rewriter->lock);
}

int record_rewriter_add_alias(struct record_rewriter *rewriter, uint64_t id, uint64_t listed_id)
{
	struct alias *alias;

	pthread_mutex_lock(&rewriter->lock);
	alias = hash_insert(&rewriter->aliases, &id);
	if (alias)
		alias->listed_id = listed_id;
	pthread_mutex_unlock(&rewriter->lock);
	return alias ? 0 : -ENOMEM;
}

static void rewrite_id(const struct record_rewriter *rewriter, uint8_t *field)
{
	uint64_t id = load_u64(field);
	const struct alias *alias = hash_find(&rewriter->aliases, &id);

	if (!alias)
		alias = hash_find(&rewriter->older_aliases, &id);
	if (alias)
		memcpy(field, &alias->listed_id, WORD);
}

static void rewrite_time(const struct record_rewriter *rewriter, uint8_t *field)
{
	uint64_t time = load_u64(field) + (uint64_t)rewriter->clock_offset;

	memcpy(field, &time, WORD);
}

static void rewrite_sample(const struct record_rewriter *rewriter, const struct events *events,
			   struct record *record)
{
	const struct event *event;

	rewrite_id(rewriter, record->body);
	event = events_of_sample(events, record);
	if (event && record->size >= sizeof(*record) + event->layout.head_size)
		rewrite_time(rewriter, record->body + event->layout.time);
}

static void rewrite_side_band(const struct record_rewriter *rewriter, struct record *record)
{
	uint8_t *end = (uint8_t *)record + record->size;

	rewrite_time(rewriter, end - TRAILER_SIZE + WORD);
	rewrite_id(rewriter, end - WORD);
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		rewrite_time(rewriter, record->body + 2 * WORD);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		rewrite_time(rewriter, record->body);
		rewrite_id(rewriter, record->body + WORD);
		break;
	case PERF_RECORD_LOST:
		rewrite_id(rewriter, record->body);
		break;
	default:
		break;
	}
}

void record_rewriter_apply(struct record_rewriter *rewriter, const struct events *events,
			   struct buffer *out, size_t from)
{
	const size_t least = sizeof(struct record) + TRAILER_SIZE;
	bool is_needed;

	pthread_mutex_lock(&rewriter->lock);
	is_needed =
		rewriter->clock_offset || rewriter->aliases.count || rewriter->older_aliases.count;
	for (size_t at = from; is_needed && !out->failed && out->size - at >= least;) {
		struct record *record = (struct record *)(out->data + at);

		if (record->size < least || record->size > out->size - at)
			break;
		if (record->type == PERF_RECORD_SAMPLE)
			rewrite_sample(rewriter, events, record);
		else
			rewrite_side_band(rewriter, record);
		at += record->size;
	}
	pthread_mutex_unlock(&rewriter->lock);
}
