/* Adds up the DRAM to install, from the hot set and the kernel's counters for each node. */
#include <math.h>

#include "base/units.h"
#include "features/plan/plan_steps.h"

#define STRUCT_PAGE_BYTES 64
/* A larger gap between the map and MemTotal is memory that is offline or in a balloon. */
#define BOOT_RESERVE_MAX(installed) fmax(2.0 * GIB, (installed) / 16)

/* What the target has on one node. */
struct holding {
	double ram, hugetlb, files;
};

struct ledger {
	const struct recording *recording;
	const struct memory_map *map;
	const struct residency *residency; /* may be NULL */
	double bytes[PLAN_SOCKETS + 1][DRAM_ITEMS];
	double slow[PLAN_SOCKETS + 1];	  /* the installed slow tier */
	double unnamed[PLAN_SOCKETS + 1]; /* kernel memory that is in none of the counters */
	double online_dram[PLAN_SOCKETS + 1];
	double page_cache, others_on_slow;
	double target_ram, target_hugetlb_in_dram;
	double target_unmapped; /* the part of its RAM that is a cgroup's page cache */
};

double dram_to_install(struct dram_overhead overhead, double contents, double slow)
{
	return (contents + slow * overhead.struct_pages) /
	       (1 / (1 + overhead.headroom) - overhead.struct_pages);
}

double dram_room(struct dram_overhead overhead, double installed, double slow)
{
	return installed / (1 + overhead.headroom) - (installed + slow) * overhead.struct_pages;
}

static bool is_overhead(size_t item)
{
	return item == DRAM_SLOW_STRUCT_PAGES || item == DRAM_OWN_STRUCT_PAGES ||
	       item == DRAM_HEADROOM;
}

static double contents_of(const uint64_t items[DRAM_ITEMS])
{
	double contents = 0;

	for (size_t item = 0; item < DRAM_ITEMS; item++)
		contents += is_overhead(item) ? 0 : (double)items[item];
	return contents;
}

double dram_contents(const struct plan_dram *dram)
{
	return contents_of(dram->items);
}

static double excess(double amount, double less)
{
	return fmax(amount - less, 0);
}

static double item_total(const struct ledger *ledger, enum dram_item item)
{
	double total = 0;

	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		total += ledger->bytes[socket][item];
	return total;
}

/* Takes from all sockets in proportion. */
static void reduce_item(struct ledger *ledger, enum dram_item item, double bytes)
{
	double total = item_total(ledger, item);

	for (size_t socket = 0; total > 0 && socket <= PLAN_SOCKETS; socket++)
		ledger->bytes[socket][item] *= excess(total, bytes) / total;
}

/* With no weights at all, the unknown socket has the whole. */
static double socket_part(const double *weights, size_t socket)
{
	double total = 0;

	for (size_t i = 0; i <= PLAN_SOCKETS; i++)
		total += weights[i];
	return total > 0 ? weights[socket] / total : socket == PLAN_UNKNOWN_SOCKET;
}

static void spread_item(struct ledger *ledger, enum dram_item item, double bytes,
			const double *weights)
{
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		ledger->bytes[socket][item] += bytes * socket_part(weights, socket);
}

static size_t socket_of_node(const struct machine *machine, int id)
{
	const struct machine_node *node = machine_node(machine, id);
	int home = node && node->home >= 0 ? node->home : id;

	/* Without NUMA no CPU names a node. */
	vec_foreach(cpu, &machine->cpus)
		if (cpu->socket >= 0 && (cpu->node == home || machine->nodes.count <= 1))
			return plan_socket_number(cpu->socket);
	return PLAN_UNKNOWN_SOCKET;
}

/* The kernel counts these as shmem, and other files as page cache. */
static bool is_shared_memory(const char *name)
{
	return string_starts(name, "/dev/shm/") || string_starts(name, "/memfd:") ||
	       string_starts(name, "/SYSV") || string_starts(name, "/dev/zero");
}

/* @holdings has an entry for each node of @stats. */
static void find_holdings(struct ledger *ledger, const struct memory_stats *stats,
			  struct holding *holdings)
{
	const struct residency *residency = ledger->residency;

	vec_foreach(mapping, &residency->mappings) {
		residency_foreach_amount(amount, residency, mapping) {
			const struct residency_range *range = residency_range(residency, amount);
			const struct memory_counters *node = memory_stats_node(stats, range->node);
			struct holding *holding = &holdings[node ? node - stats->nodes.items : 0];
			enum memory_role role = plan_resident_role(ledger->recording, range);

			if (role == ROLE_STORAGE || role_stays(role))
				continue;
			holding->ram += (double)amount->total_bytes;
			if (mapping->is_hugetlb)
				holding->hugetlb += (double)amount->total_bytes;
			else if (*mapping->name == '/' && !is_shared_memory(mapping->name))
				holding->files += (double)amount->total_bytes;
		}
	}
	vec_foreach(charge, &residency->charges) {
		const struct memory_counters *node = memory_stats_node(stats, charge->node);
		struct holding *holding = &holdings[node ? node - stats->nodes.items : 0];

		holding->ram += (double)residency_charge_unmapped(charge);
		holding->files += (double)residency_charge_unmapped(charge);
		ledger->target_unmapped += (double)residency_charge_unmapped(charge);
	}
}

/* Firmware may put slow memory on a node that has DRAM, and then only the map tells them apart. */
static double slow_beside_dram(const struct ledger *ledger, const struct memory_counters *node,
			       struct notes *notes)
{
	double bytes = 0;

	vec_foreach(segment, &ledger->map->segments)
		if (segment->node == node->node && plan_role_of(&segment->class) == ROLE_SLOW)
			bytes += (double)memory_segment_size(segment);
	if (bytes > 0)
		notes_add(
			notes, NOTE_WARNING, "mixed_node",
			"Node %d has slow memory beside other RAM, and the kernel counts them as one. What other processes have there is taken to be in DRAM.",
			node->node);
	return fmin(bytes, (double)node->bytes[MEMSTAT_TOTAL]);
}

static void add_node(struct ledger *ledger, const struct memory_counters *node,
		     const struct holding *target, struct notes *notes)
{
	size_t socket = socket_of_node(&ledger->recording->machine, node->node);
	enum memory_tier tier = memory_map_node_tier(ledger->map, node->node);
	double *items = ledger->bytes[socket], counters[MEMSTATS], files, others, slow;

	if (tier == TIER_FAST || tier == TIER_DEVICE)
		return;
	for (size_t i = 0; i < MEMSTATS; i++)
		counters[i] = (double)node->bytes[i];
	files = fmin(target->files, counters[MEMSTAT_PAGE_CACHE]);
	others = excess(counters[MEMSTAT_ANONYMOUS] + counters[MEMSTAT_SHMEM],
			target->ram - target->hugetlb - files);
	ledger->target_ram += target->ram;
	ledger->unnamed[socket] += (double)memory_counters_other(node);
	ledger->page_cache += counters[MEMSTAT_PAGE_CACHE] - files;
	/* The kernel's memory cannot migrate, so it belongs in DRAM wherever it is now. */
	items[DRAM_PAGE_TABLES] += counters[MEMSTAT_PAGE_TABLES];
	items[DRAM_KERNEL] += (double)memory_counters_kernel(node) - counters[MEMSTAT_PAGE_TABLES] +
			      (double)memory_counters_other(node);
	if (tier == TIER_SLOW) {
		ledger->slow[socket] += counters[MEMSTAT_TOTAL];
		ledger->others_on_slow +=
			others + excess(counters[MEMSTAT_HUGETLB], target->hugetlb);
		return;
	}
	slow = slow_beside_dram(ledger, node, notes);
	ledger->slow[socket] += slow;
	ledger->online_dram[socket] += counters[MEMSTAT_TOTAL] - slow;
	ledger->target_hugetlb_in_dram += target->hugetlb;
	items[DRAM_HUGETLB] += counters[MEMSTAT_HUGETLB];
	items[DRAM_LOCKED] += fmax(counters[MEMSTAT_LOCKED], counters[MEMSTAT_UNEVICTABLE]);
	items[DRAM_OTHER_PROCESSES] += others;
}

/*
 * Pages that the kernel read are taken to be other processes' page cache, beyond what the target's
 * own can hold.
 */
static double foreign_cache(const struct ledger *ledger, double kernel_bytes)
{
	return fmin(excess(kernel_bytes, ledger->target_unmapped), ledger->page_cache);
}

/*
 * Storage, and page cache that is not the target's, are in none of its resident RAM. Returns the
 * hot bytes of both.
 */
static double add_files(const struct ledger *ledger, struct plan_dram *dram,
			const struct plan_placement *placement)
{
	double hot_storage = 0, kernel = 0, hot_kernel = 0, cold_kernel_share = 0, hot_cache,
	       cold_cache;

	vec_foreach(row, &placement->rows) {
		if (row->role == ROLE_STORAGE) {
			hot_storage += (double)row->hot_bytes;
			dram->cold_files += (double)(row->bytes - row->hot_bytes);
			dram->cold_files_share += row->share - row->hot_share;
		} else if (row->is_kernel && !role_stays(row->role)) {
			kernel += (double)row->bytes;
			hot_kernel += (double)row->hot_bytes;
			cold_kernel_share += row->share - row->hot_share;
		}
	}
	hot_cache = foreign_cache(ledger, hot_kernel);
	cold_cache = foreign_cache(ledger, kernel) - hot_cache;
	dram->cold_files += cold_cache;
	dram->cold_files_share += cold_cache > 0 ? cold_kernel_share : 0;
	dram->page_cache = round_saturating(ledger->page_cache - hot_cache);
	return hot_storage + hot_cache;
}

/* The hot set, but for what is on a fast tier or a GPU. */
static double hot_bytes_for_dram(const struct plan_placement *placement)
{
	double bytes = (double)placement->hot_bytes;

	vec_foreach(row, &placement->rows)
		if (role_stays(row->role))
			bytes = excess(bytes, (double)row->hot_bytes);
	return bytes;
}

/* Counts once what is both hot and pinned, or both locked and another process's. */
static void remove_overlaps(struct ledger *ledger, struct plan_dram *dram,
			    const struct plan_placement *placement)
{
	double hot_files = add_files(ledger, dram, placement);
	double hot = excess(hot_bytes_for_dram(placement), hot_files);
	double all_locked = item_total(ledger, DRAM_LOCKED), locked = 0, hot_locked;
	double hot_hugetlb = 0, code = 0;

	vec_foreach(row, &placement->rows) {
		if (row->role == ROLE_DRAM && row->is_hugetlb)
			hot_hugetlb += (double)row->hot_bytes;
		else if (row->is_code && row->role != ROLE_STORAGE && !role_stays(row->role))
			code += (double)(row->bytes - row->hot_bytes);
	}
	for (size_t i = 0; ledger->residency && i < ledger->residency->processes.count; i++)
		locked += (double)ledger->residency->processes.items[i].locked_bytes;
	locked = fmin(fmin(locked, all_locked), ledger->target_ram);
	/* Which pages are locked is not recorded: this is the least by which the two overlap. */
	hot_locked = fmin(excess(hot + locked, ledger->target_ram), locked);
	for (size_t socket = 0; all_locked > 0 && socket <= PLAN_SOCKETS; socket++) {
		double *items = ledger->bytes[socket];

		items[DRAM_OTHER_PROCESSES] =
			excess(items[DRAM_OTHER_PROCESSES],
			       items[DRAM_LOCKED] * (1 - locked / all_locked));
	}
	reduce_item(ledger, DRAM_LOCKED, hot_locked);
	reduce_item(ledger, DRAM_HUGETLB, hot_hugetlb);
	spread_item(ledger, DRAM_CODE, code, placement->hot_by_socket);
	dram->pinned =
		excess(ledger->target_hugetlb_in_dram, hot_hugetlb) + locked - hot_locked + code;
	dram->cold = excess(ledger->target_ram, hot + dram->pinned);
	dram->movable = excess(ledger->target_ram, dram->pinned) + hot_files;
}

/* Fast memory that the workload is too small to fill need not be bought. */
static void trim_hot_set(struct ledger *ledger, const struct plan_dram *dram,
			 const struct plan_placement *placement, struct notes *notes)
{
	double hot = hot_bytes_for_dram(placement);
	double empty = fmin(excess(hot, dram->movable + dram->cold_files),
			    (double)placement->unsampled_bytes);

	if (!ledger->residency || empty <= 0)
		return;
	reduce_item(ledger, DRAM_HOT_SET, empty);
	plan_note_fast_exceeds(notes);
}

static void add_boot_reserve(struct ledger *ledger, const struct plan_dram *dram,
			     struct notes *notes)
{
	double installed = (double)dram->installed;
	double reserve = installed * (1 - dram->overhead.struct_pages);

	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		reserve = excess(reserve, ledger->online_dram[socket]);
	if (reserve <= BOOT_RESERVE_MAX(installed))
		spread_item(ledger, DRAM_BOOT, reserve, ledger->online_dram);
	else
		notes_add(
			notes, NOTE_WARNING, "dram_reserved",
			"%s of the DRAM is offline or was reserved at boot. The total leaves it out: add what a crash kernel or the like needs.",
			format_size(round_saturating(reserve)).text);
}

static void size_slow_tier(struct ledger *ledger, struct plan_dram *dram,
			   const struct plan_placement *placement)
{
	double installed = 0;

	/* Hotplugged memory got its struct pages from the allocator, and no counter names them. */
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++) {
		ledger->bytes[socket][DRAM_KERNEL] -=
			fmin(ledger->slow[socket] * dram->overhead.struct_pages,
			     ledger->unnamed[socket]);
		installed += ledger->slow[socket];
	}
	dram->others_on_slow = ledger->others_on_slow;
	dram->slow_installed = round_saturating(installed);
	dram->slow_needed = round_saturating(dram->cold + dram->others_on_slow);
	dram->slow_tier = fmax(installed, (double)dram->slow_needed);
	memcpy(dram->slow_by_socket, installed > 0 ? ledger->slow : placement->hot_by_socket,
	       sizeof(dram->slow_by_socket));
}

/* Sets the struct pages and the headroom of each socket from its other items, and adds all up. */
static void add_up(struct plan_dram *dram)
{
	double per_byte = dram->overhead.struct_pages;

	memset(dram->items, 0, sizeof(dram->items));
	dram->total = 0;
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++) {
		uint64_t *items = dram->by_socket[socket];
		double slow = dram->slow_tier * socket_part(dram->slow_by_socket, socket);
		double total = dram_to_install(dram->overhead, contents_of(items), slow);

		items[DRAM_SLOW_STRUCT_PAGES] = round_saturating(slow * per_byte);
		items[DRAM_OWN_STRUCT_PAGES] = round_saturating(total * per_byte);
		items[DRAM_HEADROOM] =
			round_saturating(total - total / (1 + dram->overhead.headroom));
		for (size_t item = 0; item < DRAM_ITEMS; item++) {
			dram->items[item] = add_saturating(dram->items[item], items[item]);
			dram->total = add_saturating(dram->total, items[item]);
		}
	}
}

/* Counters with no snapshot of the target will do only if they were read without it running. */
static const struct memory_stats *usable_counters(const struct plan_input *input)
{
	const struct residency *peak = residency_history_peak(&input->model->residency);

	if (peak)
		return &peak->machine;
	return input->recording->session.target == TARGET_COMMAND
		       ? residency_history_counters(&input->model->residency)
		       : NULL;
}

int plan_size_dram(struct plan_dram *dram, const struct plan_input *input,
		   const struct plan_placement *placement, double headroom, struct notes *notes)
{
	const struct memory_stats *stats = usable_counters(input);
	struct ledger ledger = { input->recording, recording_map(input->recording, UINT64_MAX),
				 residency_history_peak(&input->model->residency) };
	struct holding *holdings;

	*dram = (struct plan_dram){
		.installed = memory_map_tier_capacity(ledger.map, TIER_DRAM),
		.overhead = { STRUCT_PAGE_BYTES / fmax(input->recording->machine.page_size, 4096),
			      headroom },
	};
	if (!stats || !stats->nodes.count)
		return 0;
	holdings = calloc(stats->nodes.count, sizeof(*holdings));
	if (!holdings)
		return -ENOMEM;
	if (ledger.residency)
		find_holdings(&ledger, stats, holdings);
	for (size_t i = 0; i < stats->nodes.count; i++)
		add_node(&ledger, &stats->nodes.items[i], &holdings[i], notes);
	free(holdings);
	spread_item(&ledger, DRAM_HOT_SET, hot_bytes_for_dram(placement), placement->hot_by_socket);
	remove_overlaps(&ledger, dram, placement);
	trim_hot_set(&ledger, dram, placement, notes);
	add_boot_reserve(&ledger, dram, notes);
	size_slow_tier(&ledger, dram, placement);
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		for (size_t item = 0; item < DRAM_ITEMS; item++)
			dram->by_socket[socket][item] =
				round_saturating(ledger.bytes[socket][item]);
	add_up(dram);
	dram->is_known = true;
	dram->knows_resident = ledger.residency;
	dram->no_slow_total = round_saturating(dram_to_install(
		dram->overhead, dram_contents(dram) + (double)dram->slow_needed, 0));
	return 0;
}

/* One window may need the most DRAM and another the largest slow tier, whose struct pages stay. */
void plan_merge_dram(struct plan_dram *kept, const struct plan_dram *other)
{
	struct plan_dram both = dram_contents(other) > dram_contents(kept) ? *other : *kept;

	/* A window that cannot tell its total might be the one that needs most. */
	both.is_known = kept->is_known && other->is_known;
	both.knows_resident = kept->knows_resident && other->knows_resident;
	both.overhead.struct_pages =
		fmax(kept->overhead.struct_pages, other->overhead.struct_pages);
	both.slow_tier = fmax(kept->slow_tier, other->slow_tier);
	both.slow_needed = MAX_OF(kept->slow_needed, other->slow_needed);
	both.no_slow_total = MAX_OF(kept->no_slow_total, other->no_slow_total);
	add_up(&both);
	*kept = both;
}
