#include "recording/kernel_symbols.h"

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/text.h"
#include "machine/proc/process.h"
#include "recording/format/sideband.h"

#define PAYLOADS_MAX 4

void kernel_symbols_encode(const struct buffer *text, struct buffer *out)
{
	size_t size = ZSTD_compressBound(text->size);
	void *room = buffer_reserve(out, size);

	if (!room)
		return;
	size = ZSTD_compress(room, size, text->data, text->size, 1);
	if (ZSTD_isError(size))
		out->failed = true;
	else
		buffer_commit(out, size);
}

/* perf describes the kernel as a mapping whose offset is the address of the symbol it names. */
void kernel_symbols_take_record(struct kernel_symbols *symbols, const struct record *record)
{
	struct mmap_record map;

	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL ||
	    !mmap_record_decode(&map, record))
		return;
	if (string_equal(map.name, PERF_KERNEL_MAP "_text"))
		symbols->text_start = map.offset;
	else if (string_equal(map.name, PERF_KERNEL_MAP "_stext"))
		symbols->stext_start = map.offset;
}

int kernel_symbols_take_payload(struct kernel_symbols *symbols, const struct payload *payload)
{
	struct buffer *packed;

	if (payload->kind != PAYLOAD_KERNEL_SYMBOLS ||
	    symbols->packed.count + symbols->table.texts.count >= PAYLOADS_MAX)
		return 0;
	packed = vec_push(&symbols->packed);
	if (!packed)
		return -ENOMEM;
	buffer_add(packed, payload->data, payload->size);
	return buffer_status(packed);
}

/* A damaged payload leaves addresses unnamed. */
static int unpack(struct kallsyms *table, const struct buffer *packed)
{
	unsigned long long size = ZSTD_getFrameContentSize(packed->data, packed->size);
	struct error ignored = { 0 };
	struct buffer text = { 0 };
	size_t got;
	int ret = 0;

	if (!size || size > KALLSYMS_TEXT_MAX)
		return 0;
	if (!buffer_reserve(&text, size + 1))
		return -ENOMEM;
	got = ZSTD_decompress(text.data, size, packed->data, packed->size);
	if (got == size) {
		buffer_commit(&text, got);
		ret = kallsyms_add_text(table, &text, &ignored);
	} else if (ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation) {
		ret = -ENOMEM;
	}
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}

static int unpack_all(struct kernel_symbols *symbols)
{
	int ret = 0;

	vec_foreach(packed, &symbols->packed) {
		ret = ret ? ret : unpack(&symbols->table, packed);
		buffer_free(packed);
	}
	symbols->packed.count = 0;
	return ret;
}

static bool differ(uint64_t recorded, uint64_t listed)
{
	return recorded && listed && recorded != listed;
}

static bool is_displaced(const struct kernel_symbols *symbols)
{
	return differ(symbols->text_start, symbols->table.text_start) ||
	       differ(symbols->stext_start, symbols->table.stext_start);
}

static int add_loaded(void *table, struct buffer *text, struct error *err)
{
	return kallsyms_add_text(table, text, err);
}

static int load_given(struct kernel_symbols *symbols, struct error *err)
{
	int ret = unpack_all(symbols);

	if (symbols->table.stext_start)
		symbols->stext_start = symbols->table.stext_start;
	kallsyms_free(&symbols->table);
	ret = ret ? ret
		  : text_parse_file(symbols->path, KALLSYMS_TEXT_MAX, add_loaded, &symbols->table,
				    err);
	if (ret || !is_displaced(symbols))
		return ret;
	return error_set(err, EINVAL,
			 "%s is of another boot: in the recording the kernel starts at 0x%" PRIx64
			 ". Save /proc/kallsyms on the recorded machine before it is restarted",
			 symbols->path,
			 symbols->text_start ? symbols->text_start : symbols->stext_start);
}

static bool line_is(const struct sysroot *root, const char *name, const char *expected)
{
	char line[128];

	sysroot_read_line(root, line, sizeof(line), "/proc/sys/kernel/%s", name);
	return expected[0] && string_equal(line, expected);
}

/* perf's files have no boot id, so all else must agree, the kernel's address included. */
static int is_this_boot(const struct kernel_symbols *symbols, const struct recording *recording)
{
	const struct sysroot *root = recording->options.live;
	const struct machine *machine = &recording->machine;
	struct system_stat system;
	int ret;

	if (recording->is_ours)
		return line_is(root, "random/boot_id", machine->boot_id);
	if ((!symbols->text_start && !symbols->stext_start) ||
	    !line_is(root, "hostname", machine->hostname) ||
	    !line_is(root, "osrelease", machine->release))
		return false;
	ret = system_stat_read(&system, root, NULL);
	return ret ? ret : system.boot_time && recording->modified >= system.boot_time;
}

static int load_live(struct kernel_symbols *symbols, const struct recording *recording)
{
	struct error ignored = { 0 };
	struct buffer text = { 0 };
	int ret = is_this_boot(symbols, recording);

	if (ret <= 0)
		return ret;
	ret = sysroot_read(recording->options.live, &text, "/proc/kallsyms");
	ret = ret ? ret : kallsyms_add_text(&symbols->table, &text, &ignored);
	if (is_displaced(symbols))
		symbols->table.symbols.count = 0;
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}

int kernel_symbols_load(struct kernel_symbols *symbols, const struct recording *recording,
			struct error *err)
{
	bool is_first = !symbols->is_loaded;
	int ret;

	symbols->is_loaded = true;
	if (symbols->path)
		return is_first ? load_given(symbols, err) : 0;
	ret = unpack_all(symbols);
	if (ret || !is_first || symbols->table.symbols.count || !recording->options.live)
		return ret;
	return load_live(symbols, recording);
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	vec_foreach(packed, &symbols->packed)
		buffer_free(packed);
	vec_free(&symbols->packed);
	kallsyms_free(&symbols->table);
}
