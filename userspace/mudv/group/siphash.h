/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* SipHash-2-4, the keyed hash of Aumasson and Bernstein. */
#ifndef MUDV_SIPHASH_H
#define MUDV_SIPHASH_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t mu_sip_load(const uint8_t *bytes, size_t count)
{
	uint64_t word = 0;

	memcpy(&word, bytes, count);
	return le64toh(word);
}

static inline void mu_sip_mix(uint64_t *sum, uint64_t *other, int bits)
{
	*sum += *other;
	*other = (*other << bits | *other >> (64 - bits)) ^ *sum;
}

static inline void mu_sip_rounds(uint64_t v[4], int rounds)
{
	while (rounds--) {
		mu_sip_mix(&v[0], &v[1], 13);
		mu_sip_mix(&v[2], &v[3], 16);
		v[0] = v[0] << 32 | v[0] >> 32;
		mu_sip_mix(&v[0], &v[3], 21);
		mu_sip_mix(&v[2], &v[1], 17);
		v[2] = v[2] << 32 | v[2] >> 32;
	}
}

static inline void mu_sip_absorb(uint64_t v[4], uint64_t word)
{
	v[3] ^= word;
	mu_sip_rounds(v, 2);
	v[0] ^= word;
}

static inline uint64_t mu_siphash(const uint8_t key[16], const void *data, size_t size)
{
	uint64_t k0 = mu_sip_load(key, 8), k1 = mu_sip_load(key + 8, 8);
	uint64_t v[4] = { k0 ^ 0x736f6d6570736575, k1 ^ 0x646f72616e646f6d,
			  k0 ^ 0x6c7967656e657261, k1 ^ 0x7465646279746573 };
	const uint8_t *bytes = data;
	size_t left = size;

	for (; left >= 8; left -= 8, bytes += 8)
		mu_sip_absorb(v, mu_sip_load(bytes, 8));
	mu_sip_absorb(v, mu_sip_load(bytes, left) | (uint64_t)size << 56);

	v[2] ^= 0xff;
	mu_sip_rounds(v, 4);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}

#endif /* MUDV_SIPHASH_H */
