#include "model/symbols/symbolizer.h"

#include <inttypes.h>
#include <time.h>

#include "base/units.h"
#include "machine/symbols/demangler.h"

/* A container's file can be reached only through a process of it that still runs. */
#define ATTEMPTS_MAX 16
#define FILES_NAMED_IN_NOTE 3
#define FILE_RANGES_MAX 8 /* that a loader makes of one file */
#define NO_SYMBOL UINT64_MAX

void symbolizer_init(struct symbolizer *symbolizer, const struct recording *recording,
		     const struct sysroot *root)
{
	const char *recorded_boot = recording->machine.boot_id;
	char boot[sizeof(recording->machine.boot_id)] = "";

	*symbolizer = (struct symbolizer){ .recording = recording, .root = root };
	if (!root)
		return;
	sysroot_read_line(root, boot, sizeof(boot), "/proc/sys/kernel/random/boot_id");
	symbolizer->wall_at_zero = clock_ns(CLOCK_REALTIME) - monotonic_ns();
	/*
	 * perf's files have no boot id, so a file from this machine counts as this boot's if it is
	 * newer than the boot.
	 */
	symbolizer->is_same_boot =
		*recorded_boot
			? string_equal(recorded_boot, boot)
			: recording->map_origin == MAP_LIVE &&
				  recording->modified >= symbolizer->wall_at_zero / NS_PER_SEC;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	vec_foreach(code, &symbolizer->codes) {
		symbol_table_free(&(*code)->table);
		free(*code);
	}
	vec_free(&symbolizer->codes);
	vec_free(&symbolizer->files);
	vec_free(&symbolizer->variables);
	hash_free(&symbolizer->jits);
	kernel_symbols_free(&symbolizer->kernel);
}

static struct code *add_code(struct symbolizer *symbolizer, const struct mapping *mapping)
{
	struct code *code = vec_push_new(&symbolizer->codes);

	if (code)
		code->mapping = mapping;
	return code;
}

/* Looks for the file of @code, unless that has been tried often enough. NULL if out of memory. */
static struct code *with_symbols(struct symbolizer *symbolizer, struct code *code,
				 const struct process *process, uint64_t time)
{
	if (!code || code->was_found || code->mapping->kind != MAPPING_FILE || !symbolizer->root ||
	    code->attempts == ATTEMPTS_MAX || code->last_process == process->serial)
		return code;
	code->attempts++;
	code->last_process = process->serial;
	return symbolizer_find_file(symbolizer, code, process, time) ? NULL : code;
}

static struct code *file_code(struct symbolizer *symbolizer, const struct mapping *mapping,
			      const struct process *process, uint64_t time)
{
	struct code *code;

	if (unlikely(mapping->index >= symbolizer->files.count) &&
	    vec_extend(&symbolizer->files, (size_t)mapping->index + 1))
		return NULL;
	code = symbolizer->files.items[mapping->index];
	if (unlikely(!code))
		code = symbolizer->files.items[mapping->index] = add_code(symbolizer, mapping);
	return with_symbols(symbolizer, code, process, time);
}

static struct code *jit_code(struct symbolizer *symbolizer, const struct process *process)
{
	size_t *number = hash_number(&symbolizer->jits, &process->pid, sizeof(process->pid));
	struct code *code = number && *number ? symbolizer->codes.items[*number - 1] : NULL;

	if (!number || (code && code->last_process == process->serial))
		return code;
	/* The map on disk can only be that of the last process with this pid. */
	if (code)
		symbol_table_free(&code->table);
	code = add_code(symbolizer, NULL);
	if (!code)
		return NULL;
	*number = symbolizer->codes.count;
	code->last_process = process->serial;
	return symbolizer->root && symbolizer_find_jit(symbolizer, code, process) ? NULL : code;
}

static bool may_hold_jit_code(const struct mapping *mapping)
{
	if (mapping->kind == MAPPING_FILE)
		return !mapping->build_id && (string_starts(mapping->name, "/memfd:") ||
					      string_starts(mapping->name, "/dev/zero") ||
					      string_starts(mapping->name, "/anon_hugepage"));
	return mapping->kind != MAPPING_KERNEL && mapping->kind != MAPPING_SPECIAL;
}

/* The address itself if it is in no known function. */
static uint64_t function_start(struct symbolizer *symbolizer, struct code_location location)
{
	struct recent_location *recent = &symbolizer->recent[location.address % RECENT_LOCATIONS];
	const struct symbol *symbol;

	if (recent->location.address == location.address && recent->location.code == location.code)
		return recent->function;
	symbol = symbol_table_find(&location.code->table, location.address);
	*recent = (struct recent_location){ location, symbol ? symbol->start : location.address };
	return recent->function;
}

int symbolizer_locate(struct symbolizer *symbolizer, const struct process *process,
		      const struct mapped_range *range, const struct sample *sample,
		      struct code_location *location)
{
	location->address = sample_ip(sample);
	if (unlikely(may_hold_jit_code(range->mapping))) {
		location->code = jit_code(symbolizer, process);
	} else {
		location->code =
			file_code(symbolizer, range->mapping, process, sample_time(sample));
		location->address += range->offset - range->start;
	}
	if (!location->code)
		return -ENOMEM;
	location->address = function_start(symbolizer, *location);
	return 0;
}

int symbolizer_locate_in_file(struct symbolizer *symbolizer, const struct process *process,
			      const struct mapping *file, uint64_t offset, uint64_t time,
			      struct code_location *location)
{
	*location = (struct code_location){ file_code(symbolizer, file, process, time), offset };
	return location->code ? 0 : -ENOMEM;
}

/* The part of .bss that does not share a page with .data is an anonymous mapping just after it. */
static const struct mapped_range *file_range_of(const struct process *process,
						const struct mapped_range *range)
{
	if (range->mapping->kind == MAPPING_ANONYMOUS || range->mapping->kind == MAPPING_HEAP)
		range = address_space_find(process->ranges, range->start - 1);
	return range && range->mapping->kind == MAPPING_FILE && !range->mapping->is_shared_memory
		       ? range
		       : NULL;
}

/* Of the mappings that were there before the recording, only those of code have a build id. */
static const struct mapping *best_proof(const struct process *process,
					const struct mapped_range *range)
{
	const struct mapping *own = range->mapping;

	for (size_t i = 0; range && i < FILE_RANGES_MAX && range->mapping->name == own->name; i++) {
		if (range->mapping->build_id)
			return range->mapping;
		range = address_space_find(process->ranges, range->start - 1);
	}
	return own;
}

static struct code *variables_of(struct symbolizer *symbolizer, const struct process *process,
				 const struct mapped_range *range)
{
	size_t index = range->mapping->index;
	const struct mapping *proof;
	struct code **known;

	if (likely(index < symbolizer->variables.count && symbolizer->variables.items[index]))
		return symbolizer->variables.items[index];
	proof = best_proof(process, range);
	if (vec_extend(&symbolizer->variables, MAX_OF(index, proof->index) + 1))
		return NULL;
	known = &symbolizer->variables.items[proof->index];
	if (!*known && (*known = add_code(symbolizer, proof)))
		(*known)->kind = SYMBOL_VARIABLES;
	return symbolizer->variables.items[index] = *known;
}

int symbolizer_locate_variable(struct symbolizer *symbolizer, const struct process *process,
			       const struct mapped_range *range, uint64_t address, uint64_t time,
			       struct code_location *location)
{
	const struct symbol *symbol;
	const struct code *code;
	uint64_t offset;

	range = file_range_of(process, range);
	if (!range)
		return 0;
	code = with_symbols(symbolizer, variables_of(symbolizer, process, range), process, time);
	if (!code)
		return -ENOMEM;
	offset = range->offset + (address - range->start);
	if (offset >= code->table.end)
		return 0;
	symbol = symbol_table_find(&code->table, offset);
	*location = (struct code_location){ code, symbol ? symbol->start : NO_SYMBOL };
	return 0;
}

const char *symbolizer_variable_name(const struct symbolizer *symbolizer,
				     const struct mapping *file, uint64_t offset)
{
	const struct symbol_table *table = &symbolizer->variables.items[file->index]->table;
	const struct symbol *symbol = symbol_table_find(table, offset);

	return symbol ? symbol_name(table, symbol) : NULL;
}

static int load_kernel_symbols(struct symbolizer *symbolizer, struct notes *notes)
{
	int ret = kernel_symbols_load(&symbolizer->kernel, symbolizer->recording,
				      &(struct error){ 0 });

	if (!symbolizer->kernel.table.symbols.count)
		notes_add(
			notes, NOTE_INFO, "no_kernel_symbols",
			"Kernel code is shown by address: the symbols of the recorded boot are not at hand.");
	return ret == -ENOMEM ? ret : 0;
}

int symbolizer_finish(struct symbolizer *symbolizer, struct notes *notes)
{
	struct buffer named = { 0 };
	size_t missing = 0;
	int ret = 0;

	vec_foreach(code, &symbolizer->codes) {
		const struct mapping *mapping = (*code)->mapping;

		if (!mapping)
			continue;
		if (mapping->kind == MAPPING_KERNEL)
			ret = load_kernel_symbols(symbolizer, notes);
		/* Any file may be mapped as data; only a build id shows that it is a program. */
		if ((*code)->kind == SYMBOL_VARIABLES && !mapping->build_id)
			continue;
		if ((*code)->attempts && !(*code)->was_found && missing++ < FILES_NAMED_IN_NOTE)
			buffer_printf(&named, "%s%s", named.size ? ", " : "", mapping->name);
	}
	if (missing > FILES_NAMED_IN_NOTE)
		buffer_printf(&named, " and %zu more", missing - FILES_NAMED_IN_NOTE);
	if (missing)
		notes_add(
			notes, NOTE_INFO, "symbol_files_missing",
			"Code is shown by its offset, and variables by their mapping, for files that are missing here or are not the recorded build: %s. Give --sysroot a folder that holds them.",
			buffer_string(&named));
	ret = ret ? ret : buffer_status(&named);
	buffer_free(&named);
	return ret;
}

const char *symbolizer_name(struct symbolizer *symbolizer, struct code_location location,
			    struct names *names)
{
	const struct symbol *symbol = symbol_table_find(&location.code->table, location.address);
	const struct mapping *mapping = location.code->mapping;

	if (symbol)
		return demangle_name(names, symbol_name(&location.code->table, symbol));
	if (mapping && mapping->kind == MAPPING_KERNEL) {
		const struct kernel_symbol *function =
			kallsyms_find(&symbolizer->kernel.table, location.address);

		if (function)
			return names_add(names, function->name);
	} else if (mapping) {
		return names_format(names, "%s+%#" PRIx64, basename(mapping->name),
				    location.address);
	}
	return location.address ? names_format(names, "%#" PRIx64, location.address)
				: names_add(names, UNKNOWN_NAME);
}
