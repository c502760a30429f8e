# For tests that hold memory with the "resident" workload.
# shellcheck disable=SC2016,SC2034 # jq has variables too; ours are for those who source this

# hold ITEM...: starts it, and sets $held to its process ids once it has all of its memory.
hold() {
	exec {held_output}< <(exec "$BUILD/workloads/resident" "$@" 3>&-)
	held_parent=$!
	read -r held <&"$held_output"
	exec {held_output}<&-
}

release() {
	[[ -n ${held_parent:-} ]] || return 0
	kill "$held_parent"
	wait "$held_parent" || true
	held_parent=
}

# A jq prelude: item(N) gives the rows of "mappings" for the workload's Nth item.
ITEMS='def mib: . * 1048576;
	def item($n): [.mappings[] | select(.start == ["", "0x40000000000", "0x80000000000",
		"0xc0000000000", "0x100000000000", "0x140000000000", "0x180000000000",
		"0x1c0000000000", "0x200000000000", "0x240000000000", "0x280000000000",
		"0x2c0000000000"][$n])];
	def sizes(n): item(n) | map(.resident_bytes);
	def type(name): .types[] | select(.type == name);'
