#include "recording/writer.h"

#include <sys/stat.h>

#include "base/file.h"

#define UNCACHED_SIZE_LEAST (128 * KIB)
#define ZSTD_LEVEL 1
#define SLICE_SIZE (60 * KIB)		  /* fits one record even if it does not compress */
#define INFLATE_BUFFER_SIZE (1024 * 1024) /* what perf is told to allocate for each record */

bool writer_needs_pipe_form(int fd)
{
	struct stat status;

	return fstat(fd, &status) || !S_ISREG(status.st_mode);
}

static void add_attr(struct buffer *out, const struct perf_event_attr *attr)
{
	struct perf_event_attr sized = *attr;

	sized.size = ATTR_SIZE;
	buffer_add(out, &sized, ATTR_SIZE);
}

/* perf needs just one id to know which event has which name. */
static void describe_events(struct buffer *out, const struct writer_event *events, size_t count)
{
	buffer_add_u32(out, (uint32_t)count);
	buffer_add_u32(out, ATTR_SIZE);
	for (size_t i = 0; i < count; i++) {
		uint32_t ids = events[i].id_count > 0;

		add_attr(out, &events[i].attr);
		buffer_add_u32(out, ids);
		feature_add_string(out, events[i].name);
		buffer_add(out, events[i].ids, ids * sizeof(uint64_t));
	}
}

static void describe_compression(struct buffer *out)
{
	enum {
		VERSION = 0,
		TYPE_ZSTD = 1,
		RATIO_UNKNOWN = 0
	};
	const uint32_t words[] = { VERSION, TYPE_ZSTD, ZSTD_LEVEL, RATIO_UNKNOWN,
				   INFLATE_BUFFER_SIZE };

	buffer_add(out, words, sizeof(words));
}

static void lay_out_file(struct file_header *header, const struct writer_event *events,
			 size_t count, struct buffer *out)
{
	uint64_t ids_at = sizeof(*header);

	*header = (struct file_header){
		.size = sizeof(*header),
		.attr_entry_size = ATTR_SIZE + sizeof(struct file_section),
	};
	memcpy(header->magic, PERF_MAGIC, sizeof(header->magic));
	buffer_add_zeros(out, sizeof(*header));
	for (size_t i = 0; i < count; i++)
		buffer_add(out, events[i].ids, events[i].id_count * sizeof(uint64_t));
	header->attrs = (struct file_section){ out->size, count * header->attr_entry_size };
	for (size_t i = 0; i < count; i++) {
		struct file_section ids = { ids_at, events[i].id_count * sizeof(uint64_t) };

		add_attr(out, &events[i].attr);
		buffer_add(out, &ids, sizeof(ids));
		ids_at += ids.size;
	}
	header->data.offset = out->size;
	buffer_patch(out, 0, header, sizeof(*header));
}

static void add_pipe_feature(struct buffer *out, enum feature feature, const struct buffer *data)
{
	size_t at, padded = ALIGN_UP(data->size, 8);

	if (feature == FEATURE_TRACING_DATA) {
		at = record_begin(out, RECORD_TRACING_DATA, 0);
		buffer_add_u32(out, (uint32_t)padded);
		record_end(out, at);
		buffer_add(out, data->data, data->size);
		buffer_add_zeros(out, padded - data->size);
	} else if (sizeof(struct record) + sizeof(uint64_t) + padded <= RECORD_SIZE_MAX) {
		at = record_begin(out, RECORD_FEATURE, 0);
		buffer_add_u64(out, feature);
		buffer_add(out, data->data, data->size);
		record_end(out, at);
	}
}

static int lay_out_pipe(const struct features *features, const struct writer_event *events,
			size_t count, struct buffer *out)
{
	buffer_add_string(out, PERF_MAGIC);
	buffer_add_u64(out, PIPE_HEADER_SIZE);
	for (size_t i = 0; i < count; i++) {
		size_t at = record_begin(out, RECORD_ATTR, 0);
		size_t ids_size = events[i].id_count * sizeof(uint64_t);

		if (sizeof(struct record) + ATTR_SIZE + ids_size > RECORD_SIZE_MAX)
			return -E2BIG;
		add_attr(out, &events[i].attr);
		buffer_add(out, events[i].ids, ids_size);
		record_end(out, at);
	}
	for (enum feature feature = FEATURE_TRACING_DATA; feature < FEATURES_KNOWN; feature++)
		if (features_have(features, feature))
			add_pipe_feature(out, feature, &features->data[feature]);
	return 0;
}

static int write_out(struct writer *writer, const struct buffer *bytes)
{
	if (bytes->failed)
		return -ENOMEM;
	writer->bytes += bytes->size;
	return file_write_unless(writer->fd, bytes->data, bytes->size, &writer->is_interrupted);
}

static int write_records(struct writer *writer, const struct buffer *records)
{
	if (!writer->spares_cache || writer->is_pipe || records->failed ||
	    records->size < UNCACHED_SIZE_LEAST)
		return write_out(writer, records);
	writer->bytes += records->size;
	return file_write_uncached(writer->fd, records->data, records->size,
				   writer->header.data.offset + writer->header.data.size);
}

int writer_begin(struct writer *writer, const struct writer_event *events, size_t count)
{
	struct buffer head = { 0 };
	int ret = 0;

	describe_events(features_begin(&writer->features, FEATURE_EVENT_DESC), events, count);
	if (writer->compress) {
		describe_compression(features_begin(&writer->features, FEATURE_COMPRESSED));
		writer->zstd = ZSTD_createCCtx();
		if (!writer->zstd)
			return -ENOMEM;
	}
	for (size_t feature = 0; feature < FEATURES_KNOWN; feature++)
		head.failed |= writer->features.data[feature].failed;
	if (writer->is_pipe)
		ret = lay_out_pipe(&writer->features, events, count, &head);
	else
		lay_out_file(&writer->header, events, count, &head);
	ret = ret ? ret : write_out(writer, &head);
	buffer_free(&head);
	return ret;
}

int writer_add(struct writer *writer, const struct buffer *records)
{
	int ret = write_records(writer, records);

	if (ret || !records->size)
		return ret;
	writer->header.data.size += records->size;
	if (writer->is_pipe)
		return 0;
	return file_write_at(writer->fd, &writer->header, sizeof(writer->header), 0);
}

/* Zeros after a frame would not decode, but a skippable frame does. */
static void pad_with_skippable_frame(struct buffer *out)
{
	uint32_t padding = (uint32_t)(-out->size % 8);

	if (!padding)
		return;
	buffer_add_u32(out, ZSTD_MAGIC_SKIPPABLE_START);
	buffer_add_u32(out, padding);
	buffer_add_zeros(out, padding);
}

/* Whole records only, so that each compressed record can be read without the next. */
static size_t slice_size(const char *records, size_t left)
{
	size_t size = 0;

	while (size < left && size + ((const struct record *)(records + size))->size <= SLICE_SIZE)
		size += ((const struct record *)(records + size))->size;
	return size;
}

static void pack_slice(struct writer *writer, const char *slice, size_t size)
{
	struct buffer *out = &writer->packed;
	size_t at = record_begin(out, RECORD_COMPRESSED, 0), room = ZSTD_compressBound(size);
	void *frame = buffer_reserve(out, room);

	if (!frame)
		return;
	size = ZSTD_compressCCtx(writer->zstd, frame, room, slice, size, ZSTD_LEVEL);
	if (ZSTD_isError(size)) {
		out->failed = true;
		return;
	}
	buffer_commit(out, size);
	pad_with_skippable_frame(out);
	record_end(out, at);
}

int writer_add_compressible(struct writer *writer, const struct buffer *records)
{
	if (!writer->compress || records->failed)
		return writer_add(writer, records);
	buffer_truncate(&writer->packed, 0);
	for (size_t at = 0, size; at < records->size; at += size) {
		size = slice_size(records->data + at, records->size - at);
		if (size) {
			pack_slice(writer, records->data + at, size);
			continue;
		}
		size = ((const struct record *)(records->data + at))->size;
		buffer_add(&writer->packed, records->data + at, size);
	}
	return writer_add(writer, &writer->packed);
}

uint64_t writer_tail_size(const struct writer *writer)
{
	uint64_t size = 0;

	for (enum feature feature = FEATURE_TRACING_DATA; feature < FEATURES_KNOWN; feature++)
		if (!writer->is_pipe && features_have(&writer->features, feature))
			size += sizeof(struct file_section) + writer->features.data[feature].size;
	return size;
}

int writer_finish(struct writer *writer)
{
	const struct features *features = &writer->features;
	struct file_header *header = &writer->header;
	struct file_section section = { header->data.offset + header->data.size, 0 };
	struct buffer tail = { 0 };
	int ret;

	if (writer->is_pipe)
		return 0;
	section.offset += (uint64_t)__builtin_popcount(features->present) * sizeof(section);
	for (enum feature feature = FEATURE_TRACING_DATA; feature < FEATURES_KNOWN; feature++) {
		if (!features_have(features, feature))
			continue;
		section.size = features->data[feature].size;
		buffer_add(&tail, &section, sizeof(section));
		section.offset += section.size;
	}
	for (size_t feature = 0; feature < FEATURES_KNOWN; feature++)
		buffer_add(&tail, features->data[feature].data, features->data[feature].size);
	ret = write_out(writer, &tail);
	buffer_free(&tail);
	header->features[0] = features->present;
	return ret ? ret : file_write_at(writer->fd, header, sizeof(*header), 0);
}

void writer_free(struct writer *writer)
{
	features_free(&writer->features);
	ZSTD_freeCCtx(writer->zstd);
	writer->zstd = NULL;
	buffer_free(&writer->packed);
}
