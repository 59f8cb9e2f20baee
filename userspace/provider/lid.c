// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shows a process an InfiniBand port, and turns the LIDs that it then uses into GIDs. */
#include "lid.h"
#include "provider.h"

static uint32_t mu_gid_ipv4(const union ibv_gid *gid)
{
	return (uint32_t)be64toh(gid->global.interface_id);
}

/* Finds the context's first IPv4 GID. Returns false if it has none. */
static bool mu_lid_source(struct ibv_context *context, struct ibv_gid_entry *source)
{
	struct ibv_gid_entry *table = malloc(MU_GID_TABLE * sizeof(*table));
	ssize_t count = table ? ibv_query_gid_table(context, table, MU_GID_TABLE, 0) : 0, i = 0;

	while (i < count && !(mu_gid_is_ipv4(&table[i].gid) && mu_gid_is_ours(context, &table[i])))
		i++;
	if (i < count)
		*source = table[i];
	free(table);
	return i < count;
}

void mu_lid_describe_port(struct ibv_context *context, struct ibv_port_attr *attr)
{
	struct ibv_gid_entry source;

	attr->link_layer = IBV_LINK_LAYER_INFINIBAND;
	attr->flags &= ~IBV_QPF_GRH_REQUIRED;
	attr->port_cap_flags &= ~IBV_PORT_IP_BASED_GIDS;
	attr->lid = mu_lid_source(context, &source) ? mu_lid_of(mu_gid_ipv4(&source.gid)) : 0;
	attr->sm_lid = attr->lid;
}

/* Gives @attr a GRH if it has only a LID. Returns NULL, or the rest of a sentence on why not. */
const char *mu_lid_route(struct ibv_context *context, struct ibv_ah_attr *attr)
{
	struct ibv_gid_entry source;
	uint32_t address;

	if (attr->is_global)
		return NULL;
	if (!to_mu_context(context)->infiniband)
		return "has ah_attr.is_global 0, and RoCE needs a GID; set one, or run a program that knows only LIDs with MU_LINK=infiniband";
	if (!mu_lid_source(context, &source))
		return "has only a LID, and the netdev has no IPv4 address to make LIDs from; add one";
	if (!attr->dlid || attr->dlid > MU_LID_MASK + 1)
		return "has a dlid that is no port's; pass on the lid from ibv_query_port(), with MU_LINK=infiniband at both ends";

	address = (mu_gid_ipv4(&source.gid) & ~MU_LID_MASK) | (attr->dlid & MU_LID_MASK);
	attr->is_global = 1;
	attr->grh = (struct ibv_global_route){ .sgid_index = source.gid_index };
	attr->grh.dgid.global.interface_id = htobe64(0xffffULL << 32 | address);
	return NULL;
}
