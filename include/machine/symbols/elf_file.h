/* Programs and libraries: what identifies them, and their functions and variables. */
#pragma once

#include <sys/stat.h>

#include "machine/proc/maps.h"
#include "machine/symbols/symbol_table.h"

#define BUILD_ID_MAX 20

struct build_id {
	uint8_t size; /* 0 if there is none, or it is longer than the kernel would record */
	uint8_t bytes[BUILD_ID_MAX];
};

struct build_id_text {
	char text[2 * BUILD_ID_MAX + 1];
};

struct build_id_text build_id_format(const struct build_id *build_id);

struct elf_file {
	int fd;
	struct Elf *elf;
	struct stat status;
	struct build_id build_id;
};

/*
 * Opens the path that @format gives. The path may come from a stranger, so only a regular file is
 * ever opened. False if there is none or it is not ELF; there is then nothing to close.
 */
bool elf_file_open(struct elf_file *file, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same for the very file that @map of process @pid maps, even if it has been deleted. */
bool elf_file_open_mapped(struct elf_file *file, const struct sysroot *root, pid_t pid,
			  const struct proc_map *map);
void elf_file_close(struct elf_file *file);

enum symbol_kind {
	SYMBOL_FUNCTIONS,
	SYMBOL_VARIABLES, /* those in .bss get offsets that go on from the end of their segment */
};

/*
 * Fills @table with the symbols of @file, by their offsets in it. If it is stripped, its debug
 * file is looked for by build id and by debug link below each of @roots, which ends with NULL.
 * @path is the file's own, without a root.
 */
int elf_file_read_symbols(const struct elf_file *file, enum symbol_kind kind, const char *path,
			  const char *const *roots, struct symbol_table *table);
