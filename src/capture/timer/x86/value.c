#include "capture/timer/x86/value.h"

static bool is_lost(struct x86_value value)
{
	return value.state == X86_UNKNOWN || value.state == X86_UNREADABLE;
}

static struct x86_value latest(const struct x86_pool *pool, struct x86_value value)
{
	if (value.state == X86_PENDING && pool->pending[value.bits].operation == X86_SETTLED)
		return pool->pending[value.bits].a;
	return value;
}

struct x86_value x86_apply(struct x86_pool *pool, enum x86_operation operation, unsigned int size,
			   struct x86_value a, struct x86_value b)
{
	a = latest(pool, a);
	b = latest(pool, b);
	/* The low bytes of a merge can be had even when the rest cannot: see x86_narrow(). */
	if (is_lost(a) && operation != X86_MERGE)
		return a;
	if (is_lost(b))
		return b;
	if (a.state == X86_KNOWN && b.state == X86_KNOWN && operation != X86_READ)
		return x86_known(x86_compute(operation, size, a.bits, b.bits));
	if (pool->count == X86_MAX_PENDING)
		return x86_unknown();
	pool->pending[pool->count] = (struct x86_pending){ a, b, operation, size };
	return (struct x86_value){ pool->count++, X86_PENDING };
}

struct x86_value x86_narrow(struct x86_pool *pool, struct x86_value value, unsigned int size)
{
	if (size >= 8)
		return value;
	if (value.state == X86_PENDING) {
		const struct x86_pending *pending = &pool->pending[value.bits];

		if (pending->operation == X86_MERGE && pending->size >= size)
			value = pending->b;
	}
	return x86_apply(pool, X86_OR, size, value, x86_known(0));
}

struct x86_value x86_select(struct x86_pool *pool, struct x86_value condition,
			    struct x86_value if_true, struct x86_value if_false)
{
	struct x86_value difference;

	if (is_lost(if_true) || is_lost(if_false))
		condition = x86_force(pool, condition);
	if (condition.state == X86_KNOWN)
		return condition.bits ? if_true : if_false;
	difference = x86_apply(pool, X86_XOR, 8, if_true, if_false);
	difference = x86_apply(pool, X86_MUL, 8, difference, condition);
	return x86_apply(pool, X86_XOR, 8, if_false, difference);
}

static struct x86_value settle(const struct x86_pool *pool, const struct x86_pending *pending)
{
	const struct x86_target *target = pool->target;
	uint64_t bits = 0;

	if (is_lost(pending->a))
		return pending->a;
	if (is_lost(pending->b))
		return pending->b;
	if (pending->operation != X86_READ)
		return x86_known(x86_compute(pending->operation, pending->size, pending->a.bits,
					     pending->b.bits));
	if (!target->read_data(target->context, pending->a.bits, &bits, pending->size))
		return (struct x86_value){ 0, X86_UNREADABLE };
	return x86_known(bits);
}

struct x86_value x86_force(struct x86_pool *pool, struct x86_value value)
{
	unsigned int depth = 0;

	value = latest(pool, value);
	if (value.state != X86_PENDING)
		return value;
	/* Operands are older than their result, so the work list cannot outgrow the pool. */
	pool->work[depth++] = (uint16_t)value.bits;
	while (depth) {
		struct x86_pending *pending = &pool->pending[pool->work[depth - 1]];

		pending->a = latest(pool, pending->a);
		pending->b = latest(pool, pending->b);
		if (pending->a.state == X86_PENDING && !is_lost(pending->b)) {
			pool->work[depth++] = (uint16_t)pending->a.bits;
		} else if (pending->b.state == X86_PENDING && !is_lost(pending->a)) {
			pool->work[depth++] = (uint16_t)pending->b.bits;
		} else {
			pending->a = settle(pool, pending);
			pending->operation = X86_SETTLED;
			depth--;
		}
	}
	return latest(pool, value);
}
