#include "features/top/view_top.h"

#include <inttypes.h>
#include <time.h>

#include "base/units.h"

static void add_facts(struct doc_node *root, const struct top_frame *frame)
{
	const struct measurement *measurement = &frame->measurement;

	doc_csv_field(root, "time", NULL, value_count(frame->wall_time));
	doc_csv_field(root, "seconds", NULL, value_seconds(frame->window_ns));
	doc_csv_field(root, "source", NULL, value_text(source_name(measurement->source)));
	doc_csv_field(root, "access", NULL, value_text(access_name(measurement->access)));
	doc_csv_field(root, "weight", NULL, value_text(weight_name(measurement->weight)));
	doc_csv_field(root, "lost", NULL, value_count(frame->lost));
	doc_field(root, "samples", NULL, value_count(frame->all.samples));
	doc_field(root, "resident_age_seconds", NULL,
		  value_if(frame->all.is_scanned, value_seconds(frame->resident_age_ns)));
	doc_field(root, "promoted_bytes_per_second", NULL, value_size(frame->promoted_per_second));
	doc_field(root, "demoted_bytes_per_second", NULL, value_size(frame->demoted_per_second));
}

static void say_what_was_measured(struct doc_node *root, const struct top_frame *frame)
{
	time_t time = (time_t)frame->wall_time;
	char clock[16] = "";
	struct tm local;

	if (localtime_r(&time, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	doc_paragraph(root, "%s  %.40s: %s samples of %s in %s (%s)", clock,
		      frame->target ? frame->target : "whole machine",
		      format_count(frame->all.samples).text, access_noun(frame->measurement.access),
		      format_duration(frame->window_ns).text,
		      source_name(frame->measurement.source));
}

static struct short_text format_rate(double bytes_per_second)
{
	return isfinite(bytes_per_second) ? format_size(round_saturating(bytes_per_second))
					  : (struct short_text){ "unknown" };
}

static void say_kernel_moves(struct doc_node *root, const struct top_frame *frame)
{
	doc_paragraph(root, "Each second the kernel promoted %s and demoted %s.",
		      format_rate(frame->promoted_per_second).text,
		      format_rate(frame->demoted_per_second).text);
	if (frame->all.is_scanned && frame->resident_age_ns > 5 * frame->window_ns)
		doc_paragraph(root, "Resident bytes were counted %s ago.",
			      format_duration(frame->resident_age_ns).text);
}

static const char *share_title(const struct top_frame *frame)
{
	return frame->measurement.weight == WEIGHT_TIME ? "Of time" : "Share";
}

/* Both are NAN without samples. */
static double share_of_all(const struct top_frame *frame, const struct top_row *row)
{
	return row->weight / frame->all.weight;
}

static double type_share(const struct top_row *row, size_t type)
{
	return row->type_weights[type] / row->weight;
}

static size_t split_part(size_t type)
{
	return MIN_OF(type, VALUE_SPLIT_PARTS - 1);
}

static void add_types(struct doc_node *root, const struct top_frame *frame)
{
	const struct doc_column columns[] = {
		{ "type", "Memory type", DOC_SHRINKS },
		{ "tier", "Tier" },
		{ "installed_bytes", "Installed" },
		{ "used_bytes", "Used" },
		{ "resident_bytes", "Resident" },
		{ "share", share_title(frame) },
		{ NULL, "", DOC_SPARE },
	};
	struct doc_node *table = doc_table(root, "types", "", columns);

	for (size_t i = 0; i < frame->type_count; i++) {
		const struct top_type *type = &frame->types[i];
		struct value bar = { .kind = VALUE_SPLIT };

		bar.split[split_part(i)] = (float)fmax(type_share(&frame->all, i), 0);
		doc_row(table, value_text(type->name), value_text(memory_tier_name(type->tier)),
			value_if(type->installed_bytes, value_bytes(type->installed_bytes)),
			value_if(type->knows_use, value_bytes(type->used_bytes)),
			value_if(frame->all.is_scanned, value_bytes(frame->all.type_bytes[i])),
			value_share(type_share(&frame->all, i)), bar);
	}
}

void view_top_summary(struct doc_node *root, const struct top_frame *frame)
{
	add_facts(root, frame);
	say_what_was_measured(root, frame);
	say_kernel_moves(root, frame);
	add_types(root, frame);
}

/* Memory types have columns only where there are several. */
static bool has_column(const struct top_frame *frame, size_t type)
{
	size_t installed = 0;

	for (size_t i = 0; i < frame->type_count; i++)
		installed += frame->types[i].installed_bytes > 0;
	return installed > 1 && frame->types[type].installed_bytes;
}

/* The tier's name is shorter, and will do if the type is alone in its tier. */
static const char *short_name(const struct top_frame *frame, size_t type)
{
	const struct top_type *own = &frame->types[type];

	for (size_t i = 0; i < frame->type_count; i++)
		if (i != type && frame->types[i].tier == own->tier)
			return own->name;
	return own->tier == TIER_UNKNOWN ? own->name : memory_tier_name(own->tier);
}

static void add_row_columns(struct doc_node *table, const struct top_frame *frame,
			    enum top_list list)
{
	static const char *const titles[] = { "Process", "Cgroup", "Mapping" };

	doc_columns(table, { NULL, list == LIST_PROCESSES ? "PID" : NULL },
		    { NULL, titles[list], DOC_SHRINKS }, { NULL, "Resident" });
	for (size_t i = 0; i < frame->type_count; i++)
		if (has_column(frame, i))
			doc_columns(table, { NULL, short_name(frame, i), DOC_SPARE });
	doc_columns(table, { NULL, share_title(frame) });
	for (size_t i = 0; i < frame->type_count; i++)
		if (has_column(frame, i))
			doc_columns(table, { NULL, doc_format(table, "%%%s", short_name(frame, i)),
					     frame->types[i].tier == TIER_SLOW ? 0 : DOC_SPARE });
	doc_columns(table, { NULL, "Its accesses by type", DOC_SPARE });
}

static void add_row(struct doc_node *table, const struct top_frame *frame,
		    const struct top_row *row)
{
	struct value bar = { .kind = VALUE_SPLIT };

	doc_row(table, value_id(row->pid),
		value_text(row->start ? doc_format(table, "%s %#" PRIx64, row->name, row->start)
				      : row->name),
		value_if(row->is_scanned, value_bytes(row->bytes)));
	for (size_t i = 0; i < frame->type_count; i++)
		if (has_column(frame, i))
			doc_row(table, value_if(row->is_scanned, value_bytes(row->type_bytes[i])));
	doc_row(table, value_share(share_of_all(frame, row)));
	for (size_t i = 0; i < frame->type_count; i++) {
		if (has_column(frame, i))
			doc_row(table, value_share(type_share(row, i)));
		bar.split[split_part(i)] += (float)fmax(type_share(row, i), 0);
	}
	doc_row(table, bar);
}

void view_top_rows(struct doc_node *root, const struct top_frame *frame, enum top_list list,
		   const struct top_row *const *rows, size_t count)
{
	struct doc_node *table = doc_table_of(root, NULL, "", NULL, 0);

	add_row_columns(table, frame, list);
	for (size_t i = 0; i < count; i++)
		add_row(table, frame, rows[i]);
}

static const struct doc_column type_columns[] = {
	{ "type" }, { "tier" }, { "resident_bytes" }, { "share" }
};

static void add_type_cells(struct doc_node *table, const struct top_frame *frame,
			   const struct top_row *row, size_t type)
{
	doc_row(table, value_text(frame->types[type].name),
		value_text(memory_tier_name(frame->types[type].tier)),
		value_if(row->is_scanned, value_bytes(row->type_bytes[type])),
		value_share(type_share(row, type)));
}

void view_top_nested(struct doc_node *root, const struct top_frame *frame, enum top_list list,
		     const struct top_selection *rows)
{
	struct doc_node *sections =
		doc_list(root, list == LIST_PROCESSES ? "processes" : "cgroups");

	for (size_t i = 0; i < rows->count; i++) {
		struct doc_node *section = doc_section(sections, NULL, NULL), *table;
		const struct top_row *row = rows->items[i];

		if (list == LIST_PROCESSES) {
			doc_field(section, "pid", NULL, value_id(row->pid));
			doc_field(section, "process", NULL, value_text(row->name));
			doc_field(section, "cgroup", NULL, value_text(row->cgroup));
		} else {
			doc_field(section, "cgroup", NULL, value_text(row->name));
			doc_field(section, "processes", NULL, value_count(row->processes));
		}
		doc_field(section, "resident_bytes", NULL,
			  value_if(row->is_scanned, value_bytes(row->bytes)));
		doc_field(section, "samples", NULL, value_count(row->samples));
		doc_field(section, "share", NULL, value_share(share_of_all(frame, row)));
		table = doc_table(section, "types", NULL, type_columns);
		for (size_t type = 0; type < frame->type_count; type++)
			add_type_cells(table, frame, row, type);
	}
}

void view_top_flat(struct doc_node *root, const struct top_frame *frame, enum top_list list,
		   const struct top_selection *rows)
{
	bool of_processes = list == LIST_PROCESSES;
	const struct doc_column owner[] = { { of_processes ? "pid" : NULL },
					    { of_processes ? "process" : "cgroup" },
					    { "samples" },
					    { "share_of_all" } };
	struct doc_node *table =
		doc_table(root, of_processes ? "process_types" : "cgroup_types", NULL, owner);

	doc_add_columns(table, type_columns, ARRAY_SIZE(type_columns));
	vec_foreach(row, rows) {
		for (size_t type = 0; type < frame->type_count; type++) {
			doc_row(table, value_id((*row)->pid), value_text((*row)->name),
				value_count((*row)->samples),
				value_share(share_of_all(frame, *row)));
			add_type_cells(table, frame, *row, type);
		}
	}
}
