#include "model/symbols/symbolizer.h"

#include <inttypes.h>
#include <time.h>

#include "base/units.h"
#include "machine/symbols/demangler.h"

/* A container's file can be reached only through a process of it that still runs. */
#define ATTEMPTS_MAX 16
#define FILES_NAMED_IN_NOTE 3

struct jit {
	uint64_t pid;
	struct code *code;
};

void symbolizer_init(struct symbolizer *symbolizer, const struct recording *recording,
		     const struct sysroot *root)
{
	const char *recorded_boot = recording->machine.boot_id;
	char boot[sizeof(recording->machine.boot_id)] = "";
	struct timespec now;

	*symbolizer = (struct symbolizer){ .recording = recording,
					   .root = root,
					   .jits = HASH_INIT(struct jit, sizeof(uint64_t)) };
	if (!root)
		return;
	sysroot_read_line(root, boot, sizeof(boot), "/proc/sys/kernel/random/boot_id");
	clock_gettime(CLOCK_REALTIME, &now);
	symbolizer->wall_at_zero =
		(uint64_t)now.tv_sec * NS_PER_SEC + (uint64_t)now.tv_nsec - monotonic_ns();
	/* perf's files have no boot id: one of this machine must be younger than this boot. */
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
	hash_free(&symbolizer->jits);
	kernel_symbols_free(&symbolizer->kernel);
}

static struct code *add_code(struct symbolizer *symbolizer, const struct mapping *mapping)
{
	struct code *code = calloc(1, sizeof(*code));

	if (!code || vec_append(&symbolizer->codes, code)) {
		free(code);
		return NULL;
	}
	code->mapping = mapping;
	return code;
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
	if (!code || code->was_found || mapping->kind != MAPPING_FILE || !symbolizer->root ||
	    code->attempts == ATTEMPTS_MAX || code->last_process == process->serial)
		return code;
	code->attempts++;
	code->last_process = process->serial;
	return symbolizer_find_file(symbolizer, code, process, time) ? NULL : code;
}

static struct code *jit_code(struct symbolizer *symbolizer, const struct process *process)
{
	struct jit *jit = hash_insert(&symbolizer->jits, &process->pid);

	if (!jit || (jit->code && jit->code->last_process == process->serial))
		return jit ? jit->code : NULL;
	/* The map on disk can only be that of the last process with this pid. */
	if (jit->code)
		symbol_table_free(&jit->code->table);
	jit->code = add_code(symbolizer, NULL);
	if (!jit->code)
		return NULL;
	jit->code->last_process = process->serial;
	return symbolizer->root && symbolizer_find_jit(symbolizer, jit->code, process) ? NULL
										       : jit->code;
}

static bool may_hold_jit_code(const struct mapping *mapping)
{
	if (mapping->kind == MAPPING_FILE)
		return !mapping->build_id && (string_starts(mapping->name, "/memfd:") ||
					      string_starts(mapping->name, "/dev/zero") ||
					      string_starts(mapping->name, "/anon_hugepage"));
	return mapping->kind != MAPPING_KERNEL && mapping->kind != MAPPING_SPECIAL;
}

static uint64_t function_start(struct symbolizer *symbolizer, struct code_location location)
{
	struct recent_location *recent = &symbolizer->recent[location.address % RECENT_LOCATIONS];
	const struct symbol *symbol;

	if (likely(recent->location.address == location.address &&
		   recent->location.code == location.code))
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

		if (mapping && mapping->kind == MAPPING_KERNEL)
			ret = load_kernel_symbols(symbolizer, notes);
		if ((*code)->attempts && !(*code)->was_found && missing++ < FILES_NAMED_IN_NOTE)
			buffer_printf(&named, "%s%s", named.size ? ", " : "",
				      mapping ? mapping->name : "");
	}
	if (missing > FILES_NAMED_IN_NOTE)
		buffer_printf(&named, " and %zu more", missing - FILES_NAMED_IN_NOTE);
	if (missing)
		notes_add(
			notes, NOTE_INFO, "symbol_files_missing",
			"Code is shown by its offset in files that are missing here or are not the recorded build: %s. Give --sysroot a folder that holds them.",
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
	const char *slash;

	if (symbol)
		return demangle_name(names, symbol_name(&location.code->table, symbol));
	if (mapping && mapping->kind == MAPPING_KERNEL) {
		const struct kernel_symbol *function =
			kallsyms_find(&symbolizer->kernel.table, location.address);

		if (function)
			return names_add(names, function->name);
	} else if (mapping) {
		slash = strrchr(mapping->name, '/');
		return names_format(names, "%s+%#" PRIx64, slash ? slash + 1 : mapping->name,
				    location.address);
	}
	return location.address ? names_format(names, "%#" PRIx64, location.address)
				: names_add(names, UNKNOWN_NAME);
}
