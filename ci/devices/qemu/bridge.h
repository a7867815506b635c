/* SPDX-License-Identifier: GPL-2.0 */
/* The seam between device.c, which alone sees QEMU's headers, and the C++ models. */
#ifndef DEVICES_QEMU_BRIDGE_H
#define DEVICES_QEMU_BRIDGE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A PCI Express endpoint with one 64-bit BAR, which holds the MSI-X table too. */
struct PciIdentity {
	const char *name;
	uint16_t vendor_id;
	uint16_t device_id;
	uint8_t revision;
	uint16_t class_id;
	uint64_t bar_size;
	uint16_t msix_vectors;
	uint32_t msix_table_offset;
	uint32_t msix_pending_offset;
};

struct PCIDevice;
struct QemuCard;
struct Model;

/* Given by device.c. */
void qemu_card_register(const struct PciIdentity *identity);
struct PCIDevice *qemu_card_function(struct QemuCard *card);
struct PCIDevice *qemu_card_add_dma_function(struct QemuCard *card, uint16_t device_id,
					     const uint8_t *product_data, size_t size);
bool qemu_dma_read(struct PCIDevice *function, uint64_t address, void *into, size_t size);
bool qemu_dma_write(struct PCIDevice *function, uint64_t address, const void *from, size_t size);
bool qemu_dma_allowed(struct PCIDevice *function, uint64_t address, bool write);
bool qemu_masters_bus(struct PCIDevice *function);
void qemu_card_set_plugged(struct QemuCard *card, bool plugged);
void qemu_card_interrupt(struct QemuCard *card, unsigned int vector);
int64_t qemu_card_now(void);
void qemu_card_wake_at(struct QemuCard *card, int64_t when);

/* Given by bridge.cpp. model_create returns null once it has printed why it failed. */
struct Model *model_create(struct QemuCard *card, const char *name, const char *settings);
uint64_t model_read(struct Model *model, uint64_t offset, unsigned int size);
void model_write(struct Model *model, uint64_t offset, uint64_t value, unsigned int size);
uint64_t model_probe_read(struct Model *model, uint64_t offset);
void model_probe_write(struct Model *model, uint64_t offset, uint64_t value);
void model_wake(struct Model *model);
void model_reset(struct Model *model);

extern const uint16_t kModelProbeVendorId;
extern const uint16_t kModelProbeDeviceId;
extern const uint64_t kModelProbeSize;

#ifdef __cplusplus
}
#endif

#endif
