#include "capture/timer/x86/wait.h"

#include "capture/timer/x86/look_back.h"

#define NEARBY 16	      /* instructions that are looked at on either side of the tick */
#define REPLAYED 8	      /* the most that are run again to rebuild an address */
#define TRIP_INSTRUCTIONS 200 /* the longest loop that is followed to its next trip */

struct search {
	struct x86_walker *walker;
	const struct x86_target *target;
	const struct x86_registers *registers;
	struct x86_instruction before[NEARBY]; /* the nearest first */
	unsigned int count;
};

static const struct x86_operand *memory_operand(const struct x86_instruction *instruction)
{
	for (unsigned int i = 0; i < instruction->count; i++)
		if (instruction->operands[i].kind == X86_OPERAND_MEMORY)
			return instruction->loads || instruction->stores ? &instruction->operands[i]
									 : NULL;
	return NULL;
}

static bool may_miss(const struct x86_operand *operand)
{
	return operand && operand->segment == X86_FLAT && operand->number != X86_RSP &&
	       operand->number != X86_NEXT_IP;
}

static bool is_lost(unsigned int number, uint16_t overwritten)
{
	return number == X86_VECTOR_INDEX || (number < X86_REGISTERS && overwritten >> number & 1);
}

static uint64_t address_of(const struct x86_operand *operand, const struct x86_registers *registers,
			   uint16_t overwritten)
{
	uint64_t address = operand->constant;

	if (is_lost(operand->number, overwritten) || is_lost(operand->index, overwritten))
		return 0;
	if (operand->number < X86_REGISTERS)
		address += registers->general[operand->number];
	if (operand->index < X86_REGISTERS)
		address += registers->general[operand->index] * operand->scale;
	return operand->address_size < 8 ? (uint32_t)address : address;
}

static uint64_t address_at(const struct x86_window *window, uint64_t ip)
{
	for (unsigned int i = 0; i < window->count; i++)
		if (window->loads[i].ip == ip)
			return window->loads[i].address;
	return 0;
}

/* Runs the last few instructions again, from the registers that they have left alone. */
static uint64_t replay_address(const struct search *search, uint64_t ip)
{
	struct x86_registers earlier = *search->registers;
	uint64_t address = 0;

	for (unsigned int i = 0; !address && i < search->count && i < REPLAYED; i++) {
		if (search->before[i].branches)
			break;
		earlier.ip -= search->before[i].length;
		earlier.unknown |= search->before[i].general_written;
		if (i)
			address = address_at(
				x86_walk(search->walker, search->target, &earlier, i + 1), ip);
	}
	return address;
}

static uint64_t recover_address(const struct search *search, uint64_t ip)
{
	uint16_t written = search->before[0].general_written;
	uint64_t address = replay_address(search, ip), word;

	if (!address)
		address = address_at(x86_walk(search->walker, search->target, search->registers,
					      TRIP_INSTRUCTIONS),
				     ip);
	if (address || !written)
		return address;
	address = search->registers->general[__builtin_ctz(written)];
	return search->target->read_data(search->target->context, address, &word, 1) ? address : 0;
}

static bool is_comparison(const struct x86_instruction *instruction)
{
	return instruction->loads && !instruction->stores && !instruction->general_written &&
	       instruction->flags_written && may_miss(memory_operand(instruction));
}

static bool leads_to(const struct x86_instruction *branch, uint64_t end, uint64_t ip)
{
	return branch->branches && branch->count && !branch->general_written &&
	       branch->operands[0].kind == X86_OPERAND_IMMEDIATE &&
	       (end == ip || end + branch->operands[0].constant == ip);
}

static struct x86_wait compared(const struct search *search,
				const struct x86_instruction *comparison, uint64_t ip)
{
	return (struct x86_wait){ X86_WAIT_LOAD, ip,
				  address_of(memory_operand(comparison), search->registers, 0) };
}

/* A comparison and the branch on it retire as one, so the tick lands wherever the branch went. */
static struct x86_wait find_comparison(const struct search *search, struct x86_instruction *after,
				       unsigned int after_count)
{
	const struct x86_instruction *before = search->before;
	uint64_t ip = search->registers->ip, end = ip;

	for (unsigned int i = 0; i + 1 < search->count; end -= before[i++].length)
		if (leads_to(&before[i], end, ip) && is_comparison(&before[i + 1]))
			return compared(search, &before[i + 1],
					end - before[i].length - before[i + 1].length);
	end = ip;
	for (unsigned int i = 0; i + 1 < after_count; end += after[i++].length)
		if (leads_to(&after[i + 1], end + after[i].length + after[i + 1].length, ip) &&
		    is_comparison(&after[i]))
			return compared(search, &after[i], end);
	return (struct x86_wait){ search->count ? X86_WAIT_NONE : X86_WAIT_NO_CODE };
}

static struct x86_wait interrupted_repeat(const struct x86_instruction *instruction,
					  const struct x86_registers *registers)
{
	bool reads = instruction->general_written >> X86_RSI & 1;
	uint64_t source = registers->general[X86_RSI], destination = registers->general[X86_RDI];

	return reads ? (struct x86_wait){ X86_WAIT_COPY, registers->ip, source, destination }
		     : (struct x86_wait){ X86_WAIT_STORE, registers->ip, destination };
}

struct x86_wait x86_find_wait(struct x86_walker *walker, const struct x86_target *target,
			      const struct x86_registers *registers)
{
	struct search search = { walker, target, registers };
	const struct x86_instruction *last = search.before;
	struct x86_instruction after[NEARBY];
	unsigned int after_count = x86_decode_from(walker, target, registers->ip, after, NEARBY);
	struct x86_wait wait;

	if (after_count && after->repeat)
		return interrupted_repeat(after, registers);
	search.count = x86_decode_before(walker, target, registers->ip, search.before, NEARBY);
	if (search.count && last->repeat) {
		wait = interrupted_repeat(last, registers);
		/* The pointers have gone past the end. */
		wait.ip -= last->length;
		wait.address--;
		wait.destination--;
		return wait;
	}
	if (!search.count || last->branches || !may_miss(memory_operand(last)))
		return find_comparison(&search, after, after_count);
	wait = (struct x86_wait){
		last->loads ? X86_WAIT_LOAD : X86_WAIT_STORE, registers->ip - last->length,
		address_of(memory_operand(last), registers, last->general_written)
	};
	if (!wait.address && last->loads)
		wait.address = recover_address(&search, wait.ip);
	return wait;
}
