#include "features/usage/view_residency_beside_loads.h"

#include "base/units.h"
#include "features/inspect/view_recording.h"

static struct value accessed_share(const struct loads_table *table, uint32_t type)
{
	vec_foreach(row, &table->types)
		if (row->type == type)
			return value_share(row->figures.share);
	return value_if(table->counts->all.samples, value_share(0));
}

static void add_age(struct doc_node *section, const struct residency_report *resident)
{
	struct short_text age = format_duration(resident->age_ns);
	size_t count = resident->history->count;

	if (!count)
		doc_paragraph(
			section,
			"Resident bytes are from a snapshot before the time asked for, %s before its end.",
			age.text);
	else if (count == 1)
		doc_paragraph(section, "Resident bytes are from one snapshot, %s before the end.",
			      age.text);
	else
		doc_paragraph(
			section,
			"Resident bytes are from the last of %s snapshots, %s before the end.",
			format_count(count).text, age.text);
}

void view_residency_beside_loads(struct doc_node *section, const struct residency_report *resident,
				 const struct loads_table *table)
{
	const struct residency *peak =
		resident->rows ? residency_history_peak(resident->history) : NULL;
	bool shows_peak = resident->rows && peak != resident->rows->residency;
	const struct doc_column columns[] = {
		{ "type", "Type", DOC_SHRINKS },
		{ "installed_bytes", "Installed" },
		{ "resident_bytes", "Resident" },
		{ "peak_resident_bytes", shows_peak ? "At the peak" : NULL, DOC_SPARE },
		{ "resident_share", "Of resident" },
		{ "accessed_share",
		  doc_format(section, "Of %s", view_share_noun(table->measurement)) },
		{ "tier", NULL, DOC_CSV_LAST },
	};
	struct doc_node *rows =
		doc_table(section, "residency",
			  resident->rows ? "Installed, resident and accessed" : NULL, columns);
	const struct memory_types *types;
	uint64_t all;

	if (!resident->rows)
		return;
	types = &resident->history->recording->types;
	all = residency_bytes(resident->rows->residency, RESIDENCY_ANY_TYPE);
	vec_foreach(line, resident->types)
		doc_row(rows, value_text(memory_type_name(types, line->type)),
			value_if(line->installed_bytes, value_bytes(line->installed_bytes)),
			value_bytes(line->bytes), value_bytes(residency_bytes(peak, line->type)),
			value_share((double)line->bytes / (double)all),
			accessed_share(table, line->type),
			value_text(memory_type_tier_name(types, line->type)));
	add_age(section, resident);
}

static void add_caveats(struct notes *notes, const struct residency_report *resident)
{
	const struct residency *residency = resident->rows->residency;
	uint64_t unmapped = 0;

	residency_caveats(residency, notes);
	if (resident->history->recording->session.target == TARGET_CPUS)
		notes_add(notes, NOTE_INFO, "residency_all_cpus",
			  "Resident bytes are those of all processes, whichever CPUs they ran on.");
	vec_foreach(file, &residency->files)
		unmapped = add_saturating(unmapped, file->bytes);
	if (unmapped)
		notes_add(
			notes, NOTE_INFO, "dax_files_unmapped",
			"The target also had %s of DAX files open but not mapped, such as %s. They are not in the resident bytes.",
			format_size(unmapped).text, residency->files.items[0].name);
}

void view_residency_snapshot(struct doc_node *root, const struct residency_report *resident,
			     size_t limit)
{
	struct doc_node *section = doc_section(root, "snapshot", NULL);
	bool known = resident->rows;
	const struct memory_types *types = known ? &resident->history->recording->types : NULL;

	doc_field(section, "count", NULL, value_count(known ? resident->history->count : 0));
	doc_field(section, "time", NULL,
		  known ? value_seconds(resident->rows->residency->time) : value_null());
	doc_field(section, "age_seconds", NULL,
		  known ? value_seconds(resident->age_ns) : value_null());
	view_residency(section, &(struct residency_view){ resident->rows, types, limit });
	if (known && root)
		add_caveats(&root->doc->notes, resident);
}
