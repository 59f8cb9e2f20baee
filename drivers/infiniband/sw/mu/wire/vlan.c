// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An adapter puts the SL into the VLAN tag by itself. A VLAN netdev asks its own map of priorities,
 * which is empty by default, so a hook on the device's netdev corrects the tag.
 */
#include <linux/if_vlan.h>
#include <linux/netfilter.h>
#include <linux/rtnetlink.h>

#include "wire/vlan.h"

static unsigned int mu_vlan_egress(void *priv, struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	if ((skb->priority & ~(MU_PRIORITY_SL | MU_PRIORITY_OWN)) != MU_PRIORITY_MARK)
		return NF_ACCEPT;

	if (skb_vlan_tag_present(skb))
		skb->vlan_tci = (skb->vlan_tci & ~VLAN_PRIO_MASK) |
				FIELD_GET(MU_PRIORITY_SL, skb->priority) << VLAN_PRIO_SHIFT;
	skb->priority &= MU_PRIORITY_OWN;
	return NF_ACCEPT;
}

static int mu_vlan_test(struct net_device *upper, struct netdev_nested_priv *priv)
{
	return is_vlan_dev(upper);
}

static bool mu_netdev_has_vlans(struct net_device *ndev)
{
	bool found;

	rcu_read_lock();
	found = netdev_walk_all_upper_dev_rcu(ndev, mu_vlan_test, &(struct netdev_nested_priv){});
	rcu_read_unlock();
	return found;
}

static struct nf_hook_ops *mu_vlan_hook_create(struct net_device *ndev)
{
	struct nf_hook_ops *hook = kzalloc(sizeof(*hook), GFP_KERNEL);

	if (!hook)
		return NULL;
	hook->hook = mu_vlan_egress;
	hook->dev = ndev;
	hook->pf = NFPROTO_NETDEV;
	hook->hooknum = NF_NETDEV_EGRESS;
	if (!nf_register_net_hook(dev_net(ndev), hook))
		return hook;
	kfree(hook);
	return NULL;
}

/* The hook exists only while there is a VLAN, and the device and its netdev are @present. */
void mu_vlan_update(struct mu_dev *dev, bool present)
{
	bool wanted = present && mu_netdev_has_vlans(dev->ndev);

	ASSERT_RTNL();
	if (wanted && !dev->vlan_hook) {
		dev->vlan_hook = mu_vlan_hook_create(dev->ndev);
	} else if (!wanted && dev->vlan_hook) {
		nf_unregister_net_hook(dev_net(dev->ndev), dev->vlan_hook);
		/* A dump of the hooks may still be reading it. */
		synchronize_net();
		kfree(dev->vlan_hook);
		dev->vlan_hook = NULL;
	}
}
