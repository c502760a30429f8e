/* The cgroups of an export: their labels, and which of them get series of their own. */
#include "features/export/metrics.h"

#include <inttypes.h>
#include <limits.h>

#include "base/text.h"

#define DIGEST_LENGTH 11 /* "..." and eight hex digits */

/* A label that is cut ends in a digest of the whole, which keeps long names apart. */
static void shorten(struct buffer *label, size_t limit)
{
	size_t kept = limit - DIGEST_LENGTH;
	uint64_t digest = 0;

	if (label->size <= limit)
		return;
	for (size_t i = 0; i < label->size; i++)
		digest = hash_mix(digest + (uint8_t)label->data[i]);
	while ((label->data[kept] & 0xc0) == 0x80) /* inside a character */
		kept--;
	buffer_truncate(label, kept);
	buffer_printf(label, "...%08" PRIx32, (uint32_t)digest);
}

const char *metrics_label(struct metrics *metrics, const char *text, size_t limit)
{
	struct buffer label = { 0 };
	const char *kept;

	text_escape(&label, text);
	shorten(&label, limit);
	kept = names_add(&metrics->names, buffer_string(&label));
	metrics->failed |= label.failed || !kept;
	buffer_free(&label);
	return kept ? kept : "";
}

/* The label of @path's ancestor at the depth that was asked for. */
static const char *ancestor_label(struct metrics *metrics, const char *path)
{
	char ancestor[PATH_MAX];
	size_t length = 0;

	for (uint64_t level = 0; level < metrics->options.depth && path[length]; level++)
		length += 1 + strcspn(path + length + 1, "/");
	string_copy(ancestor, MIN_OF(length + 1, sizeof(ancestor)), path);
	return metrics_label(metrics, ancestor, METRICS_LABEL_MAX);
}

struct metrics_group *metrics_cgroup(struct metrics *metrics, const char *path)
{
	static const char other[] = METRICS_OTHER; /* names are told apart by their address */
	const char *name = path && *path == '/' ? ancestor_label(metrics, path) : other;

	if (metrics->cgroups.count >= METRICS_CGROUPS_MAX &&
	    !hash_find(&metrics->cgroups_by_name, &name))
		name = other;
	return vec_find_or_add(&metrics->cgroups, &metrics->cgroups_by_name, &name,
			       (struct metrics_group){ name });
}

double metrics_sum(const double by_type[METRICS_TYPES])
{
	double sum = 0;

	for (size_t type = 0; type < METRICS_TYPES; type++)
		sum += by_type[type];
	return sum;
}

/* The largest first. Ties go by name, so that the same cgroups are chosen each time. */
static int compare_groups(const void *left, const void *right)
{
	const struct metrics_group *a = left, *b = right;

	return a->size != b->size ? COMPARE(b->size, a->size) : strcmp(a->name, b->name);
}

static void mark_top(struct metrics *metrics, bool by_bytes)
{
	vec_foreach(group, &metrics->cgroups)
		if (*group->name == '/')
			group->size = metrics_sum(by_bytes ? group->charged : group->weights);
	vec_sort(&metrics->cgroups, compare_groups);
	for (size_t rank = 0; rank < metrics->cgroups.count; rank++) {
		struct metrics_group *group = &metrics->cgroups.items[rank];

		group->is_top |= rank < metrics->options.top && group->size > 0;
		group->size = 0;
	}
}

static void merge(struct metrics_group *into, const struct metrics_group *from)
{
	for (size_t type = 0; type < METRICS_TYPES; type++) {
		into->samples[type] += from->samples[type];
		into->weights[type] += from->weights[type];
		into->charged[type] += from->charged[type];
	}
	into->has_charges |= from->has_charges;
}

int metrics_keep_top_cgroups(struct metrics *metrics)
{
	struct metrics_group rest = { METRICS_OTHER };
	size_t kept = 0;

	mark_top(metrics, false);
	mark_top(metrics, true);
	vec_foreach(group, &metrics->cgroups) {
		if (group->is_top) {
			metrics->cgroups.items[kept++] = *group;
		} else {
			merge(&rest, group);
			page_table_free(&group->pages);
		}
	}
	metrics->cgroups.count = kept;
	vec_sort(&metrics->cgroups, compare_groups); /* by name, since all sizes are 0 again */
	return vec_append(&metrics->cgroups, rest);
}
