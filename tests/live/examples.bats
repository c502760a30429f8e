#!/usr/bin/env bats
# The examples of --help, the manual and the guides. An example is a line that begins with memtype,
# after any prompt and sudo. In Markdown it must be in a fenced block.

load ../helpers

# How a right command line may fail: for want of hardware, of time, or of a process in a stored file.
EXCUSES='PEBS or IBS|has no node[0-9]|to be on node [0-9]|too little evidence|which cgroup made|passes the filters'

teardown() {
	[[ -z ${server:-} ]] || { kill "$server" && wait "$server"; } || true
}

help_texts() {
	local command
	"$MEMTYPE" --help
	for command in $("$MEMTYPE" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
		"$MEMTYPE" "$command" --help
	done
	for command in {stat,mem}' '{record,report} 'kmem '{record,stat}; do
		"$MEMTYPE" "${command% *}" "${command#* }" --help
	done
}

# shellcheck disable=SC2016 # Markdown's fences
texts() {
	help_texts | sed -n '/^Examples:/,/^$/p'
	sed -n '/^\.SH EXAMPLES/,/^\.SH/p' "$TOP"/man/*.1 | sed "s/\\\\-/-/g; s/\\\\(aq/'/g; s/\\\\e\$/\\\\/"
	sed -n '/^```/,/^```/p' "$TOP"/README.md "$TOP"/docs/*.md
}

# Prints the arguments of each example, with values for what the shell would expand.
# shellcheck disable=SC2016 # the examples' own variables
examples() {
	texts | sed ':join; /\\$/ { N; s/\\\n *//; b join }' | sed 's/ && /\n/g' |
		sed -nE 's/^ *(\$ )?(sudo (systemd-run .* )?)?(bin\/)?memtype ([a-z-])/\5/p' |
		sed -E 's/ +[#|>].*//; s/"\$\(.*\)"/1/; s/\$access/loads/; s/\$tier/node1/; s/\*\.data/monday.data/; s/-o \/.*\//-o /' | sort -u
}

# try ARGUMENTS [PREFIX...]: leaves the exit code in $code, and all that was printed in $said.
try() {
	local words
	mapfile -t words < <(xargs printf '%s\n' <<<"$1")
	code=0
	said=$("${@:2}" "$MEMTYPE" "${words[@]}" 2>&1 </dev/null) || code=$?
}

# Each stops just after its options: a trial for want of root, a move for want of its file, and the
# others at a sysroot that is not there. Wrong usage ends with a pointer to the help.
is_accepted() {
	case $1 in
	trial*) if ((EUID)); then try "$1"; else try "$1" setpriv --ruid=65534; fi ;;
	move* | --*) try "$1" ;;
	*) try "--sysroot nowhere $1" ;;
	esac
	[[ $code =~ ^(0|1|125)$ && $said != *"--help'."* ]] || { echo "memtype $1: $said" && return 1; }
}

@test "every example is accepted as it is written" {
	examples >lines
	(($(wc -l <lines) >= 80))
	for source in 'plan -p 1 --duration' 'diff --fail-above 5 before' 'trial .*--progress .* --apply' 'record .* --tree'; do
		grep -q "^$source" lines
	done
	while read -r line; do
		is_accepted "$line"
	done <lines
	[[ $(ls) == lines ]]
}

@test "a wrong example is found" {
	for line in 'plan -p 1 -F 99' 'run --by nonsense -- ./app' 'trial -a' 'move --quick' 'kmem stat --limt 5' 'nonsense'; do
		run ! is_accepted "$line"
	done
}

# Aims each example that measures at the test's own process, for a moment. A trial and a move change
# their target, so trial.bats and the guests run those.
made_harmless() {
	sed -E "/^(trial|move) /d
		/^(run|record|plan|usage|top|export|stat|(mem|kmem) record)\b/ {
			s/ --(duration|interval) [^ ]+//g; s/ --user [^ ]+/ --user nobody/; s/ -- .*/ -- shuf -i 1-400000 -o \/dev\/null/
			s/ (-a\b|-[pGC] [^ ]+)( -G [^ ]+)*/ -p $server/
		}
		/^(top|export|kmem record)/ { / -p /! s/\$/ -p $server/ }
		/^top/ { s/ -b\b| -[nd] [0-9]+//g; s/\$/ -b -n 1 -d 100ms/ }
		/^record/ s/ -o [^ ]+ -- / -- /; /^record --plan/ s/ -z\b| -o .*//g
		/^export/ s/\$/ --once/
		/^(top|usage|kmem stat)/! s/ -p [0-9]+/& --duration 100ms/
		/^usage/ s/-I [^ ]+/-I 50ms --duration 100ms/
		/^plan/ s/100ms/2s/" | sort -u
}

# The files that the examples name. What the default one holds depends on the command that reads it.
lay_out_files() {
	local name
	mkdir week
	"$BUILD/tools/sized_recording" day.data seconds=9
	for name in db shop week/monday; do cp day.data $name.data; done
	for name in before after baseline; do cp "$FIXTURES/v1/timer.data" $name.data; done
	cp "$FIXTURES/perf/iomem.txt" .
	# shellcheck disable=SC2016 # Markdown's fences
	sed -n '/^```ini/,/^```/ { /^```/d; p }' "$TOP/docs/capacity.md" >tiers.conf
	echo 'ffffffff81000000 T _text' >kallsyms.txt
}

lay_out_default() {
	case $1 in
	kmem*) tee perf.data <"$FIXTURES/v1/kmem.data" ;;
	stat*) cat "$FIXTURES/v1/stat.data" ;;
	*) cp "$FIXTURES/perf/file.data" perf.data && cat "$FIXTURES/v1/timer.data" ;;
	esac >memtype.data
}

# Runs each example of standard input in a folder of its own, and prints those that fail.
run_each() (
	local line
	while read -r line; do
		cd "$(mktemp -d -p "$BATS_TEST_TMPDIR")" || exit
		cp -r ../files/. .
		lay_out_default "$line"
		try "$line" timeout 60
		((code == 0)) || [[ $said =~ $EXCUSES ]] || echo "memtype $line: $code: $said"
	done
)

@test "every example works, on the test's own process and on stored recordings" {
	local plans
	need_root
	mkdir files
	(cd files && lay_out_files)
	"$BUILD/workloads/sized_heap" even 16 16 120 >ready 3>&- &
	server=$!
	wait_until grep -q ready ready
	examples | made_harmless >lines
	grep '^plan' lines | run_each >>failed 3>&- &
	plans=$!
	grep -v '^plan' lines | run_each >>failed
	wait $plans
	cat failed
	[[ ! -s failed ]]
}
