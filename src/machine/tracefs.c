#include "machine/tracefs.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/privilege.h"

static int mount_detached(void)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), fd = -1;

	if (context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	if (fd < 0)
		fd = errno_result();
	file_close(&context);
	return fd;
}

int tracefs_open(const struct sysroot *root, struct error *err)
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	bool denied = false;
	int fd = -ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (sysroot_exists(root, "%s/events", places[i]))
			return sysroot_open(root, O_PATH | O_DIRECTORY, "%s", places[i]);
		denied |= i == 0 && errno == EACCES;
	}
	if (denied)
		return privilege_explain(err, PRIVILEGE(CAP_DAC_READ_SEARCH),
					 "reading /sys/kernel/tracing");
	if (!root->path)
		fd = mount_detached();
	if (fd >= 0)
		return fd;
	return error_set(
		err, ENOENT,
		"tracepoints need tracefs: run as root, after: mount -t tracefs none /sys/kernel/tracing");
}

int tracefs_read(int tracefs, const char *path, struct buffer *out)
{
	return file_read_path(tracefs, path, out, MIB);
}

int tracefs_event_id(int tracefs, const char *system, const char *name)
{
	struct buffer text = { 0 };
	char path[320];
	int ret;

	if (strpbrk(system, "/.") || strpbrk(name, "/."))
		return -ENOENT;
	snprintf(path, sizeof(path), "events/%s/%s/id", system, name);
	ret = tracefs_read(tracefs, path, &text);
	if (!ret)
		ret = (int)strtol(buffer_string(&text), NULL, 10);
	buffer_free(&text);
	return ret;
}
