// SPDX-License-Identifier: GPL-2.0
#include "omnipath/board.hpp"

#include <array>

namespace devices::omnipath {
namespace {

constexpr std::uint64_t kSoftwareInterface = 3;
constexpr std::uint64_t kChipMajor = 7;
// RTL simulation. On silicon the driver would also load SerDes firmware and retrain PCIe.
constexpr std::uint64_t kImplementation = 1;
constexpr std::uint64_t kFirstGuid = 0x0011'7501'0100'0001;
constexpr std::uint64_t kPioMemory = 1 << 20;
constexpr std::uint64_t kSdmaMemory = 0x62000;
constexpr std::uint64_t kSbusReadComplete = 4;
constexpr std::uint64_t kEmptyCage = 0x1f;  // Every QSFP pin floats high, "module present" among them.

constexpr std::uint64_t kRsaStart = 2;
constexpr std::uint64_t kRsaIdle = 0;
constexpr std::uint64_t kRsaDone = 2;
constexpr BitField kRsaStatus{MISC_CFG_FW_CTRL_RSA_STATUS_SHIFT, 2};

constexpr std::uint64_t kAllFrozen = CCE_STATUS_SDMA_FROZE_SMASK | CCE_STATUS_RXE_FROZE_SMASK |
                                     CCE_STATUS_TXE_FROZE_SMASK | CCE_STATUS_TXE_PIO_FROZE_SMASK;

// The smallest platform configuration that the driver takes: a port table's metadata that defines no field.
constexpr std::uint64_t kPlatformAddress = 0x20000;
constexpr std::uint32_t kPortMetadata = 2U << 28 | 2U << 16;  // The table's type, and its length in words.
constexpr auto kPlatform = std::to_array<std::uint32_t>({
    0x3d4f5041,  // "APO="
    7,           // The words in this array.
    kPortMetadata,
    ~kPortMetadata,
    0,
    0,
    0x6522df69,  // The CRC-32 of the table.
});

}  // namespace

void Board::reset() {
    chip_[CCE_REVISION] = CHIP_FIELD(CCE_REVISION_SW).with(kSoftwareInterface) |
                          CHIP_FIELD(CCE_REVISION_CHIP_REV_MAJOR).with(kChipMajor) |
                          CHIP_FIELD(CCE_REVISION_CHIP_REV_MINOR).with(kRevisionB0);
    chip_[CCE_REVISION2] = kImplementation << CCE_REVISION2_IMPL_CODE_SHIFT;
    chip_[DC_DC8051_CFG_LOCAL_GUID] = kFirstGuid + index_;
    chip_[RCV_CONTEXTS] = kContexts;
    chip_[RCV_ARRAY_CNT] = kReceiveArrayEntries;
    chip_[RCV_STATUS] = RCV_STATUS_RX_RBUF_INIT_DONE_SMASK;
    chip_[SEND_CONTEXTS] = kContexts;
    chip_[SEND_DMA_ENGINES] = kEngines;
    chip_[SEND_PIO_MEM_SIZE] = kPioMemory;
    chip_[SEND_DMA_MEM_SIZE] = kSdmaMemory;
    chip_[ASIC_STS_SBUS_RESULT] = CHIP_FIELD(ASIC_STS_SBUS_RESULT_RESULT_CODE).with(kSbusReadComplete);
    chip_[ASIC_QSFP1_IN] = kEmptyCage;
}

void Board::written(const Write& write) {
    switch (write.offset) {
    case ASIC_EEP_ADDR_CMD:
        eprom_address_ = write.value & ASIC_EEP_ADDR_CMD_EP_ADDR_MASK;
        break;
    case MISC_CFG_RSA_CMD:  // Any firmware counts as signed.
        chip_[MISC_CFG_FW_CTRL] =
            kRsaStatus.with(write.value == kRsaStart ? kRsaDone : kRsaIdle, chip_[MISC_CFG_FW_CTRL]);
        break;
    case SEND_CTRL:
        chip_[SEND_CTRL] &= ~SEND_CTRL_CM_RESET_SMASK;
        break;
    case SEND_DMA_ERR_CLEAR:
        chip_[SEND_DMA_ERR_STATUS] &= ~write.value;
        break;
    case CCE_CTRL:
        if ((write.value & CCE_CTRL_SPC_FREEZE_SMASK) != 0) {
            chip_[CCE_STATUS] = kAllFrozen;
        } else if ((write.value & CCE_CTRL_SPC_UNFREEZE_SMASK) != 0) {
            chip_[CCE_STATUS] = 0;
        }
        break;
    default:
        break;
    }
}

void Board::freeze() {
    chip_[CCE_STATUS] = kAllFrozen;
    chip_[SEND_DMA_ERR_STATUS] |= SEND_DMA_ERR_STATUS_SDMA_PCIE_REQ_TRACKING_UNC_ERR_SMASK;
    chip_.raise(source::kSdmaError);
}

std::uint32_t Board::read_eprom() {
    const std::uint64_t word = (eprom_address_ - kPlatformAddress) / kDword;
    eprom_address_ += kDword;
    return word < kPlatform.size() ? kPlatform[word] : 0;
}

}  // namespace devices::omnipath
