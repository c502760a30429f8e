#include "machine/symbols/kcore.h"

#include <elf.h>

#include "base/file.h"
#include "base/vec.h"

#define NO_PHYSICAL_ADDRESS UINT64_MAX

static bool is_physical(const Elf64_Phdr *segment)
{
	return segment->p_type == PT_LOAD && segment->p_paddr != NO_PHYSICAL_ADDRESS;
}

/* In /proc/kcore all RAM has one offset from its physical address. The kernel image has another. */
static int find_layout(struct kcore_layout *layout, const Elf64_Phdr *segments, size_t count)
{
	const Elf64_Phdr *largest = NULL, *end = segments + count;

	for (const Elf64_Phdr *segment = segments; segment < end; segment++)
		if (is_physical(segment) && (!largest || segment->p_memsz > largest->p_memsz))
			largest = segment;
	/* Before Linux 4.11 every physical address reads 0. */
	if (!largest || !largest->p_paddr || largest->p_paddr > largest->p_vaddr)
		return -ENOEXEC;
	layout->linear_start = largest->p_vaddr - largest->p_paddr;
	layout->linear_end = UINT64_MAX;
	for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
		if (segment->p_type != PT_LOAD ||
		    (is_physical(segment) &&
		     segment->p_vaddr - segment->p_paddr == layout->linear_start))
			continue;
		if (segment->p_vaddr > largest->p_vaddr)
			layout->linear_end = MIN_OF(layout->linear_end, segment->p_vaddr);
		if (!is_physical(segment))
			continue;
		if (layout->text_start)
			return -ENOEXEC;
		layout->text_start = segment->p_vaddr;
		layout->text_end = segment->p_vaddr + segment->p_memsz;
		layout->text_offset = segment->p_offset;
	}
	return 0;
}

int kcore_read_layout(struct kcore_layout *layout, int fd)
{
	Elf64_Phdr *segments;
	Elf64_Ehdr header;
	int ret = -ENOEXEC;
	size_t size;

	*layout = (struct kcore_layout){ 0 };
	if (file_read_at(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_phentsize != sizeof(*segments) || !header.e_phnum)
		return ret;
	size = header.e_phnum * sizeof(*segments);
	segments = malloc(size);
	if (!segments)
		return -ENOMEM;
	if (file_read_at(fd, segments, size, header.e_phoff) == (ssize_t)size)
		ret = find_layout(layout, segments, header.e_phnum);
	if (ret)
		*layout = (struct kcore_layout){ 0 };
	free(segments);
	return ret;
}
