# For the checks of guest tests that record services of known use.

# plan_of NAME [OPTION...]: plans from NAME.data, into $output.
plan_of() {
	run -0 --separate-stderr "$MEMTYPE" plan -i "$1.data" "${@:2}" --format json
}

# With so strict a limit, a service needs what it uses, whatever an emulator's speed.
strict_plan_of() {
	plan_of "$1" --slowdown 0.1 --slow-latency 20x
}

# has_mib SERVICE KEY LOW HIGH: of the plan in $output.
has_mib() {
	json_is ".services[] | select(.name == \"$1\") | .$2 / 1048576 | . >= $3 and . <= $4"
}

warns_of() {
	json_is "any(.notes[]; .code == \"$1\" and .level == \"warning\")"
}
