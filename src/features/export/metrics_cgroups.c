/* The cgroups of an export: their labels, and which of them get series of their own. */
#include "features/export/metrics.h"

#include <inttypes.h>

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

const char *metrics_label_of(struct metrics *metrics, const char *text, size_t length, size_t limit)
{
	struct buffer raw = { 0 }, label = { 0 };
	const char *kept = NULL;

	buffer_add(&raw, text, length);
	text_escape(&label, buffer_string(&raw));
	shorten(&label, limit);
	if (!raw.failed && !label.failed)
		kept = names_add(&metrics->names, buffer_string(&label));
	buffer_free(&raw);
	buffer_free(&label);
	return kept;
}

const char *metrics_label(struct metrics *metrics, const char *text)
{
	return metrics_label_of(metrics, text, strlen(text), METRICS_LABEL_MAX);
}

static struct metrics_group *group_named(struct metrics *metrics, const char *name)
{
	struct metrics_named_group *entry =
		name ? hash_insert(&metrics->cgroups_by_name, &name) : NULL;
	struct metrics_group *group;

	if (!entry || entry->group)
		return entry ? entry->group : NULL;
	group = calloc(1, sizeof(*group));
	if (!group || vec_append(&metrics->cgroups, group)) {
		free(group);
		return NULL;
	}
	group->name = name;
	return entry->group = group;
}

static struct metrics_group *other_group(struct metrics *metrics)
{
	return group_named(metrics, names_add(&metrics->names, METRICS_OTHER));
}

struct metrics_group *metrics_cgroup(struct metrics *metrics, const char *path)
{
	size_t length = 0;
	const char *name;

	if (!path || *path != '/')
		return other_group(metrics);
	for (uint64_t level = 0; level < metrics->options.depth && path[length]; level++)
		length += 1 + strcspn(path + length + 1, "/");
	name = metrics_label_of(metrics, path, length, METRICS_LABEL_MAX);
	if (name && metrics->cgroups.count >= METRICS_CGROUPS_MAX &&
	    !hash_find(&metrics->cgroups_by_name, &name))
		return other_group(metrics);
	return group_named(metrics, name);
}

double metrics_weight(const struct metrics_group *group)
{
	double weight = 0;

	for (size_t type = 0; type < METRICS_TYPES; type++)
		weight += group->weights[type];
	return weight;
}

static double charged_bytes(const struct metrics_group *group)
{
	double bytes = 0;

	for (size_t type = 0; type < METRICS_TYPES; type++)
		bytes += (double)group->charged[type];
	return bytes;
}

/*
 * Marks the largest by @size. Ties are broken by name, so that the same cgroups are chosen each
 * time.
 */
static void mark_top(struct metrics *metrics, double (*size)(const struct metrics_group *))
{
	const struct metrics_group *previous = NULL;

	for (uint64_t rank = 0; rank < metrics->options.top; rank++) {
		struct metrics_group *best = NULL;

		vec_foreach(entry, &metrics->cgroups) {
			struct metrics_group *group = *entry;
			bool comes_later = !previous || size(group) < size(previous) ||
					   (size(group) == size(previous) &&
					    strcmp(group->name, previous->name) > 0);

			if (comes_later && *group->name == '/' &&
			    size(group) > (best ? size(best) : 0))
				best = group;
		}
		if (!best)
			return;
		best->is_top = true;
		previous = best;
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct metrics_group *const *)a)->name,
		      (*(struct metrics_group *const *)b)->name);
}

static void merge(struct metrics_group *into, const struct metrics_group *from)
{
	for (size_t type = 0; type < METRICS_TYPES; type++) {
		into->samples[type] += from->samples[type];
		into->weights[type] += from->weights[type];
		into->charged[type] = add_saturating(into->charged[type], from->charged[type]);
	}
	into->has_charges |= from->has_charges;
}

void metrics_group_free(struct metrics_group *group)
{
	page_table_free(&group->pages);
	free(group);
}

int metrics_keep_top_cgroups(struct metrics *metrics)
{
	struct metrics_group *other = other_group(metrics);
	size_t kept = 0;

	if (!other)
		return -ENOMEM;
	vec_sort(&metrics->cgroups, compare_names);
	mark_top(metrics, metrics_weight);
	mark_top(metrics, charged_bytes);
	vec_foreach(group, &metrics->cgroups) {
		if ((*group)->is_top || *group == other) {
			metrics->cgroups.items[kept++] = *group;
			continue;
		}
		merge(other, *group);
		metrics_group_free(*group);
	}
	metrics->cgroups.count = kept;
	hash_free(&metrics->cgroups_by_name);
	hash_free(&metrics->cgroups_by_id);
	return 0;
}
