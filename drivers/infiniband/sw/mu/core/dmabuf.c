// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Maps a dma-buf for the CPU. ib_umem_dmabuf_get() would need a device that does DMA. */
#include <linux/dma-buf.h>
#include <linux/mm.h>
#include <linux/module.h>

#include "compat.h"
#include "core/mr.h"

MU_IMPORT_NS("DMA_BUF");

/* Before Linux 6.13, udmabuf maps the first page of a huge page in place of each of the others. */
static bool mu_dmabuf_map_is_sound(const struct mu_dmabuf *dmabuf)
{
	const void *at = dmabuf->map.vaddr, *end = at + dmabuf->buffer->size;

	if (dmabuf->map.is_iomem)
		return false;
	if (strcmp(dmabuf->buffer->exp_name, "udmabuf"))
		return true;
	for (; at < end; at += PAGE_SIZE)
		if (PageHead(vmalloc_to_page(at)) &&
		    (at + PAGE_SIZE >= end || !PageTail(vmalloc_to_page(at + PAGE_SIZE))))
			return false;
	return true;
}

static int mu_dmabuf_map(struct mu_dmabuf *dmabuf, u64 offset, u64 length, bool writable)
{
	struct dma_buf *buffer = dmabuf->buffer;
	fmode_t mode = FMODE_READ | (writable ? FMODE_WRITE : 0);
	int err;

	if (!length || !mu_in_bounds(0, buffer->size, offset, length))
		return -EINVAL;
	if ((buffer->file->f_mode & mode) != mode)
		return -EACCES;
	/* An exporter that can pin may also move its memory, as a GPU's driver does. */
	if (buffer->ops->pin || !buffer->ops->vmap)
		return -EOPNOTSUPP;

	err = dma_buf_vmap_unlocked(buffer, &dmabuf->map);
	if (err || mu_dmabuf_map_is_sound(dmabuf))
		return err;
	dma_buf_vunmap_unlocked(buffer, &dmabuf->map);
	return -EOPNOTSUPP;
}

/* Return: the mapped dma-buf of @fd, which must have the given range; or an ERR_PTR(). */
struct mu_dmabuf *mu_dmabuf_create(int fd, u64 offset, u64 length, bool writable)
{
	struct dma_buf *buffer = dma_buf_get(fd);
	struct mu_dmabuf *dmabuf;
	int err = -ENOMEM;

	if (IS_ERR(buffer))
		return ERR_CAST(buffer);

	dmabuf = kzalloc(sizeof(*dmabuf), GFP_KERNEL_ACCOUNT);
	if (dmabuf) {
		dmabuf->buffer = buffer;
		err = mu_dmabuf_map(dmabuf, offset, length, writable);
	}
	if (!err)
		return dmabuf;

	kfree(dmabuf);
	dma_buf_put(buffer);
	return ERR_PTR(err);
}

void mu_dmabuf_destroy(struct mu_dmabuf *dmabuf)
{
	if (!dmabuf)
		return;
	dma_buf_vunmap_unlocked(dmabuf->buffer, &dmabuf->map);
	dma_buf_put(dmabuf->buffer);
	kfree(dmabuf);
}
