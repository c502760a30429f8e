/* The outside of a recording: which form it has, and where its events, records and features are. */
#include "recording/reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

#define ATTR_ENTRY_SIZE_MAX 4096
#define OLDEST_HEADER_SIZE offsetof(struct file_header, features)
#define DIRECTORY_FILES_MAX 1024
#define BEYOND_REPAIR ": nothing in it can be read; copy it or record it again"

int reader_too_many_events(struct error *err)
{
	return error_set(err, E2BIG,
			 "it has more than %d events or %s event ids, which is the limit",
			 EVENTS_MAX, format_count(EVENT_IDS_MAX).text);
}

/* Takes over @fd. */
static int add_stream(struct recording *recording, int fd, bool seekable, uint64_t offset)
{
	struct stream *stream = vec_push_new(&recording->streams);

	if (!stream) {
		close(fd);
		return -ENOMEM;
	}
	stream_init(stream, fd, seekable, offset);
	recording->stream = recording->streams.items[0];
	return 0;
}

static bool is_inside(const struct recording *recording, struct file_section section)
{
	return section.offset <= recording->bytes &&
	       section.size <= recording->bytes - section.offset;
}

/* Returns -ERANGE for a section that the file does not hold. */
static int read_section(const struct recording *recording, struct file_section section,
			struct buffer *out)
{
	void *room;
	ssize_t got;

	buffer_truncate(out, 0);
	if (!is_inside(recording, section))
		return -ERANGE;
	room = buffer_reserve(out, section.size);
	if (!room)
		return -ENOMEM;
	got = file_read_at(recording->stream->fd, room, section.size, section.offset);
	buffer_commit(out, (size_t)MAX_OF(got, 0));
	if (got < 0)
		return (int)got;
	return (uint64_t)got == section.size ? 0 : -ERANGE;
}

static int read_event(struct recording *recording, const char *entry, size_t attr_size,
		      uint64_t *id_bytes_left)
{
	struct file_section section = { load_u64(entry + attr_size),
					load_u64(entry + attr_size + 8) };
	struct events *events = &recording->events;
	struct buffer ids = { 0 };
	int ret;

	if (section.size > *id_bytes_left)
		return is_inside(recording, section) ? -E2BIG : -ERANGE;
	*id_bytes_left -= section.size;
	ret = events_add(events, entry, attr_size);
	ret = ret ? ret : read_section(recording, section, &ids);
	for (size_t at = 0; !ret && at + sizeof(uint64_t) <= ids.size; at += sizeof(uint64_t))
		ret = events_add_id(events, *vec_last(events), load_u64(ids.data + at));
	buffer_free(&ids);
	return ret;
}

static int read_events(struct recording *recording, const struct file_header *header,
		       struct error *err)
{
	uint64_t entry_size = header->attr_entry_size,
		 id_bytes_left = EVENT_IDS_MAX * sizeof(uint64_t);
	struct buffer entries = { 0 };
	int ret;

	if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
	    entry_size > ATTR_ENTRY_SIZE_MAX || !header->attrs.size ||
	    header->attrs.size % entry_size)
		return error_set(err, EBADMSG, "its header is damaged" BEYOND_REPAIR);
	ret = header->attrs.size / entry_size > EVENTS_MAX
		      ? -E2BIG
		      : read_section(recording, header->attrs, &entries);
	for (size_t at = 0; !ret && at < entries.size; at += entry_size)
		ret = read_event(recording, entries.data + at,
				 entry_size - sizeof(struct file_section), &id_bytes_left);
	buffer_free(&entries);
	if (ret == -ERANGE)
		return error_set(
			err, EBADMSG,
			"it is cut short or damaged before its list of events ends" BEYOND_REPAIR);
	return ret == -E2BIG ? reader_too_many_events(err) : ret;
}

static int read_features(struct recording *recording, const struct file_header *header,
			 struct error *err)
{
	struct file_section table = { add_saturating(header->data.offset, header->data.size), 0 };
	struct buffer sections = { 0 };
	uint64_t total = 0;
	size_t at = 0;
	int ret;

	for (size_t word = 0; word < ARRAY_SIZE(header->features); word++)
		table.size +=
			(uint64_t)__builtin_popcountll(header->features[word]) * sizeof(table);
	recording->lacks_features = !table.size;
	ret = read_section(recording, table, &sections);
	for (unsigned int feature = 0; !ret && at < sections.size; feature++) {
		struct file_section section;

		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;
		memcpy(&section, sections.data + at, sizeof(section));
		at += sizeof(section);
		if (!is_inside(recording, section))
			ret = -ERANGE;
		else if (feature >= FEATURES_KNOWN || feature == FEATURE_BPF_PROG_INFO ||
			 feature == FEATURE_BPF_BTF)
			continue;
		else if ((total += section.size) > FEATURES_SIZE_MAX)
			ret = error_set(err, E2BIG, "its header sections exceed the limit of %s",
					format_size(FEATURES_SIZE_MAX).text);
		else
			ret = read_section(
				recording, section,
				features_begin(&recording->features, (enum feature)feature));
	}
	buffer_free(&sections);
	if (ret == -ERANGE)
		recording_mark_damaged(recording, "it is cut short");
	return ret == -ERANGE ? 0 : ret;
}

static int open_file_form(struct recording *recording, struct error *err)
{
	struct stream *stream = recording->stream;
	struct file_header header = { 0 };
	ssize_t got = file_read_at(stream->fd, &header, sizeof(header), 0);
	int ret;

	if (got < 0)
		return (int)got;
	if (header.size < OLDEST_HEADER_SIZE || (uint64_t)got < MIN_OF(header.size, sizeof(header)))
		return error_set(err, EBADMSG, "its header is cut short or damaged" BEYOND_REPAIR);
	if (header.size < sizeof(header))
		memset(header.features, 0, sizeof(header.features));
	ret = read_events(recording, &header, err);
	if (ret)
		return ret;
	stream->offset = header.data.offset;
	if (!header.data.size) {
		/*
		 * perf writes the data size last. A killed recording has feature bits set, but no
		 * feature table.
		 */
		recording_mark_damaged(recording, "its recorder did not finish it");
		recording->lacks_features = true;
		return 0;
	}
	stream->limit = add_saturating(header.data.offset, header.data.size);
	return read_features(recording, &header, err);
}

/* The file form needs seeking, so one that arrives through a pipe is copied first. */
static int copy(struct recording *recording, const char *start, struct error *err)
{
	struct stream *stream = recording->stream;
	int fd = file_create_unnamed(err), ret = 0;
	ssize_t got = PIPE_HEADER_SIZE;
	char bytes[64 * KIB];

	if (fd < 0)
		return fd;
	memcpy(bytes, start, PIPE_HEADER_SIZE);
	while (got > 0 && !(ret = file_write(fd, bytes, (size_t)got))) {
		recording->bytes += (uint64_t)got;
		got = file_read(stream->fd, bytes, sizeof(bytes));
	}
	file_close(&stream->fd);
	stream_init(stream, fd, true, 0);
	if (ret)
		return error_system(
			err, -ret,
			"cannot write a temporary copy of it (set TMPDIR to a folder with room)");
	return (int)got;
}

static int check_magic(const char *start, ssize_t size, struct error *err)
{
	if (size <= 0)
		return size ? (int)size : error_set(err, ENODATA, "it is empty: record it again");
	if (memcmp(start, "2ELIFREP", 8) == 0)
		return error_set(
			err, ENOTSUP,
			"it has the other byte order (big-endian and little-endian differ): read it on a machine like the one that recorded it");
	if (memcmp(start, "PERFFILE", 8) == 0)
		return error_set(
			err, ENOTSUP,
			"it has perf's format from before Linux 3.4: record it again with a newer perf");
	if (memcmp(start, PERF_MAGIC, (size_t)MIN_OF(size, 8)) != 0)
		return error_set(
			err, EBADMSG,
			"it is not a perf.data file: make one with 'memtype record', or unpack it if it is compressed");
	if (size < PIPE_HEADER_SIZE)
		return error_set(err, EBADMSG, "its header is cut short" BEYOND_REPAIR);
	return 0;
}

static int open_file(struct recording *recording, int fd, struct error *err)
{
	char start[PIPE_HEADER_SIZE] = "";
	struct stat status;
	bool seekable = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	int ret = add_stream(recording, fd, seekable, PIPE_HEADER_SIZE);

	if (ret)
		return ret;
	if (seekable) {
		recording->bytes = (uint64_t)status.st_size;
		recording->modified = (uint64_t)status.st_mtime;
	}
	ret = check_magic(start,
			  seekable ? file_read_at(fd, start, sizeof(start), 0)
				   : file_read(fd, start, sizeof(start)),
			  err);
	recording->is_pipe = load_u64(start + 8) == PIPE_HEADER_SIZE;
	if (ret || recording->is_pipe)
		return ret;
	ret = seekable ? 0 : copy(recording, start, err);
	return ret ? ret : open_file_form(recording, err);
}

static int add_data_file(struct recording *recording, int folder, const char *name,
			 struct error *err)
{
	struct stat status;
	int fd;

	if (name_number(name, "data.") < 0)
		return 0;
	if (recording->streams.count > DIRECTORY_FILES_MAX)
		return error_set(err, E2BIG, "it has more than %d data files, which is the limit",
				 DIRECTORY_FILES_MAX);
	fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_system(err, errno, "cannot open %s", name);
	if (fstat(fd, &status) == 0)
		recording->bytes += (uint64_t)status.st_size;
	return add_stream(recording, fd, true, 0);
}

/* perf record --threads puts the header in "data", and each thread's records in "data.N". */
int reader_open_container(struct recording *recording, int fd, struct error *err)
{
	DIR *dir = fdopendir(fd);
	const struct dirent *entry;
	int header, ret;

	if (!dir && errno != ENOMEM)
		return open_file(recording, fd, err);
	if (!dir) {
		close(fd);
		return -ENOMEM;
	}
	recording->is_directory = true;
	header = openat(dirfd(dir), "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (header < 0)
		ret = error_system(err, errno,
				   "it is a directory, and its file 'data' cannot be opened");
	else
		ret = open_file(recording, header, err);
	while (!ret && (entry = readdir(dir)))
		ret = add_data_file(recording, dirfd(dir), entry->d_name, err);
	closedir(dir);
	return ret;
}
