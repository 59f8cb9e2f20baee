// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RoCEv2's invariant CRC (ICRC), a CRC-32 of the fields that do not change in transit. */
#include <crypto/hash.h>
#include <linux/crc32.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/sizes.h>
#include <linux/timekeeping.h>
#include <linux/udp.h>
#include <rdma/ib_pack.h>

#include "compat.h"
#include "wire/roce/roce.h"

/* Below this length, saving the vector registers costs more than using them gains. */
#define MU_CRYPTO_MIN	256

/* NULL if crc32_le() is at least as fast as the crypto API. */
static struct crypto_shash *mu_crc32 __read_mostly;

static u32 mu_crypto_crc32(struct crypto_shash *tfm, u32 crc, const void *data, size_t len)
{
	SHASH_DESC_ON_STACK(desc, tfm);
	u32 *state = shash_desc_ctx(desc);

	desc->tfm = tfm;
	*state = crc;
	return crypto_shash_update(desc, data, len) ? crc32_le(crc, data, len) : *state;
}

u32 mu_icrc_add(u32 crc, const void *data, size_t len)
{
	if (!MU_CRC32_IS_OPTIMIZED && mu_crc32 && len >= MU_CRYPTO_MIN)
		return mu_crypto_crc32(mu_crc32, crc, data, len);
	return crc32_le(crc, data, len);
}

/* Starts an ICRC with the IP header, which has no options, and the UDP header and BTH. */
u32 mu_icrc_begin(const void *ip, size_t ip_size)
{
	u8 masked[IB_LRH_BYTES + sizeof(struct ipv6hdr) + IB_UDP_BYTES + IB_BTH_BYTES] __aligned(4);
	size_t size = ip_size + IB_UDP_BYTES + IB_BTH_BYTES;
	void *copy = masked + IB_LRH_BYTES;
	struct udphdr *udp = copy + ip_size;
	u8 *bth = (u8 *)(udp + 1);

	/* All ones replace the InfiniBand LRH and the fields that a router may change. */
	memset(masked, 0xff, IB_LRH_BYTES);
	memcpy(copy, ip, size);
	if (ip_size == sizeof(struct iphdr)) {
		struct iphdr *ip4 = copy;

		ip4->tos = 0xff;
		ip4->ttl = 0xff;
		ip4->check = (__force __sum16)0xffff;
	} else {
		struct ipv6hdr *ip6 = copy;

		ip6->priority = 0xf;
		memset(ip6->flow_lbl, 0xff, sizeof(ip6->flow_lbl));
		ip6->hop_limit = 0xff;
	}
	udp->check = (__force __sum16)0xffff;
	/* FECN, BECN and the reserved bits beside them. */
	bth[4] = 0xff;
	return crc32_le(~0, masked, IB_LRH_BYTES + size);
}

/* Return: the best of a few timings of a 4 KiB CRC, by @tfm or, if that is NULL, crc32_le(). */
static u64 __init mu_icrc_time(struct crypto_shash *tfm, const void *page, u32 *crc)
{
	u64 best = U64_MAX;
	int i;

	for (i = 0; i < 8; i++) {
		u64 start = ktime_get_ns();

		*crc = tfm ? mu_crypto_crc32(tfm, ~0, page, SZ_4K) : crc32_le(~0, page, SZ_4K);
		best = min(best, ktime_get_ns() - start);
	}
	return best;
}

/* The faster implementation depends on the CPU, so time both, as the RAID code does. */
void __init mu_icrc_init(void)
{
	struct crypto_shash *tfm;
	u32 by_table, by_crypto;
	void *page;

	if (MU_CRC32_IS_OPTIMIZED)
		return;

	tfm = crypto_alloc_shash("crc32", 0, 0);
	if (IS_ERR(tfm))
		return;

	page = kzalloc(SZ_4K, GFP_KERNEL);
	if (page && crypto_shash_descsize(tfm) == sizeof(u32) &&
	    mu_icrc_time(tfm, page, &by_crypto) < mu_icrc_time(NULL, page, &by_table) &&
	    by_crypto == by_table)
		mu_crc32 = tfm;
	else
		crypto_free_shash(tfm);
	kfree(page);
}

void mu_icrc_exit(void)
{
	if (mu_crc32)
		crypto_free_shash(mu_crc32);
}
