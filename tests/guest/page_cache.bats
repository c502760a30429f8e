# Of their files of 64 MiB, "all" reads all, "tenth" 6 MiB and "mapped" 32. "tenth" is also charged
# for 16 MiB in tmpfs, which nobody has open.
load ../helpers
load sizes

is_ranked() {
	plan_of "$1" --slow-tier disk
	has_mib /all dram_bytes '0.7 * 64' '1.1 * 64'
	has_mib /tenth dram_bytes '16 + 0.5 * 6' '16 + 2.5 * 6'
	has_mib /tenth unseen_bytes 14 17
	has_mib /mapped dram_bytes '0.7 * 32' 68 # traced reads of pages that are mapped too count twice
	has_mib /all unseen_bytes 0 1
	has_mib /mapped resident_bytes 62 68
	json_is '[.files[] | select(.service == "/tenth" and .cached_bytes > 1048576) | .file] | sort ==
		["/mnt/disk/tenth", "[other files in memory]"]'
}

is_unseen() {
	plan_of "$1" --slow-tier disk
	has_mib /tenth unseen_bytes 78 81
	has_mib /tenth dram_bytes 78 84
	warns_of unseen_memory
}

@test "traced reads or page_idle rank the page cache, and without either it is unseen" {
	case $KERNEL/$MACHINE in
	6.1/*)
		is_unseen services
		has_mib /all dram_bytes '0.7 * 64' '1.1 * 64'
		has_mib /mapped resident_bytes 62 68
		;;
	page-idle/plain)
		is_ranked services
		has_mib /mapped dram_bytes '0.7 * 32' 38
		# The multi-generational LRU hides reads from page_idle.
		is_unseen mglru
		;;
	*) is_ranked services ;;
	esac
}
