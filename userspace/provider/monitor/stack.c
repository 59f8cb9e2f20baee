// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finds the caller's stack. Unwinding costs far more than a post. So a known stack records where
 * its return addresses lay, and is recognised by finding them there again.
 */
#include <unwind.h>

#include "say.h"
#include "stack.h"

#define MU_STACK_BUCKETS	1021
#define MU_MAX_STACKS		16384

struct mu_unwinding {
	struct mu_stack stack;
	char *const *floor;	/* the lowest word of the callee's frame */
};

static _Unwind_Reason_Code mu_stack_step(struct _Unwind_Context *frame, void *data)
{
	char *pc = (char *)_Unwind_GetIP(frame), *const *top = (void *)_Unwind_GetCFA(frame);
	struct mu_unwinding *walk = data;
	struct mu_stack *stack = &walk->stack;
	char *const *floor = walk->floor;

	walk->floor = top;
	/* The first frame is that of mu_stack_here(). */
	if (!floor)
		return _URC_NO_REASON;
	if (!pc)
		return _URC_END_OF_STACK;

	/* The return address is near the top of the callee's frame, unless a signal made that. */
	for (int i = 1; i <= 32 && top - i >= floor && !stack->slots[stack->depth]; i++)
		if (top[-i] == pc)
			stack->slots[stack->depth] = top - i;
	stack->hash = (stack->hash ^ (uintptr_t)pc) * 0x100000001b3ULL;
	stack->pcs[stack->depth++] = pc;
	return stack->depth < MU_STACK_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* An outer slot is read only once the inner ones have shown that its frame exists. */
static bool mu_stack_is_current(const struct mu_stack *stack)
{
	for (unsigned int i = 0; i < stack->depth; i++)
		if (!stack->slots[i] || *stack->slots[i] != stack->pcs[i])
			return false;
	return true;
}

/* Returns an empty stack if no more can be kept. */
__attribute__((noinline)) struct mu_stack *mu_stack_here(void)
{
	static struct mu_stack *buckets[MU_STACK_BUCKETS], unknown;
	static unsigned int count;
	const void *anchor = __builtin_frame_address(0);
	struct mu_stack **bucket = &buckets[(uintptr_t)anchor % MU_STACK_BUCKETS], *stack;
	struct mu_unwinding walk;

	for (stack = *bucket; stack; stack = stack->next)
		if (stack->anchor == anchor && mu_stack_is_current(stack))
			return stack;

	walk = (struct mu_unwinding){ .stack.anchor = anchor };
	_Unwind_Backtrace(mu_stack_step, &walk);
	for (stack = *bucket; stack; stack = stack->next)
		if (stack->anchor == anchor && stack->hash == walk.stack.hash)
			return stack;

	stack = count < MU_MAX_STACKS ? malloc(sizeof(*stack)) : NULL;
	if (!stack)
		return &unknown;
	*stack = walk.stack;
	stack->next = *bucket;
	*bucket = stack;
	count++;
	return stack;
}

/* Whether the call came through a library that fits itself to the device's limits. */
bool mu_stack_probes(const struct mu_stack *stack)
{
	for (unsigned int i = 0; i < stack->depth; i++)
		if (mu_is_probing_library(stack->pcs[i]))
			return true;
	return false;
}
