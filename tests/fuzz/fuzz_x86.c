/* Walks arbitrary bytes. The input is the registers, and then fills all memory, over and over. */
#include <stdlib.h>
#include <string.h>

#include "capture/timer/x86/pick.h"
#include "support/walk_result.h"

struct input {
	const uint8_t *bytes;
	size_t size;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t read_code(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct input *input = context;
	size_t offset = address % input->size;

	if (size > input->size - offset)
		size = input->size - offset;
	memcpy(bytes, input->bytes + offset, size);
	return size;
}

static bool read_data(void *context, uint64_t address, void *bytes, size_t size)
{
	if (size > 8)
		abort();
	return read_code(context, address, bytes, size) == size;
}

static void check(const struct x86_window *window)
{
	struct x86_pick picks[X86_MAX_PICKS];
	uint64_t seed = window->instructions;

	if (window->stop == X86_RUNNING || window->count > X86_MAX_LOADS)
		abort();
	for (unsigned int i = x86_pick(window->loads, window->count, 1000, &seed, picks); i--;)
		if (picks[i].index >= window->count)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct x86_registers registers, end;
	struct x86_walker *walker;
	struct input input;
	const struct x86_target target = { read_code, read_data, &input };
	uint64_t known_flags;
	uint32_t known;

	if (size <= sizeof(registers))
		return 0;
	walker = x86_walker_new();
	if (!walker)
		return 0;
	memcpy(&registers, data, sizeof(registers));
	input = (struct input){ data + sizeof(registers), size - sizeof(registers) };
	check(x86_walk(walker, &target, &registers, 2048));
	x86_walk_result(walker, &end, &known, &known_flags);
	check(x86_walk_back(walker, &target, &registers));
	x86_walker_free(walker);
	return 0;
}
