// SPDX-License-Identifier: GPL-2.0
/*
 * The QEMU devices behind every model: the card, its probe as function 1 of the same slot, and
 * for a card that asks, a function 2 that only does DMA. Preloading this into an unmodified QEMU
 * registers them.
 */
#include "qemu/osdep.h"

#include "hw/pci/msix.h"
#include "hw/pci/pci.h"
#include "hw/pci/pcie.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/module.h"
#include "qemu/timer.h"

#include "bridge.h"

#define TYPE_PROBE "card-probe"
#define TYPE_DMA_FUNCTION "card-dma-function"

enum {
	PRODUCT_DATA_CAPABILITY = 0x60,
	EXPRESS_CAPABILITY = 0x70,
	MSIX_CAPABILITY = 0xb0,
};

struct QemuCard {
	PCIDevice pci;
	MemoryRegion bar;
	QEMUTimer *timer;
	char *settings;
	bool unplugged;
	struct Model *model;
};

struct QemuCardClass {
	PCIDeviceClass pci;
	const struct PciIdentity *identity;
};

struct QemuProbe {
	PCIDevice pci;
	MemoryRegion bar;
	struct Model *model;
};

struct QemuDmaFunction {
	PCIDevice pci;
	uint8_t product_data[256];
};

static GSList *identities;

/* A DMA that strayed onto a register could enter the model a second time. */
static const MemTxAttrs memory_only = { .memory = true };

struct PCIDevice *qemu_card_function(struct QemuCard *card)
{
	return &card->pci;
}

bool qemu_dma_read(struct PCIDevice *function, uint64_t address, void *into, size_t size)
{
	return pci_dma_rw(function, address, into, size, DMA_DIRECTION_TO_DEVICE,
			  memory_only) == MEMTX_OK;
}

bool qemu_dma_write(struct PCIDevice *function, uint64_t address, const void *from, size_t size)
{
	return pci_dma_rw(function, address, (void *)from, size, DMA_DIRECTION_FROM_DEVICE,
			  memory_only) == MEMTX_OK;
}

bool qemu_dma_allowed(struct PCIDevice *function, uint64_t address, bool write)
{
	return address_space_access_valid(pci_get_address_space(function), address, 1, write,
					  memory_only);
}

bool qemu_masters_bus(struct PCIDevice *function)
{
	return function->bus_master_enable_region.enabled;
}

/* The BAR stays where it was, since QEMU would answer zeros for an address that nothing claims. */
void qemu_card_set_plugged(struct QemuCard *card, bool plugged)
{
	if (card->unplugged != plugged)
		return;
	card->unplugged = !plugged;
	memory_region_set_enabled(&card->pci.msix_table_mmio, plugged);
	if (plugged) {
		pci_device_reset(&card->pci);
	} else {
		memory_region_set_enabled(&card->pci.bus_master_enable_region, false);
		model_reset(card->model);
	}
}

void qemu_card_interrupt(struct QemuCard *card, unsigned int vector)
{
	if (msix_enabled(&card->pci) && vector < msix_nr_vectors_allocated(&card->pci))
		msix_notify(&card->pci, vector);
}

int64_t qemu_card_now(void)
{
	return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

void qemu_card_wake_at(struct QemuCard *card, int64_t when)
{
	/* Setting a timer wakes QEMU's main loop, even if the time is the same. */
	if (timer_expire_time_ns(card->timer) != (uint64_t)when)
		timer_mod(card->timer, when);
}

static uint64_t probe_read(void *opaque, hwaddr offset, unsigned int size)
{
	return model_probe_read(((struct QemuProbe *)opaque)->model, offset);
}

static void probe_write(void *opaque, hwaddr offset, uint64_t value, unsigned int size)
{
	model_probe_write(((struct QemuProbe *)opaque)->model, offset, value);
}

static const MemoryRegionOps probe_ops = {
	.read = probe_read,
	.write = probe_write,
	.endianness = DEVICE_LITTLE_ENDIAN,
	.valid = { .min_access_size = 8, .max_access_size = 8 },
	.impl = { .min_access_size = 8, .max_access_size = 8 },
};

static void probe_realize(PCIDevice *pci, Error **errp)
{
	struct QemuProbe *probe = (struct QemuProbe *)pci;

	memory_region_init_io(&probe->bar, OBJECT(pci), &probe_ops, probe, TYPE_PROBE,
			      kModelProbeSize);
	pci_register_bar(pci, 0, PCI_BASE_ADDRESS_SPACE_MEMORY, &probe->bar);
	pcie_endpoint_cap_init(pci, EXPRESS_CAPABILITY);
}

static void probe_class_init(ObjectClass *class, void *data)
{
	PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);

	pci->realize = probe_realize;
	pci->vendor_id = kModelProbeVendorId;
	pci->device_id = kModelProbeDeviceId;
	pci->class_id = PCI_CLASS_SYSTEM_OTHER;
	DEVICE_CLASS(class)->user_creatable = false;
}

/* The guest writes an address, and finds the word there once the flag is set. */
static void dma_function_write_config(PCIDevice *pci, uint32_t address, uint32_t value, int size)
{
	struct QemuDmaFunction *function = (struct QemuDmaFunction *)pci;
	uint8_t *capability = pci->config + PRODUCT_DATA_CAPABILITY;

	pci_default_write_config(pci, address, value, size);
	if (address == PRODUCT_DATA_CAPABILITY + PCI_VPD_ADDR) {
		size_t word = value % sizeof(function->product_data) / 4;

		memcpy(capability + PCI_VPD_DATA, function->product_data + word * 4, 4);
		pci_set_word(capability + PCI_VPD_ADDR, value | PCI_VPD_ADDR_F);
	}
}

static void dma_function_realize(PCIDevice *pci, Error **errp)
{
	pcie_endpoint_cap_init(pci, EXPRESS_CAPABILITY);
	pci_add_capability(pci, PCI_CAP_ID_VPD, PRODUCT_DATA_CAPABILITY, PCI_CAP_VPD_SIZEOF, errp);
}

static void dma_function_class_init(ObjectClass *class, void *data)
{
	PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);

	pci->realize = dma_function_realize;
	pci->config_write = dma_function_write_config;
	pci->class_id = PCI_CLASS_SYSTEM_OTHER;
	DEVICE_CLASS(class)->user_creatable = false;
}

struct PCIDevice *qemu_card_add_dma_function(struct QemuCard *card, uint16_t device_id,
					     const uint8_t *product_data, size_t size)
{
	PCIDevice *pci = pci_new(card->pci.devfn + 2, TYPE_DMA_FUNCTION);
	struct QemuDmaFunction *function = (struct QemuDmaFunction *)pci;

	memcpy(function->product_data, product_data, MIN(size, sizeof(function->product_data)));
	pci_realize_and_unref(pci, pci_get_bus(&card->pci), &error_fatal);
	pci_config_set_vendor_id(pci->config, pci_get_word(card->pci.config + PCI_VENDOR_ID));
	pci_config_set_device_id(pci->config, device_id);
	return pci;
}

static uint64_t card_read(void *opaque, hwaddr offset, unsigned int size)
{
	struct QemuCard *card = opaque;

	return card->unplugged ? MAKE_64BIT_MASK(0, size * 8) : model_read(card->model, offset, size);
}

static void card_write(void *opaque, hwaddr offset, uint64_t value, unsigned int size)
{
	struct QemuCard *card = opaque;

	if (!card->unplugged)
		model_write(card->model, offset, value, size);
}

static const MemoryRegionOps card_ops = {
	.read = card_read,
	.write = card_write,
	.endianness = DEVICE_LITTLE_ENDIAN,
	.valid = { .min_access_size = 1, .max_access_size = 8 },
	.impl = { .min_access_size = 1, .max_access_size = 8 },
};

static void card_wake(void *opaque)
{
	model_wake(((struct QemuCard *)opaque)->model);
}

static void card_reset(DeviceState *device)
{
	model_reset(((struct QemuCard *)device)->model);
}

static uint32_t card_read_config(PCIDevice *pci, uint32_t address, int size)
{
	if (((struct QemuCard *)pci)->unplugged)
		return MAKE_64BIT_MASK(0, size * 8);
	return pci_default_read_config(pci, address, size);
}

static void card_write_config(PCIDevice *pci, uint32_t address, uint32_t value, int size)
{
	if (((struct QemuCard *)pci)->unplugged)
		return;
	pci_default_write_config(pci, address, value, size);
	pcie_cap_flr_write_config(pci, address, value, size);
}

static void add_probe(struct QemuCard *card, Error **errp)
{
	PCIDevice *probe = pci_new(card->pci.devfn + 1, TYPE_PROBE);

	((struct QemuProbe *)probe)->model = card->model;
	pci_realize_and_unref(probe, pci_get_bus(&card->pci), errp);
}

static void card_realize(PCIDevice *pci, Error **errp)
{
	const struct PciIdentity *identity =
		((struct QemuCardClass *)object_get_class(OBJECT(pci)))->identity;
	struct QemuCard *card = (struct QemuCard *)pci;

	card->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, card_wake, card);
	card->model = model_create(card, identity->name, card->settings ?: "");
	if (!card->model) {
		error_setg(errp, "the model did not start");
		return;
	}

	memory_region_init_io(&card->bar, OBJECT(pci), &card_ops, card, identity->name,
			      identity->bar_size);
	pci_register_bar(pci, 0, PCI_BASE_ADDRESS_MEM_TYPE_64, &card->bar);
	pcie_endpoint_cap_init(pci, EXPRESS_CAPABILITY);
	pcie_cap_flr_init(pci);
	if (msix_init(pci, identity->msix_vectors, &card->bar, 0, identity->msix_table_offset,
		      &card->bar, 0, identity->msix_pending_offset, MSIX_CAPABILITY, errp))
		return;
	for (unsigned int vector = 0; vector < identity->msix_vectors; vector++)
		msix_vector_use(pci, vector);

	add_probe(card, errp);
}

static Property card_properties[] = {
	DEFINE_PROP_STRING("settings", struct QemuCard, settings),
	DEFINE_PROP_END_OF_LIST(),
};

static void card_class_init(ObjectClass *class, void *data)
{
	const struct PciIdentity *identity = data;
	PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);
	DeviceClass *device = DEVICE_CLASS(class);

	((struct QemuCardClass *)class)->identity = identity;
	pci->realize = card_realize;
	pci->config_read = card_read_config;
	pci->config_write = card_write_config;
	pci->vendor_id = identity->vendor_id;
	pci->device_id = identity->device_id;
	pci->revision = identity->revision;
	pci->class_id = identity->class_id;
	device->reset = card_reset;
	device->hotpluggable = false;
	device_class_set_props(device, card_properties);
}

/* Linux looks for a further function only behind one that says there may be more. */
static void mark_multifunction(Object *object)
{
	PCI_DEVICE(object)->cap_present |= QEMU_PCI_CAP_MULTIFUNCTION;
}

static InterfaceInfo express_device[] = { { INTERFACE_PCIE_DEVICE }, {} };

static void register_types(void)
{
	type_register(&(TypeInfo) {
		.name = TYPE_PROBE,
		.parent = TYPE_PCI_DEVICE,
		.instance_size = sizeof(struct QemuProbe),
		.instance_init = mark_multifunction,
		.class_init = probe_class_init,
		.interfaces = express_device,
	});
	type_register(&(TypeInfo) {
		.name = TYPE_DMA_FUNCTION,
		.parent = TYPE_PCI_DEVICE,
		.instance_size = sizeof(struct QemuDmaFunction),
		.class_init = dma_function_class_init,
		.interfaces = express_device,
	});
	for (GSList *item = identities; item; item = item->next)
		type_register(&(TypeInfo) {
			.name = ((struct PciIdentity *)item->data)->name,
			.parent = TYPE_PCI_DEVICE,
			.instance_size = sizeof(struct QemuCard),
			.instance_init = mark_multifunction,
			.class_size = sizeof(struct QemuCardClass),
			.class_init = card_class_init,
			.class_data = item->data,
			.interfaces = express_device,
		});
}

void qemu_card_register(const struct PciIdentity *identity)
{
	if (!identities)
		register_module_init(register_types, MODULE_INIT_QOM);
	identities = g_slist_prepend(identities, g_memdup2(identity, sizeof(*identity)));
}
