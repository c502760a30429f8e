#include "support/synth_kmem.h"

#include <stdio.h>
#include <unistd.h>

#define FIRST_ID 500
#define IN_SOFT_INTERRUPT 0x10

/* In the order of kmem_tracepoint_at(). */
enum {
	KMALLOC,
	KMALLOC_NODE,
	KFREE,
	CACHE_ALLOC,
	CACHE_ALLOC_NODE,
	CACHE_FREE,
	PAGE_ALLOC,
	PAGE_FREE,
	TRACEPOINTS
};

/* A letter for each field; capitals are as wide as a long, and the others have four bytes. */
static const char *const layouts[SYNTH_KERNELS][TRACEPOINTS] = {
	{ "CPRBg", "CPRBgn", "CP", "CPRBg", "CPRBgn", "CP", "Sogm", "So" },
	{ "CPRBg", "CPRBgn", "CP", "CPRBg", "CPRBgn", "CP", "Fogm", "Fo" },
	{ "CPRBg", "CPRBgn", "CP", "CPRBg", "CPRBgn", "CP", "Fogm", "Fo" },
	{ "CPRBGn", NULL, "CP", "CPRBGn", NULL, "CPa", "FoGm", "Fo" },
	{ "CPRBGn", NULL, "CP", "CPaRBGn", NULL, "CPa", "FoGm", "Fo" },
};

static const char letters[] = "CPRBGgnaFSom";
static const char *const declarations[] = {
	"unsigned long call_site",
	"const void * ptr",
	"size_t bytes_req",
	"size_t bytes_alloc",
	"unsigned long gfp_flags",
	"gfp_t gfp_flags",
	"int node",
	"__data_loc char[] name",
	"unsigned long pfn",
	"struct page * page",
	"unsigned int order",
	"int migratetype",
};

static size_t size_of(const struct synth_kmem *kmem, char letter)
{
	return letter < 'a' && kmem->kernel != SYNTH_LINUX_5_32_BIT ? 8 : 4;
}

static void add_file(struct buffer *out, const char *text)
{
	buffer_add_u64(out, strlen(text));
	buffer_add_string(out, text);
}

static void add_format(const struct synth_kmem *kmem, struct buffer *out, size_t which)
{
	struct buffer text = { 0 };
	size_t offset = 8;

	buffer_printf(&text,
		      "name: %s\nID: %zu\nformat:\n"
		      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		      "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		      "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
		      kmem_tracepoint_at(which)->name, FIRST_ID + which);
	for (const char *letter = layouts[kmem->kernel][which]; *letter; letter++) {
		size_t size = size_of(kmem, *letter);

		offset = ALIGN_UP(offset, size);
		buffer_printf(&text, "\tfield:%s;\toffset:%zu;\tsize:%zu;\tsigned:0;\n",
			      declarations[strchr(letters, *letter) - letters], offset, size);
		offset += size;
	}
	buffer_add_string(
		&text,
		"\nprint fmt: \"flags=%s\", __print_flags(REC->gfp_flags, \"|\", "
		"{(unsigned long)((( gfp_t)(0x400u|0x800u)) | (( gfp_t)0xc0u)), \"GFP_KERNEL\"}, "
		"{(unsigned long)(( gfp_t)0x10u), \"__GFP_RECLAIMABLE\"}, "
		"{(unsigned long)(( gfp_t)((((1UL))) << (8))), \"__GFP_ZERO\"}, "
		"{(unsigned long)(( gfp_t)0x1000u), \"__GFP_WRITE\"})\n");
	add_file(out, buffer_string(&text));
	buffer_free(&text);
}

static void add_event(struct synth_kmem *kmem, size_t which)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = FIRST_ID + which,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_RAW };
	char name[64];

	if (which == PAGE_ALLOC)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	snprintf(name, sizeof(name), "kmem:%s", kmem_tracepoint_at(which)->name);
	synth_add_event(&kmem->synth, name, attr);
}

void synth_kmem_init(struct synth_kmem *kmem, enum synth_kernel kernel, uint32_t page_size)
{
	static const char *const releases[] = { "4.0.9", "4.19.0", "5.4.0", "6.1.0", "7.3.0" };
	struct buffer *out;

	kmem->kernel = kernel;
	synth_init(&kmem->synth);
	kmem->synth.session.target = TARGET_MACHINE;
	kmem->synth.machine.page_size = page_size;
	string_copy(kmem->synth.machine.release, sizeof(kmem->synth.machine.release),
		    releases[kernel]);
	out = features_begin(&kmem->synth.writer.features, FEATURE_TRACING_DATA);
	tracing_data_add_start(out, page_size);
	buffer_add(out, "header_page", sizeof("header_page"));
	add_file(out, "");
	buffer_add(out, "header_event", sizeof("header_event"));
	add_file(out, "");
	buffer_add_u32(out, 0);
	buffer_add_u32(out, 1);
	buffer_add(out, "kmem", sizeof("kmem"));
	buffer_add_u32(out, layouts[kernel][KMALLOC_NODE] ? TRACEPOINTS : TRACEPOINTS - 2);
	for (size_t which = 0; which < TRACEPOINTS; which++) {
		add_event(kmem, which);
		if (layouts[kernel][which])
			add_format(kmem, out, which);
	}
	tracing_data_add_end(out);
}

static size_t tracepoint_for(const struct synth_kmem *kmem, const struct kmem_event *event)
{
	static const size_t plain[] = { 0,	    KMALLOC,	CACHE_ALLOC, KFREE,
					CACHE_FREE, PAGE_ALLOC, PAGE_FREE };
	size_t which = plain[event->action];

	return which + (event->action <= KMEM_CACHE_ALLOC && event->node >= 0 &&
			layouts[kmem->kernel][KMALLOC_NODE]);
}

static uint64_t value_of(const struct synth_kmem *kmem, const struct kmem_event *event, char letter)
{
	static const uint64_t old_types[] = { 0, 2, 1, 3 };
	const uint64_t values[] = {
		event->call_site,
		event->failed ? 0 : event->address,
		event->requested,
		event->bytes,
		event->gfp_flags,
		event->gfp_flags,
		(uint64_t)event->node,
		64 | (event->cache ? strlen(event->cache) + 1 : 0) << 16,
		event->failed ? UINT64_MAX : event->address,
		event->failed ? 0 : UINT64_C(0xffffea0000000000) + 64 * event->address,
		event->order,
		kmem->kernel == SYNTH_LINUX_4_0 ? old_types[event->migrate_type]
						: event->migrate_type,
	};

	return values[strchr(letters, letter) - letters];
}

void synth_kmem_event(struct synth_kmem *kmem, struct kmem_event event, struct synth_sample sample)
{
	char raw[96] = { 0, 0, event.in_interrupt ? IN_SOFT_INTERRUPT : 0 };
	size_t offset = 8;

	sample.event = tracepoint_for(kmem, &event);
	for (const char *letter = layouts[kmem->kernel][sample.event]; *letter; letter++) {
		uint64_t value = value_of(kmem, &event, *letter);
		size_t size = size_of(kmem, *letter);

		offset = ALIGN_UP(offset, size);
		memcpy(raw + offset, &value, size);
		offset += size;
	}
	string_copy(raw + 64, 32, event.cache ? event.cache : "");
	sample.in_kernel = true;
	sample.raw = raw;
	sample.raw_size = event.cache ? sizeof(raw) : offset;
	synth_sample(&kmem->synth, sample);
}

void synth_kmem_symbols(struct synth_kmem *kmem, const char *kallsyms)
{
	struct buffer text = { 0 }, packed = { 0 };

	buffer_add_string(&text, kallsyms);
	kernel_symbols_encode(&text, &packed);
	synth_payload(&kmem->synth, PAYLOAD_KERNEL_SYMBOLS, 0, &packed);
	buffer_free(&text);
	buffer_free(&packed);
}

int synth_kmem_read(struct synth_kmem_reading *reading, const char *path,
		    struct kmem_options options)
{
	struct error *err = &reading->err;
	int ret;

	*reading = (struct synth_kmem_reading){ 0 };
	ret = recording_open(&reading->recording, path, NULL, err);
	unlink(path);
	ret = ret ? ret : model_init(&reading->model, &reading->recording, options.span);
	ret = ret ? ret : kmem_begin(&reading->kmem, &reading->model, &options, err);
	ret = ret ? ret : model_replay(&reading->model, (struct progress){ 0 }, err);
	return ret ? ret : kmem_finish(&reading->kmem);
}

void synth_kmem_close(struct synth_kmem_reading *reading)
{
	kmem_free(&reading->kmem);
	model_free(&reading->model);
	recording_close(&reading->recording);
}
