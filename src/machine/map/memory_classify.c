/* Gives each range of the iomem tree its type and mode. */
#include "machine/map/build_steps.h"
#include "machine/map/memory_map.h"

#include <ctype.h>
#include <strings.h>

static const struct {
	const char *name;
	uint32_t type;
} rules[] = {
#define RULE(name, type) { name, type },
#include "type_rules.def"
#undef RULE
};

/* When several fit, the earlier in the rules wins. */
static size_t precedence(uint32_t type)
{
	size_t rank = 0;

	while (rank < ARRAY_SIZE(rules) && rules[rank].type != type)
		rank++;
	return rank;
}

/* A pattern such as "dax#" stands for the devices "dax0.1" and so on. */
static bool fits(const char *name, const char *pattern)
{
	size_t length = strcspn(pattern, "#");

	if (!pattern[length])
		return iomem_name_is(name, pattern);
	return strncasecmp(name, pattern, length) == 0 && isdigit((unsigned char)name[length]);
}

const struct machine_device *memory_range_device(const struct machine *machine,
						 const struct iomem_range *range)
{
	if (!fits(range->name, "dax#") && !fits(range->name, "namespace#") &&
	    !fits(range->name, "region#"))
		return NULL;
	return machine_device(machine, range->name);
}

/* A daxX.Y or a namespaceX.Y of the map. Those of one number belong together. */
struct device_key {
	uint64_t region, index;
	uint64_t is_dax;
};

static struct device_key key_of(const char *name, bool is_dax)
{
	char *end;
	uint64_t region = strtoull(name + strcspn(name, "0123456789"), &end, 10);

	return (struct device_key){ region, *end == '.' ? strtoull(end + 1, NULL, 10) : UINT64_MAX,
				    is_dax };
}

static int list_devices(const struct iomem *iomem, struct hash *devices)
{
	vec_foreach(range, &iomem->ranges) {
		struct device_key key = key_of(range->name, fits(range->name, "dax#"));

		if ((key.is_dax || fits(range->name, "namespace#")) && !hash_insert(devices, &key))
			return -ENOMEM;
	}
	return 0;
}

static bool is_paired(const struct hash *devices, const char *name)
{
	struct device_key partner = key_of(name, !fits(name, "dax#"));

	return hash_find(devices, &partner);
}

/* The type that a range has by its own name, or MEMORY_UNKNOWN. */
static uint32_t own_type(const char *name, const struct machine_device *device,
			 const struct hash *devices)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (fits(name, rules[i].name))
			return rules[i].type;
	if (device && string_equal(device->bus, "cxl"))
		return MEMORY_CXL;
	if (fits(name, "dax#") &&
	    ((device && string_equal(device->bus, "nvdimm")) || is_paired(devices, name)))
		return MEMORY_PERSISTENT;
	return MEMORY_UNKNOWN;
}

/* Without sysfs a raw namespace looks like an fsdax one; but no sample can resolve to it. */
static enum memory_mode namespace_mode(const char *name, const struct machine_device *device,
				       const struct hash *devices)
{
	const char *mode = device ? device->mode : "";

	if (string_equal(mode, "devdax") || (!*mode && is_paired(devices, name)))
		return MEMORY_MODE_METADATA;
	if (string_equal(mode, "sector"))
		return MEMORY_MODE_SECTOR;
	return string_equal(mode, "raw") ? MEMORY_MODE_RAW : MEMORY_MODE_FSDAX;
}

static enum memory_mode mode_of(const char *name, const struct machine_device *device,
				const struct hash *devices, const struct memory_class *around)
{
	/* Before Linux 5.8, memory from the kmem driver had no suffix. */
	if (fits(name, "System RAM") &&
	    (strcasestr(name, "(kmem)") || around->mode == MEMORY_MODE_DEVDAX ||
	     around->type == MEMORY_PERSISTENT))
		return MEMORY_MODE_KMEM;
	if (fits(name, "dax#"))
		return MEMORY_MODE_DEVDAX;
	if (fits(name, "btt#"))
		return MEMORY_MODE_SECTOR;
	if (fits(name, "pfn#"))
		return MEMORY_MODE_FSDAX;
	return fits(name, "namespace#") ? namespace_mode(name, device, devices) : around->mode;
}

static int classify(struct memory_map *map, struct memory_types *types,
		    const struct machine *machine, const struct hash *devices, size_t index)
{
	const struct iomem_range *range = &map->iomem.ranges.items[index];
	const struct machine_device *device = memory_range_device(machine, range);
	struct memory_class around = { .type = MEMORY_UNKNOWN }, *class = &map->classes[index];
	uint32_t own = own_type(range->name, device, devices);
	int named;

	if (range->parent != IOMEM_NONE)
		around = map->classes[range->parent];
	/* Firmware may give part of a CXL window to a PCI bus, whose registers are no memory. */
	if (around.type == MEMORY_CXL && !around.is_memory && fits(range->name, "PCI Bus"))
		around.type = MEMORY_UNKNOWN;
	class->type = precedence(own) < precedence(around.type) ? own : around.type;
	class->mode = mode_of(range->name, device, devices, &around);
	class->is_ram = around.is_ram || fits(range->name, "System RAM");
	class->is_kernel_image = around.is_ram && fits(range->name, "Kernel");
	/* A CXL window is only address space, until a region is made in it. */
	class->is_memory = around.is_memory || class->mode != MEMORY_MODE_NONE ||
			   (own != MEMORY_UNKNOWN && !fits(range->name, "CXL Window")) ||
			   (class->type == MEMORY_CXL && fits(range->name, "region#"));
	class->is_cxl_by_window =
		class->type == MEMORY_CXL && class->mode == MEMORY_MODE_NONE &&
		(fits(range->name, "CXL Window")
			 ? around.type != MEMORY_SOFT_RESERVED
			 : around.is_cxl_by_window && !fits(range->name, "region#") &&
				   (own == MEMORY_RAM || own == MEMORY_UNKNOWN));
	class->tier = memory_type_tier(types, class->type);
	if (class->type != MEMORY_UNKNOWN)
		return 0;
	named = memory_type_add(types, range->name, TIER_UNKNOWN);
	class->type = (uint32_t)named;
	return MIN_OF(named, 0);
}

int memory_map_classify(struct memory_map *map, struct memory_types *types,
			const struct machine *machine)
{
	struct hash devices = HASH_INIT(struct device_key, sizeof(struct device_key));
	int ret;

	map->classes = calloc(map->iomem.ranges.count + 1, sizeof(*map->classes));
	ret = map->classes ? list_devices(&map->iomem, &devices) : -ENOMEM;
	for (size_t i = 0; !ret && i < map->iomem.ranges.count; i++)
		ret = classify(map, types, machine, &devices, i);
	hash_free(&devices);
	return ret;
}
