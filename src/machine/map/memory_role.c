#include "machine/map/memory_role.h"

enum memory_role role_of(const struct memory_class *class)
{
	if (class->tier == TIER_DRAM)
		return ROLE_DRAM;
	if (class->tier == TIER_FAST)
		return ROLE_FAST;
	if (class->tier == TIER_DEVICE)
		return ROLE_DEVICE;
	if (class->type == MEMORY_UNKNOWN || !class->is_memory)
		return ROLE_UNKNOWN;
	if (!class->is_ram)
		return ROLE_STORAGE;
	return class->tier == TIER_SLOW ? ROLE_SLOW : ROLE_UNKNOWN;
}
