// SPDX-License-Identifier: GPL-2.0
#include "verbs/support/region.hpp"

#include <rdma/ib_user_verbs.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <utility>

#include "verbs/support/method.hpp"
#include "verbs/support/system.hpp"

namespace verbs {
namespace {

ibv_mr* register_memory(ibv_pd* domain, RegionKind kind, ConstBytes bytes, unsigned access, uint64_t iova) {
    if (kind == RegionKind::kImplicit) {
        return ibv_reg_mr_iova2(domain, nullptr, SIZE_MAX, 0, access | IBV_ACCESS_ON_DEMAND);
    }
    if (kind == RegionKind::kExplicit) {
        access |= IBV_ACCESS_ON_DEMAND;
    }
    return ibv_reg_mr_iova2(domain, const_cast<std::byte*>(bytes.data()), bytes.size(), iova, access);
}

// rdma-core 44's rxe provider has neither ibv_rereg_mr nor ibv_advise_mr, though the kernel's side of them is
// the same for all. A device's name is its administrator's choice, and tells nothing.
bool is_rxe() {
    static const bool kIsRxe = guest_option("NIC") == "rxe";
    return kIsRxe;
}

void reregister_rxe(const ibv_mr& region, int changes, const ibv_pd* domain, unsigned access) {
    ib_uverbs_rereg_mr_resp response{};
    struct {
        ib_uverbs_cmd_hdr header;
        ib_uverbs_rereg_mr body;
    } command{{IB_USER_VERBS_CMD_REREG_MR, sizeof(command) / 4, sizeof(response) / 4}, {}};
    command.body.response = std::bit_cast<uint64_t>(&response);
    command.body.mr_handle = region.handle;
    command.body.flags = changes;
    command.body.pd_handle = domain != nullptr ? domain->handle : 0;
    command.body.access_flags = access;
    check_call(write(region.context->cmd_fd, &command, sizeof(command)), "ibv_rereg_mr");
}

int advise_rxe(ibv_pd* domain, ibv_advise_mr_advice advice, const Segments& segments, uint32_t flags) {
    const ConstBytes list = std::as_bytes(std::span(segments));
    std::array attributes{
        attribute(UVERBS_ATTR_ADVISE_MR_PD_HANDLE, 0, domain->handle),
        attribute(UVERBS_ATTR_ADVISE_MR_ADVICE, sizeof(uint64_t), advice),
        attribute(UVERBS_ATTR_ADVISE_MR_FLAGS, sizeof(flags), flags),
        attribute(UVERBS_ATTR_ADVISE_MR_SGE_LIST, list.size(), address_of(list)),
    };
    return call_region_method(*domain->context, RDMA_DRIVER_RXE, UVERBS_METHOD_ADVISE_MR, attributes);
}

}  // namespace

const char* name_of(RegionKind kind) {
    constexpr std::array kNames{"pinned", "explicit", "implicit"};
    return kNames.at(std::to_underlying(kind));
}

Region::Region(const ProtectionDomain& domain, RegionKind kind, ConstBytes bytes, unsigned access,
               std::optional<uint64_t> iova)
    : region_(
          check_created(register_memory(domain.get(), kind, bytes, access, iova.value_or(address_of(bytes))),
                        "ibv_reg_mr")),
      iova_shift_(iova ? *iova - address_of(bytes) : 0) {}

Region Region::of_dma_buf(const ProtectionDomain& domain, const File& buffer, size_t offset, ConstBytes view,
                          uint64_t iova, unsigned access) {
    ibv_mr* region = ibv_reg_dmabuf_mr(domain.get(), offset, view.size(), iova, buffer.descriptor(),
                                       static_cast<int>(access));
    return {check_created(region, "ibv_reg_dmabuf_mr"), iova - address_of(view)};
}

void Region::change_domain(const ProtectionDomain& domain) {
    reregister(IBV_REREG_MR_CHANGE_PD, domain.get(), {}, 0);
}

void Region::change_access(unsigned access) {
    reregister(IBV_REREG_MR_CHANGE_ACCESS, nullptr, {}, access);
}

void Region::change_memory(Bytes bytes, unsigned access) {
    reregister(IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_ACCESS, nullptr, bytes, access);
    iova_shift_ = 0;
}

void Region::reregister(int changes, ibv_pd* domain, Bytes bytes, unsigned access) {
    if (is_rxe()) {
        reregister_rxe(*region_, changes, domain, access);
        return;
    }
    check_call(ibv_rereg_mr(get(), changes, domain, bytes.data(), bytes.size(), static_cast<int>(access)),
               "ibv_rereg_mr");
}

void Region::deregister() {
    check_status(ibv_dereg_mr(region_.release()), "ibv_dereg_mr");
}

int advise(const ProtectionDomain& domain, ibv_advise_mr_advice advice, Segments segments, uint32_t flags) {
    if (is_rxe()) {
        return advise_rxe(domain.get(), advice, segments, flags);
    }
    return ibv_advise_mr(domain.get(), advice, flags, segments.data(),
                         static_cast<uint32_t>(segments.size()));
}

}  // namespace verbs
