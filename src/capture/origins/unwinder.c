#include "capture/origins/unwinder.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/mman.h>

#define OPEN_FILES_MAX 64

/* As DWARF numbers the registers. */
#ifdef __aarch64__
enum {
	DWARF_FRAME_POINTER = 29,
	DWARF_STACK_POINTER = 31
};
#else
enum {
	DWARF_FRAME_POINTER = 6,
	DWARF_STACK_POINTER = 7
};
#endif

struct unwind_file {
	uint64_t device, inode;
	struct elf_file file; /* closed if it could not be opened */
	Dwarf_CFI *tables;
};

int unwinder_select(struct unwinder *unwinder, pid_t pid)
{
	int ret = proc_maps_read(&unwinder->maps, unwinder->root, pid);

	unwinder->pid = pid;
	return ret == -ENOMEM ? ret : 0;
}

static void close_files(struct unwinder *unwinder)
{
	vec_foreach(known, &unwinder->files) {
		dwarf_cfi_end(known->tables);
		elf_file_close(&known->file);
	}
	unwinder->files.count = 0;
}

void unwinder_free(struct unwinder *unwinder)
{
	close_files(unwinder);
	vec_free(&unwinder->files);
	proc_maps_free(&unwinder->maps);
	names_free(&unwinder->paths);
}

/* NULL if out of memory. */
static const struct unwind_file *find_file(struct unwinder *unwinder, const struct proc_map *map)
{
	struct unwind_file file = { (uint64_t)map->major << 32 | map->minor, map->inode };

	vec_foreach(known, &unwinder->files)
		if (known->device == file.device && known->inode == file.inode && known->tables)
			return known;
	if (unwinder->files.count == OPEN_FILES_MAX)
		close_files(unwinder);
	if (vec_reserve(&unwinder->files, unwinder->files.count + 1))
		return NULL;
	if (elf_file_open_mapped(&file.file, unwinder->root, unwinder->pid, map))
		file.tables = dwarf_getcfi_elf(file.file.elf);
	unwinder->files.items[unwinder->files.count++] = file;
	return vec_last(&unwinder->files);
}

/* The tables go by the addresses that the file was linked for. */
static Dwarf_Frame *find_rules(const struct unwind_file *file, uint64_t offset)
{
	Dwarf_Frame *rules = NULL;
	GElf_Phdr segment;

	for (int i = 0; file->tables && gelf_getphdr(file->file.elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
			return dwarf_cfi_addrframe(file->tables,
						   offset - segment.p_offset + segment.p_vaddr,
						   &rules)
				       ? NULL
				       : rules;
	return NULL;
}

/* The caller's stack pointer, or 0. Compilers give it as a register plus an offset. */
static uint64_t frame_address(Dwarf_Frame *rules, const struct stack_registers *registers)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(rules, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx)
		return 0;
	if (ops->number == DWARF_STACK_POINTER)
		return registers->sp + ops->number2;
	return ops->number == DWARF_FRAME_POINTER ? registers->frame_pointer + ops->number2 : 0;
}

/* The caller's value of a register, which is @current unless the function saved it; or 0. */
static uint64_t restore(Dwarf_Frame *rules, int number, uint64_t current, uint64_t frame,
			const struct stack_copy *stack)
{
	Dwarf_Op room[3], *ops;
	uint64_t at;
	size_t count;

	if (dwarf_frame_register(rules, number, room, &ops, &count))
		return 0;
	if (!count)
		return current;
	if (count > 2 || ops[0].atom != DW_OP_call_frame_cfa ||
	    (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return 0;
	at = frame + (count == 2 ? ops[1].number : 0) - stack->registers.sp;
	return at < stack->size && stack->size - at >= sizeof(uint64_t)
		       ? load_u64(stack->bytes + at)
		       : 0;
}

/* Makes @registers the caller's. The ip is 0 if that cannot be done. */
static void step_out(Dwarf_Frame *rules, struct stack_registers *registers,
		     const struct stack_copy *stack)
{
	uint64_t frame = rules ? frame_address(rules, registers) : 0;

	if (frame < registers->sp || !frame) {
		registers->ip = 0;
		return;
	}
	*registers = (struct stack_registers){
		.ip = restore(rules, dwarf_frame_info(rules, NULL, NULL, NULL), registers->link,
			      frame, stack),
		.sp = frame,
		.frame_pointer =
			restore(rules, DWARF_FRAME_POINTER, registers->frame_pointer, frame, stack),
	};
}

int unwinder_walk(struct unwinder *unwinder, const struct stack_copy *stack,
		  struct allocation_site *site)
{
	struct stack_registers registers = stack->registers;

	site->pid = (uint32_t)unwinder->pid;
	for (site->depth = 0; registers.ip && site->depth < CALL_CHAIN_MAX; site->depth++) {
		/* The byte before a return address is in the call, even at a function's end. */
		const struct proc_map *map = proc_maps_find(&unwinder->maps, registers.ip - 1);
		struct call_frame *frame = &site->frames[site->depth];
		const struct unwind_file *file;
		Dwarf_Frame *rules;

		if (!map || !map->inode || !(map->protection & PROT_EXEC))
			break;
		file = find_file(unwinder, map);
		if (!file)
			return -ENOMEM;
		*frame = (struct call_frame){ names_add(&unwinder->paths, map->name),
					      registers.ip - 1 - map->start + map->offset,
					      map->inode, file->file.build_id };
		if (!frame->path)
			return -ENOMEM;
		rules = find_rules(file, frame->offset);
		step_out(rules, &registers, stack);
		free(rules);
	}
	return 0;
}
