#include "machine/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define SEGMENTS_MAX 16

struct segments {
	GElf_Phdr items[SEGMENTS_MAX];
	size_t count;
	enum symbol_kind kind; /* of what is sought in them */
};

struct build_id_text build_id_format(const struct build_id *build_id)
{
	struct build_id_text hex = { "" };

	for (size_t i = 0; i < build_id->size; i++) {
		hex.text[2 * i] = "0123456789abcdef"[build_id->bytes[i] >> 4];
		hex.text[2 * i + 1] = "0123456789abcdef"[build_id->bytes[i] & 15];
	}
	return hex;
}

/* Opening a device can act on it, and the files of /proc, which have no size, can block. */
static bool is_plain_file(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_size >= (off_t)sizeof(Elf32_Ehdr);
}

bool elf_file_open(struct elf_file *file, const char *format, ...)
{
	char path[PATH_MAX];
	const void *bytes;
	va_list args;
	ssize_t size;

	*file = (struct elf_file){ .fd = -1 };
	va_start(args, format);
	size = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if ((size_t)size < sizeof(path) && !stat(path, &file->status) &&
	    is_plain_file(&file->status))
		file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	/* It is read and not mapped, since a mapped file that shrinks kills its reader. */
	if (file->fd >= 0 && !fstat(file->fd, &file->status) && is_plain_file(&file->status) &&
	    elf_version(EV_CURRENT) != EV_NONE)
		file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) != ELF_K_ELF) {
		elf_file_close(file);
		return false;
	}
	size = dwelf_elf_gnu_build_id(file->elf, &bytes);
	if (size > 0 && size <= BUILD_ID_MAX) {
		file->build_id.size = (uint8_t)size;
		memcpy(file->build_id.bytes, bytes, (size_t)size);
	}
	return true;
}

bool elf_file_open_mapped(struct elf_file *file, const struct sysroot *root, pid_t pid,
			  const struct proc_map *map)
{
	const char *top = root->path ? root->path : "";

	/* map_files leads even to a deleted file, but opening it needs privileges. */
	if (!elf_file_open(file, "%s/proc/%d/map_files/%" PRIx64 "-%" PRIx64, top, pid, map->start,
			   map->end) &&
	    !elf_file_open(file, "%s/proc/%d/root%s", top, pid, map->name))
		return false;
	if (file->status.st_ino == map->inode)
		return true;
	elf_file_close(file);
	file->build_id.size = 0;
	return false;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	file->elf = NULL;
	file_close(&file->fd);
}

static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

static void find_segments(Elf *elf, struct segments *segments)
{
	GElf_Phdr header;

	for (int i = 0; segments->count < SEGMENTS_MAX && gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD &&
		    (segments->kind == SYMBOL_VARIABLES || header.p_flags & PF_X))
			segments->items[segments->count++] = header;
}

/* Prefers malloc to __libc_malloc, and a name that is exported to one that is not. */
static uint32_t rank_of(const GElf_Sym *symbol, const char *name)
{
	return (uint32_t)MIN_OF(strspn(name, "_"), 3) * 4 +
	       (GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? 2U : 0U) + (strchr(name, '@') != NULL);
}

static int add_symbol(struct symbol_table *table, const struct segments *segments,
		      const GElf_Sym *symbol, const char *name)
{
	for (size_t i = 0; name && i < segments->count; i++) {
		const GElf_Phdr *segment = &segments->items[i];
		uint64_t within = symbol->st_value - segment->p_vaddr;

		if (within < segment->p_memsz)
			return symbol_table_add(table, segment->p_offset + within, symbol->st_size,
						name, rank_of(symbol, name));
	}
	return 0;
}

static bool is_wanted(const struct segments *segments, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF)
		return false;
	return segments->kind == SYMBOL_VARIABLES ? type == STT_OBJECT
						  : type == STT_FUNC || type == STT_GNU_IFUNC;
}

static int add_symbols(struct symbol_table *table, const struct segments *segments, Elf *elf,
		       uint32_t section_type)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(elf, section_type, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;
	int ret = 0;

	for (int i = 0; !ret && data && i < INT_MAX && gelf_getsym(data, i, &symbol); i++)
		if (is_wanted(segments, &symbol))
			ret = add_symbol(table, segments, &symbol,
					 elf_strptr(elf, header.sh_link, symbol.st_name));
	return ret;
}

/* The CRC-32 of zip and Ethernet, which a debug link holds. */
static bool has_checksum(int fd, uint32_t wanted)
{
	uint32_t steps[256], sum = UINT32_MAX;
	uint8_t bytes[16 * KIB];
	ssize_t got;

	for (uint32_t i = 0; i < ARRAY_SIZE(steps); i++) {
		steps[i] = i;
		for (int bit = 0; bit < 8; bit++)
			steps[i] = steps[i] >> 1 ^ (steps[i] & 1 ? 0xedb88320 : 0);
	}
	for (uint64_t at = 0; (got = file_read_at(fd, bytes, sizeof(bytes), at)) > 0;
	     at += (size_t)got)
		for (ssize_t i = 0; i < got; i++)
			sum = steps[(sum ^ bytes[i]) & 0xff] ^ sum >> 8;
	return !got && ~sum == wanted;
}

/* Closes @debug unless it was split off @file and has symbols. */
static bool keep_debug_file(struct elf_file *debug, const struct elf_file *file, uint32_t checksum)
{
	GElf_Shdr header;

	if (find_section(debug->elf, SHT_SYMTAB, &header) &&
	    (file->build_id.size
		     ? !memcmp(&debug->build_id, &file->build_id, sizeof(file->build_id))
		     : has_checksum(debug->fd, checksum)))
		return true;
	elf_file_close(debug);
	return false;
}

static bool open_debug_file(struct elf_file *debug, const struct elf_file *file, const char *path,
			    const char *root)
{
	/* What goes before and after the program's folder. */
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { DEBUG_FOLDER, "" } };
	struct build_id_text id = build_id_format(&file->build_id);
	const char *slash = strrchr(path, '/');
	GElf_Word checksum = 0;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);

	if (file->build_id.size &&
	    elf_file_open(debug, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id.text,
			  id.text + 2) &&
	    keep_debug_file(debug, file, checksum))
		return true;
	for (size_t i = 0; link && slash && i < ARRAY_SIZE(places); i++)
		if (elf_file_open(debug, "%s%s%.*s%s/%s", root, places[i][0], (int)(slash - path),
				  path, places[i][1], link) &&
		    keep_debug_file(debug, file, checksum))
			return true;
	return false;
}

int elf_file_read_symbols(const struct elf_file *file, enum symbol_kind kind, const char *path,
			  const char *const *roots, struct symbol_table *table)
{
	struct segments segments = { .kind = kind };
	struct elf_file debug;
	int ret;

	/* A debug file has the program's addresses, but not its offsets. */
	find_segments(file->elf, &segments);
	for (size_t i = 0; i < segments.count; i++)
		table->end = MAX_OF(table->end, add_saturating(segments.items[i].p_offset,
							       segments.items[i].p_memsz));
	ret = add_symbols(table, &segments, file->elf, SHT_SYMTAB);
	for (; !ret && !table->symbols.count && *roots; roots++) {
		if (!open_debug_file(&debug, file, path, *roots))
			continue;
		ret = add_symbols(table, &segments, debug.elf, SHT_SYMTAB);
		elf_file_close(&debug);
	}
	ret = ret ? ret : add_symbols(table, &segments, file->elf, SHT_DYNSYM);
	symbol_table_sort(table);
	return ret;
}
