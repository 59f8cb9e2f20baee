// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Socket buffers, with each part in a block of its own, so that ASan sees an overrun. */
#include "fuzz.h"

#define PAGE_FRAG_SIZE	SZ_32K

static struct page *page_of(void *memory)
{
	struct page *page = calloc(1, sizeof(struct folio));

	page->virtual = memory;
	init_page_count(page);
	return page;
}

void __folio_put(struct folio *folio)
{
	free(folio->page.virtual);
	free(folio);
}

bool skb_page_frag_refill(unsigned int size, struct page_frag *frag, gfp_t flags)
{
	void *memory;

	if (frag->page && frag->offset + size <= frag->size)
		return true;
	if (frag->page)
		put_page(frag->page);
	memory = allocate(PAGE_FRAG_SIZE, flags);
	*frag = (struct page_frag){ memory ? page_of(memory) : NULL, 0, PAGE_FRAG_SIZE };
	return memory;
}

static bool skb_give_head(struct sk_buff *skb, u32 size)
{
	/* A poisoned gap lies between the data and the shared info. */
	u32 end = ALIGN(size, 16) + 64;
	u8 *head = allocate(end + sizeof(struct skb_shared_info), 0);

	if (!head)
		return false;
	__asan_poison_memory_region(head + size, end - size);
	skb->head = head;
	skb->end = end;
	memset(skb_shinfo(skb), 0, offsetof(struct skb_shared_info, frags));
	return true;
}

struct sk_buff *__alloc_skb(unsigned int size, gfp_t flags, int kind, int node)
{
	struct sk_buff *skb = calloc(1, sizeof(*skb));

	if (!skb_give_head(skb, size)) {
		free(skb);
		return NULL;
	}
	skb->data = skb->head;
	return skb;
}

static void skb_drop_frags(struct sk_buff *skb, int first)
{
	while (skb_shinfo(skb)->nr_frags > first)
		put_page(skb_frag_page(&skb_shinfo(skb)->frags[--skb_shinfo(skb)->nr_frags]));
}

void sk_skb_reason_drop(struct sock *sk, struct sk_buff *skb, enum skb_drop_reason reason)
{
	if (!skb)
		return;
	skb_dst_drop(skb);
	skb_drop_frags(skb, 0);
	free(skb->head);
	free(skb);
}

/* The first @linear bytes go in the head, and the rest in fragments of @frag_size or more. */
struct sk_buff *skb_of(const void *data, u32 size, u32 linear, u32 frag_size)
{
	struct sk_buff *skb = alloc_skb(linear, GFP_ATOMIC);
	int frag = 0;

	if (!skb)
		return NULL;
	__skb_put_data(skb, data, linear);
	while (skb->len < size) {
		u32 left = size - skb->len;
		u32 part = frag == MAX_SKB_FRAGS - 1 ? left : min(frag_size, left);

		skb_fill_page_desc(skb, frag++,
				   page_of(memcpy(malloc(part), data + skb->len, part)), 0, part);
		skb_len_add(skb, part);
	}
	return skb;
}

/* Return: how many contiguous bytes begin at @offset. *@data takes their address. */
static u32 skb_run(const struct sk_buff *skb, u32 offset, const u8 **data)
{
	const skb_frag_t *frag = skb_shinfo(skb)->frags;

	require(offset < skb->len);
	if (offset < skb_headlen(skb)) {
		*data = skb->data + offset;
		return skb_headlen(skb) - offset;
	}
	for (offset -= skb_headlen(skb); offset >= skb_frag_size(frag); frag++)
		offset -= skb_frag_size(frag);
	*data = skb_frag_address(frag) + offset;
	return skb_frag_size(frag) - offset;
}

int skb_copy_bits(const struct sk_buff *skb, int offset, void *to, int size)
{
	const u8 *data;
	int part;

	if (offset > (int)skb->len - size)
		return -EFAULT;
	for (; size; size -= part, offset += part, to += part) {
		part = min_t(int, size, skb_run(skb, offset, &data));
		memcpy(to, data, part);
	}
	return 0;
}

void skb_prepare_seq_read(struct sk_buff *skb, unsigned int from, unsigned int to,
			  struct skb_seq_state *state)
{
	*state = (struct skb_seq_state){ .lower_offset = from, .root_skb = skb };
}

unsigned int skb_seq_read(unsigned int done, const u8 **data, struct skb_seq_state *state)
{
	done += state->lower_offset;
	return done < state->root_skb->len ? skb_run(state->root_skb, done, data) : 0;
}

void skb_abort_seq_read(struct skb_seq_state *state)
{
}

/* Pulls all fragments, and always reallocates the head, as the kernel's version may. */
void *__pskb_pull_tail(struct sk_buff *skb, int delta)
{
	u32 headroom = skb_headroom(skb);
	struct sk_buff old = *skb;

	if (!skb_give_head(skb, headroom + skb->len))
		return NULL;
	skb->data = memcpy(skb->head, old.head, headroom) + headroom;
	skb_copy_bits(&old, 0, skb->data, skb->len);
	skb->data_len = 0;
	skb_set_tail_pointer(skb, skb->len);
	skb_shinfo(skb)->gso_size = skb_shinfo(&old)->gso_size;
	skb_drop_frags(&old, 0);
	free(old.head);
	return skb_tail_pointer(skb);
}

int ___pskb_trim(struct sk_buff *skb, unsigned int size)
{
	skb_frag_t *frag = skb_shinfo(skb)->frags;
	u32 left;

	require(size >= skb_headlen(skb));
	skb->data_len = size - skb_headlen(skb);
	skb->len = size;
	for (left = skb->data_len; left; left -= skb_frag_size(frag++))
		skb_frag_size_set(frag, min(left, skb_frag_size(frag)));
	skb_drop_frags(skb, frag - skb_shinfo(skb)->frags);
	return 0;
}

void skb_set_owner_w(struct sk_buff *skb, struct sock *sk)
{
	skb->sk = sk;
}
