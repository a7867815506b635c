// SPDX-License-Identifier: GPL-2.0
/* A card that the driver has given up on. */
#include <linux/pci.h>

#include "pager_glue.h"

#define INTERFACE_STATE_MASK 7

enum pager_mlx5_health pager_health(struct mlx5_ib_dev *dev)
{
	u32 word;

	if (!pager_has_failed(dev))
		return PAGER_MLX5_WELL;
	word = ioread32be(&dev->mdev->iseg->cmdq_addr_l_sz);
	if (PCI_POSSIBLE_ERROR(word))
		return PAGER_MLX5_ABSENT;
	switch (word >> MLX5_NIC_IFC_OFFSET & INTERFACE_STATE_MASK) {
	case MLX5_INITIAL_SEG_NIC_INTERFACE_DISABLED:
		return PAGER_MLX5_DISABLED;
	case MLX5_INITIAL_SEG_NIC_INTERFACE_SW_RESET:
		return PAGER_MLX5_RESETTING;
	default:
		return PAGER_MLX5_FAILED;
	}
}

int pager_forbid_dma(struct mlx5_ib_dev *dev)
{
	u16 command;

	/* A subfunction's PCI device is its parent's. */
	if (dev->mdev->coredev_type == MLX5_COREDEV_SF)
		return -EOPNOTSUPP;
	pci_clear_master(dev->mdev->pdev);
	/* The answer to a read cannot overtake the card's earlier writes. */
	pci_read_config_word(dev->mdev->pdev, PCI_COMMAND, &command);
	return PCI_POSSIBLE_ERROR(command) || !(command & PCI_COMMAND_MASTER) ? 0 : -EIO;
}

void pager_allow_dma(struct mlx5_ib_dev *dev)
{
	pci_set_master(dev->mdev->pdev);
}
