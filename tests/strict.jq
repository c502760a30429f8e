# Comes before each filter of json_is. In plain jq a missing value is null, null is less than any
# number, null + 1 is 1, and all() is true of nothing; so a test could pass on an absent result.
# $filter is the text of the filter, which may add up with += or name null on purpose.
def _present: if . == null then error("an operand is null") else . end;
def _order(a; b): (a | _present) as $a | (b | _present) as $b |
	if $a < $b then -1 elif $a > $b then 1 else 0 end;
def _sum(a; b): (a | if $filter | contains("+=") then . else _present end) + (b | _present);
def _same(a; b): a as $a | b as $b |
	if $a == null and $b == null and ($filter | contains("null") | not) then error("both sides are null")
	else $a == $b end;
def _every(values; condition): [values] |
	if . == [] then error("all() was given nothing") else all(condition) end;

# jq compiles each operator to a call of a function, which these definitions replace.
def _less(a; b): _order(a; b) == -1;
def _lesseq(a; b): _order(a; b) != 1;
def _greater(a; b): _order(a; b) == 1;
def _greatereq(a; b): _order(a; b) != -1;
def _plus(a; b): _sum(a; b);
def _equal(a; b): _same(a; b);
def all(values; condition): _every(values; condition);
def all(condition): _every(.[]; condition);
def all: _every(.[]; .);
