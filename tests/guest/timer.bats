load ../helpers
load ../timer

persistent='(.events[0].types[] | select(.type == "Persistent Memory") | .share)'
kernel_copies='(.events[0].timer | ([.outcomes[] | select(.outcome == "kernel_loads") | .share] | add // 0) / .share_with_loads)'

check_split() {
	within "$(jq "100 * $persistent" "$1.json")" 25 5
}

@test "a quarter of a loop's loads are from fsdax" {
	check_split fsdax
}

@test "a quarter of a loop's loads are from devdax" {
	check_split devdax
}

@test "a quarter of a loop's loads are from kmem" {
	check_split kmem
}

@test "SQLite loads from persistent memory through mmap, in user space" {
	json_is "$persistent > $kernel_copies + 0.05" mmap.json
}

@test "SQLite loads from persistent memory through read(), in the kernel's copies" {
	json_is "$persistent > 0.1 and $persistent <= $kernel_copies + 0.001" read.json
}
