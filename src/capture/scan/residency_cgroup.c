/* What a scan needs of a cgroup: what the kernel charges it on each node. */
#include "capture/scan/residency_scanner.h"

#include "base/text.h"

static struct residency_charge *charge_of(struct residency *residency, int node)
{
	vec_foreach(charge, &residency->charges)
		if (charge->node == node)
			return charge;
	return NULL;
}

/* A line is "anon N0=4096 N1=0", in bytes. Cgroup v1 has "anon=1 N0=1", and is passed over. */
static int parse_line(struct residency *residency, char *line)
{
	const char *name = strsep(&line, " ");
	char *item;

	if (!string_equal(name, "anon") && !string_equal(name, "file") &&
	    !string_equal(name, "file_mapped"))
		return 0;
	while ((item = strsep(&line, " "))) {
		int node = name_number(strsep(&item, "="), "N");
		struct residency_charge *charge = charge_of(residency, node);
		uint64_t bytes = item ? strtoull(item, NULL, 10) : 0;

		if (node < 0 || node >= MACHINE_NODES_MAX)
			continue;
		if (!charge && !(charge = vec_push(&residency->charges)))
			return -ENOMEM;
		charge->node = node;
		if (string_equal(name, "anon"))
			charge->anonymous = bytes;
		else
			*(string_equal(name, "file") ? &charge->file : &charge->file_mapped) =
				bytes;
	}
	return 0;
}

/* The kernel's "anon" and "file" have neither hugetlb nor DAX in them. */
static void add_found(struct residency_scanner *scanner, const struct residency_mapping *mapping)
{
	struct residency *residency = scanner->residency;

	residency_foreach_amount(amount, residency, mapping) {
		const struct memory_segment *segment = memory_map_find(
			scanner->request->map, residency_range(residency, amount)->start);
		struct residency_charge *charge = charge_of(residency, segment->node);
		uint64_t anonymous =
			scanner->anonymous_bytes.items[amount - residency->amounts.items];

		if (!charge || !segment->class.is_ram || mapping->is_hugetlb)
			continue;
		charge->found_anonymous += anonymous;
		charge->found_file += amount->total_bytes - anonymous;
	}
}

int residency_read_charges(struct residency *residency, const struct sysroot *root,
			   const char *cgroup_path)
{
	struct buffer text = { 0 };
	int ret = sysroot_read(root, &text, "%s/memory.numa_stat", cgroup_path);
	struct lines lines = { text.data };
	char *line;

	residency->charges.count = 0;
	while (!ret && text.size && (line = lines_next(&lines)))
		ret = parse_line(residency, line);
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}

int scanner_add_charges(struct residency_scanner *scanner)
{
	const struct residency_request *request = scanner->request;

	if (residency_read_charges(scanner->residency, request->root, request->cgroup_path))
		return -ENOMEM;
	vec_foreach(mapping, &scanner->residency->mappings)
		add_found(scanner, mapping);
	return 0;
}
