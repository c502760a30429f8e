#pragma once

#include "capture/timer/x86/cpu.h"
#include "capture/timer/x86/walk.h"

/*
 * The state after the last walk's completed instructions, for checking it against a CPU. Bit N of
 * *known_general is set if register N is known, and *known_flags masks the known bits of flags.
 */
static inline void x86_walk_result(struct x86_walker *walker, struct x86_registers *end,
				   uint32_t *known_general, uint64_t *known_flags)
{
	struct x86_cpu *cpu = x86_walker_cpu(walker);

	*end = (struct x86_registers){ .ip = cpu->ip, .fs_base = cpu->fs_base };
	*known_general = 0;
	*known_flags = 0;
	for (unsigned int i = 0; i < X86_REGISTERS; i++) {
		struct x86_value value = x86_force(&cpu->pool, cpu->general[i]);

		if (value.state == X86_KNOWN) {
			end->general[i] = value.bits;
			*known_general |= 1U << i;
		}
	}
	for (enum x86_flag flag = 0; flag < X86_FLAGS; flag++) {
		struct x86_value value =
			x86_force(&cpu->pool, x86_flag(&cpu->flags, &cpu->pool, flag));

		if (value.state == X86_KNOWN) {
			end->flags |= value.bits ? x86_flag_mask(flag) : 0;
			*known_flags |= x86_flag_mask(flag);
		}
	}
}
