#include "capture/timer_kernel.h"

#include <elf.h>
#include <fcntl.h>

#include "base/file.h"

#define IMAGE_START UINT64_C(0xffffffff80000000)
#define NO_PHYSICAL_ADDRESS UINT64_MAX

/*
 * kcore lists only RAM, but persistent memory has its place in the same map. So the map is taken
 * to run from where address 0 would be up to the next area, which is vmalloc's.
 */
static void add_segment(struct timer_kernel *kernel, const Elf64_Phdr *segment)
{
	if (segment->p_type != PT_LOAD || !timer_is_kernel_address(segment->p_vaddr))
		return;
	if (segment->p_paddr == NO_PHYSICAL_ADDRESS) {
		kernel->linear_end = MIN_OF(kernel->linear_end, segment->p_vaddr);
	} else if (segment->p_vaddr >= IMAGE_START) {
		kernel->text_start = segment->p_vaddr;
		kernel->text_end = segment->p_vaddr + segment->p_memsz;
		kernel->text_offset = segment->p_offset;
	} else {
		kernel->linear_start = segment->p_vaddr - segment->p_paddr;
	}
}

static int read_layout(struct timer_kernel *kernel)
{
	Elf64_Phdr segment;
	Elf64_Ehdr header;

	if (file_read_at(kernel->kcore, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(segment))
		return -ENOEXEC;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (file_read_at(kernel->kcore, &segment, sizeof(segment),
				 header.e_phoff + i * sizeof(segment)) != sizeof(segment))
			return -ENOEXEC;
		add_segment(kernel, &segment);
	}
	if (!kernel->text_start || !kernel->linear_start ||
	    kernel->linear_end <= kernel->linear_start || kernel->linear_end >= IMAGE_START)
		return -ENOEXEC;
	return 0;
}

int timer_kernel_open(struct timer_kernel *kernel, const struct sysroot *root)
{
	int result;

	*kernel = (struct timer_kernel){
		.kcore = sysroot_open(root, O_RDONLY, "/proc/kcore"),
		.linear_end = UINT64_MAX,
	};
	result = kernel->kcore < 0 ? kernel->kcore : read_layout(kernel);
	if (result)
		timer_kernel_close(kernel);
	return result;
}

void timer_kernel_close(struct timer_kernel *kernel)
{
	file_close(&kernel->kcore);
	*kernel = (struct timer_kernel){ .kcore = -1 };
}

size_t timer_kernel_read_code(const struct timer_kernel *kernel, uint64_t address, void *bytes,
			      size_t size)
{
	ssize_t got;

	if (address < kernel->text_start || address >= kernel->text_end)
		return 0;
	got = file_read_at(kernel->kcore, bytes, MIN_OF(size, kernel->text_end - address),
			   kernel->text_offset + (address - kernel->text_start));
	return got < 0 ? 0 : (size_t)got;
}

uint64_t timer_kernel_translate(const struct timer_kernel *kernel, uint64_t address)
{
	if (address < kernel->linear_start || address >= kernel->linear_end)
		return 0;
	return address - kernel->linear_start;
}
