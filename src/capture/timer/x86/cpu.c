#include "capture/timer/x86/cpu.h"

#define DIRECTION_FLAG 0x400
#define FIRST_MAPPABLE 4096
#define ADDRESS_BITS 57 /* with five levels of page tables */

void x86_cpu_reset(struct x86_cpu *cpu, const struct x86_target *target,
		   const struct x86_registers *start)
{
	cpu->ip = start->ip;
	cpu->fs_base = start->fs_base;
	cpu->backwards = start->flags & DIRECTION_FLAG;
	for (unsigned int i = 0; i < X86_REGISTERS; i++)
		cpu->general[i] =
			start->unknown >> i & 1 ? x86_unknown() : x86_known(start->general[i]);
	for (unsigned int i = 0; i < X86_VECTORS; i++)
		for (unsigned int lane = 0; lane < X86_LANES; lane++)
			cpu->vectors[i][lane] = x86_unknown();
	x86_flags_load(&cpu->flags, start->flags);
	cpu->window.count = 0;
	cpu->window.instructions = 0;
	cpu->window.stop = X86_RUNNING;
	cpu->pool.target = target;
	cpu->pool.count = 0;
	cpu->store_count = 0;
}

void x86_stop(struct x86_cpu *cpu, enum x86_stop reason)
{
	if (!cpu->window.stop)
		cpu->window.stop = reason;
}

bool x86_require(struct x86_cpu *cpu, struct x86_value value, uint64_t *bits)
{
	value = x86_force(&cpu->pool, value);
	if (value.state != X86_KNOWN)
		x86_stop(cpu, value.state == X86_UNREADABLE ? X86_STOP_DATA : X86_STOP_UNKNOWN);
	*bits = value.bits;
	return !cpu->window.stop;
}

struct x86_value x86_get(struct x86_cpu *cpu, unsigned int number, unsigned int size)
{
	return x86_narrow(&cpu->pool, cpu->general[number], size);
}

void x86_set(struct x86_cpu *cpu, unsigned int number, unsigned int size, struct x86_value value)
{
	if (cpu->window.stop)
		return;
	if (size < 4)
		value = x86_apply(&cpu->pool, X86_MERGE, size, cpu->general[number], value);
	cpu->general[number] = value;
}

struct x86_value x86_address(struct x86_cpu *cpu, const struct x86_operand *operand)
{
	struct x86_pool *pool = &cpu->pool;
	struct x86_value sum = x86_known(operand->constant);

	if (operand->index == X86_VECTOR_INDEX || operand->segment == X86_GS ||
	    (operand->segment == X86_FS && !cpu->fs_base))
		return x86_unknown();
	if (operand->number == X86_NEXT_IP)
		sum.bits += cpu->next_ip;
	else if (operand->number < X86_REGISTERS)
		sum = x86_apply(pool, X86_ADD, 8, sum, cpu->general[operand->number]);
	if (operand->index < X86_REGISTERS)
		sum = x86_apply(pool, X86_ADD, 8, sum,
				x86_apply(pool, X86_MUL, 8, cpu->general[operand->index],
					  x86_known(operand->scale)));
	if (operand->address_size < 8)
		sum = x86_narrow(pool, sum, operand->address_size);
	if (operand->segment == X86_FS)
		sum = x86_apply(pool, X86_ADD, 8, sum, x86_known(cpu->fs_base));
	return sum;
}

static void check_address(struct x86_cpu *cpu, uint64_t address)
{
	int64_t top = (int64_t)address >> (ADDRESS_BITS - 1);

	if (address < FIRST_MAPPABLE || (top != 0 && top != -1))
		x86_stop(cpu, X86_STOP_FAULT);
}

struct x86_value x86_note_load(struct x86_cpu *cpu, struct x86_value address)
{
	struct x86_window *window = &cpu->window;

	if (window->count == X86_MAX_LOADS)
		x86_stop(cpu, X86_STOP_WINDOW);
	if (window->stop)
		return x86_unknown();
	address = x86_force(&cpu->pool, address);
	if (address.state == X86_KNOWN)
		check_address(cpu, address.bits);
	else if (address.state == X86_UNREADABLE)
		x86_stop(cpu, X86_STOP_DATA);
	if (window->stop)
		return x86_unknown();
	/* A load with an unknown address is kept, or its share would go to the known ones. */
	window->loads[window->count++] = (struct x86_load){
		.ip = cpu->ip,
		.address = address.state == X86_KNOWN ? address.bits : 0,
	};
	return address;
}

static struct x86_value read_memory(struct x86_cpu *cpu, uint64_t address, unsigned int size)
{
	struct x86_pool *pool = &cpu->pool;

	for (unsigned int i = cpu->store_count; i--;) {
		const struct x86_store *store = &cpu->stores[i];
		uint64_t into = address - store->address;
		struct x86_value low, high;

		if (into >= store->size && -into >= size)
			continue;
		if (!into && size <= store->size)
			return x86_narrow(pool, store->value, size);
		if (into < store->size && into + size <= store->size)
			return x86_apply(pool, X86_SHR, size, store->value, x86_known(into * 8));
		/* The store has only some of the bytes, so they are read in two parts. */
		into = into < store->size ? store->size - into : -into;
		low = read_memory(cpu, address, (unsigned int)into);
		high = read_memory(cpu, address + into, size - (unsigned int)into);
		return x86_apply(pool, X86_OR, 8, low,
				 x86_apply(pool, X86_SHL, 8, high, x86_known(into * 8)));
	}
	return x86_apply(pool, X86_READ, size, x86_known(address), x86_known(0));
}

struct x86_value x86_peek(struct x86_cpu *cpu, struct x86_value address, unsigned int offset,
			  unsigned int size)
{
	if (address.state != X86_KNOWN || size > 8)
		return x86_unknown();
	return read_memory(cpu, address.bits + offset, size);
}

struct x86_value x86_load(struct x86_cpu *cpu, struct x86_value address, unsigned int size)
{
	return x86_peek(cpu, x86_note_load(cpu, address), 0, size);
}

void x86_store(struct x86_cpu *cpu, struct x86_value address, uint64_t size, struct x86_value value)
{
	uint64_t start;

	/* A store to an unknown place could change any later load. */
	if (!x86_require(cpu, address, &start))
		return;
	check_address(cpu, start);
	if (size / 8 > X86_MAX_STORES)
		x86_stop(cpu, X86_STOP_WINDOW);
	for (uint64_t done = 0; done < size && !cpu->window.stop; done += 8) {
		unsigned int part = size - done < 8 ? (unsigned int)(size - done) : 8;

		if (cpu->store_count == X86_MAX_STORES)
			x86_stop(cpu, X86_STOP_WINDOW);
		else
			cpu->stores[cpu->store_count++] =
				(struct x86_store){ start + done, part, value };
	}
}

struct x86_value x86_read(struct x86_cpu *cpu, const struct x86_operand *operand)
{
	switch (operand->kind) {
	case X86_OPERAND_REGISTER:
		return x86_get(cpu, operand->number, operand->size);
	case X86_OPERAND_HIGH_BYTE:
		return x86_apply(&cpu->pool, X86_SHR, 1, x86_get(cpu, operand->number, 2),
				 x86_known(8));
	case X86_OPERAND_IMMEDIATE:
		return x86_known(operand->constant & x86_mask(operand->size));
	case X86_OPERAND_MEMORY:
		return x86_load(cpu, x86_address(cpu, operand), operand->size);
	default:
		return x86_unknown();
	}
}

void x86_write(struct x86_cpu *cpu, const struct x86_operand *operand, struct x86_value value)
{
	if (operand->kind == X86_OPERAND_MEMORY) {
		x86_store(cpu, x86_address(cpu, operand), operand->size, value);
	} else if (operand->kind == X86_OPERAND_HIGH_BYTE) {
		value = x86_apply(&cpu->pool, X86_SHL, 2, value, x86_known(8));
		value = x86_apply(&cpu->pool, X86_OR, 2, value, x86_get(cpu, operand->number, 1));
		x86_set(cpu, operand->number, 2, value);
	} else {
		x86_set(cpu, operand->number, operand->size, value);
	}
}

void x86_push(struct x86_cpu *cpu, unsigned int size, struct x86_value value)
{
	struct x86_value top =
		x86_apply(&cpu->pool, X86_SUB, 8, cpu->general[X86_RSP], x86_known(size));

	x86_store(cpu, top, size, value);
	x86_set(cpu, X86_RSP, 8, top);
}

struct x86_value x86_pop(struct x86_cpu *cpu, unsigned int size)
{
	struct x86_value top = cpu->general[X86_RSP];
	struct x86_value value = x86_load(cpu, top, size);

	x86_set(cpu, X86_RSP, 8, x86_apply(&cpu->pool, X86_ADD, 8, top, x86_known(size)));
	return value;
}

void x86_run_stop(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	x86_stop(cpu, (enum x86_stop)instruction->variant);
}

void x86_run_opaque(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *memory = &instruction->operands[0];

	if (instruction->loads)
		x86_note_load(cpu, x86_address(cpu, memory));
	if (instruction->stores)
		x86_store(cpu, x86_address(cpu, memory), memory->size, x86_unknown());
	for (unsigned int left = instruction->general_written; left; left &= left - 1)
		x86_set(cpu, (unsigned int)__builtin_ctz(left), 8, x86_unknown());
	for (unsigned int left = instruction->vectors_written; left; left &= left - 1)
		for (unsigned int lane = 0; lane < X86_LANES; lane++)
			cpu->vectors[__builtin_ctz(left)][lane] = x86_unknown();
	x86_flags_forget(&cpu->flags, instruction->flags_written);
}
