/* What /proc says of this very process, whose memory and threads the tests set up themselves. */
#include "support/unit.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine/proc/maps.h"
#include "machine/proc/process.h"
#include "support/fake_root.h"

static const struct sysroot live;

static void smaps_tells_resident_from_given_back(void **state)
{
	char *room = mmap(NULL, 10 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *heap = room + MIB;
	struct proc_maps maps = { 0 };
	const struct proc_map *map;

	assert_int_equal(mprotect(heap, 8 * MIB, PROT_READ | PROT_WRITE), 0);
	madvise(heap, 8 * MIB, MADV_NOHUGEPAGE);
	assert_int_equal(madvise(heap, 8 * MIB, MADV_DONTFORK), 0);
	memset(heap, 1, 6 * MIB);
	assert_int_equal(madvise(heap, 4 * MIB, MADV_FREE), 0);
	assert_int_equal(proc_maps_read_sizes(&maps, &live, getpid()), 0);
	map = proc_maps_find(&maps, (uintptr_t)heap);
	assert_int_equal(map->end - map->start, 8 * MIB);
	assert_int_equal(map->sizes.resident, 6 * MIB);
	assert_int_equal(map->sizes.proportional, 6 * MIB);
	/* The kernel marks pages in batches, and the last may still wait on its CPU. */
	assert_in_range(map->sizes.lazy_free, 3 * MIB, 4 * MIB);
	proc_maps_free(&maps);
}

static void smaps_fields_with_one_beginning_stay_apart(void **state)
{
	struct proc_maps maps = { 0 };
	struct fake_root fake;

	fake_root_create(&fake);
	fake_root_write(
		&fake, "/proc/7/smaps",
		"1000-900000 rw-s 00000000 00:01 5 /memfd:a (deleted)\nPss: 1 kB\n"
		"Pss_Dirty: 2 kB\nReferenced: 4 kB\nAnonHugePages: 8 kB\nShmemPmdMapped: 16 kB\n"
		"Shared_Hugetlb: 32 kB\nPrivate_Hugetlb: 64 kB\nSwap: 128 kB\nSwapPss: 256 kB\n"
		"Locked: 512 kB\nVmFlags: rd wr lo \na00000-a01000 r--p 00000000 00:00 0\n");
	assert_int_equal(proc_maps_read_sizes(&maps, &fake.root, 7), 0);
	assert_int_equal(maps.count, 2);
	assert_memory_equal(&maps.items[0].sizes,
			    (&(struct proc_map_sizes){ .proportional = KIB,
						       .referenced = 4 * KIB,
						       .huge = 24 * KIB,
						       .hugetlb_shared = 32 * KIB,
						       .hugetlb_private = 64 * KIB,
						       .swapped = 128 * KIB,
						       .locked = 512 * KIB }),
			    sizeof(struct proc_map_sizes));
	proc_maps_free(&maps);
	fake_root_remove(&fake);
}

static void a_controller_of_version_1_comes_before_version_2(void **state)
{
	struct fake_root fake;
	char path[PATH_MAX];

	fake_root_create(&fake);
	fake_root_write(&fake, "/proc/7/cgroup", "3:cpu,perf_event:/old:one\n0::/new\n");
	assert_int_equal(process_cgroup(path, &fake.root, 7, "perf_event"), 0);
	assert_string_equal(path, "/old:one");
	assert_int_equal(process_cgroup(path, &fake.root, 7, "memory"), 0);
	assert_string_equal(path, "/new");
	assert_int_equal(process_cgroup(path, &fake.root, 8, NULL), -ESRCH);
	fake_root_remove(&fake);
}

static void *tell_id_and_wait(void *channel)
{
	int id = (int)syscall(SYS_gettid);

	if (write(*(int *)channel, &id, sizeof(id)) == sizeof(id))
		pause();
	_exit(1);
}

static void a_process_is_reached_through_the_thread_that_outlives_its_first(void **state)
{
	struct process_stat stat = { 0 };
	struct process_status status;
	static int channel[2];
	int child, survivor;
	siginfo_t ended;
	pthread_t thread;

	assert_int_equal(process_live_thread(&live, getpid()), getpid());
	assert_int_equal(pipe(channel), 0);
	child = fork();
	if (!child) {
		pthread_create(&thread, NULL, tell_id_and_wait, &channel[1]);
		syscall(SYS_exit, 0);
	}
	assert_int_equal(read(channel[0], &survivor, sizeof(survivor)), sizeof(survivor));
	while (!process_stat_read(&stat, &live, child) && !stat.is_zombie)
		usleep(1000);
	assert_false(process_has_ended(&stat));
	assert_int_equal(process_live_thread(&live, child), survivor);
	assert_int_equal(process_status_read(&status, &live, survivor), 0);
	assert_int_equal(status.pid, child);
	kill(child, SIGKILL);
	waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT);
	assert_int_equal(process_live_thread(&live, child), -ESRCH);
	waitpid(child, NULL, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(smaps_tells_resident_from_given_back),
		cmocka_unit_test(smaps_fields_with_one_beginning_stay_apart),
		cmocka_unit_test(a_controller_of_version_1_comes_before_version_2),
		cmocka_unit_test(a_process_is_reached_through_the_thread_that_outlives_its_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
