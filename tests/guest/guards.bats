load ../helpers
load sizes

@test "a process that cannot be read is unseen, and needs all that it holds" {
	strict_plan_of guards
	has_mib /foreign unseen_bytes 32 36
	has_mib /foreign dram_bytes 32 36
	warns_of unseen_memory
}

@test "the service beside them is sized, though its main thread has exited" {
	strict_plan_of guards
	has_mib /free dram_bytes 7 12
}

@test "clear_refs is kept off a cgroup at its limit, and page_idle need not be" {
	strict_plan_of guards
	if [[ $KERNEL == page-idle ]]; then
		json_is 'all(.notes[]; .code != "memory_pressure")'
		has_mib /full dram_bytes 7 12
	else
		warns_of memory_pressure
		has_mib /full dram_bytes 8 36
		(($(<full.kib) >= 32 * 1024))
		(($(<free.kib) < 12 * 1024))
	fi
}
