// SPDX-License-Identifier: GPL-2.0
#include "port.hpp"

#include <string_view>

#include "ifc.hpp"
#include "subnet_administrator.hpp"

namespace devices::connectx {
namespace {

enum class Register : std::uint16_t {
    kMtu = 0x5003,
    kSpeed = 0x5004,
    kVirtualLanes = 0x500f,
    kNodeDescription = 0x6001,
    kHostEndianness = 0x7004,
};

std::uint64_t guid_of(std::uint16_t lid) {
    constexpr std::uint64_t kLocallyAssigned = 0x0200'0000'0000'0000;
    return kLocallyAssigned | lid;
}

}  // namespace

Gid gid_of(std::uint16_t lid) {
    constexpr std::uint16_t kLinkLocal = 0xfe80;
    Gid gid{};
    set(gid, bytes_at(0, 2), kLinkLocal);
    set(gid, bytes_at(8, 8), guid_of(lid));
    return gid;
}

void query_port(const Command& command, std::uint16_t lid, std::uint32_t services) {
    constexpr unsigned kActive = 4;
    constexpr unsigned kLinkUp = 5;
    const MutableView port = from(command.out, IFC(query_hca_vport_context_out, hca_vport_context));
    set(port, IFC(hca_vport_context, port_physical_state), kLinkUp);
    set(port, IFC(hca_vport_context, port_state), kActive);
    set(port, IFC(hca_vport_context, vport_state), kActive);
    set(port, IFC(hca_vport_context, system_image_guid), guid_of(lid));
    set(port, IFC(hca_vport_context, port_guid), guid_of(lid));
    set(port, IFC(hca_vport_context, node_guid), guid_of(lid));
    set(port, IFC(hca_vport_context, lid), lid);
    set(port, IFC(hca_vport_context, sm_lid), kAdministratorLid);
    set(port, IFC(hca_vport_context, cap_mask1), services);
    set(port, IFC(hca_vport_context, cap_mask1_field_select), ~0U);
}

void modify_port(const Command& command, std::uint32_t& services) {
    const View port = from(command.in, IFC(modify_hca_vport_context_in, hca_vport_context));
    const std::uint32_t changed = get(port, IFC(hca_vport_context, cap_mask1_field_select));
    services = (services & ~changed) | (get(port, IFC(hca_vport_context, cap_mask1)) & changed);
}

void query_gid(const Command& command, std::uint16_t lid) {
    set(command.out, IFC(query_hca_vport_gid_out, gids_num), 1);
    if (get(command.in, IFC(query_hca_vport_gid_in, gid_index)) == 0) {
        copy_bytes(from(command.out, IFC(query_hca_vport_gid_out, gid)), gid_of(lid));
    }
}

void query_partition_key(const Command& command) {
    if (get(command.in, IFC(query_hca_vport_pkey_in, pkey_index)) == 0) {
        set(from(command.out, IFC(query_hca_vport_pkey_out, pkey)), IFC(pkey, pkey), kDefaultPartition);
    }
}

void access_register(const Command& command) {
    constexpr unsigned kFourLanes = 1U << 2;
    constexpr unsigned kEdr = 1U << 5;
    constexpr std::string_view kDescription = "ConnectX model";
    const MutableView data = from(command.out, IFC(access_register_out, register_data));
    switch (get<Register>(command.in, IFC(access_register_in, register_id))) {
    case Register::kMtu:
        set(data, IFC(pmtu_reg, max_mtu), kPortMtu);
        set(data, IFC(pmtu_reg, oper_mtu), kPortMtu);
        return;
    case Register::kSpeed:
        set(data, IFC(ptys_reg, ib_link_width_oper), kFourLanes);
        set(data, IFC(ptys_reg, ib_proto_oper), kEdr);
        return;
    case Register::kVirtualLanes:
        return set(data, IFC(pvlc_reg, vl_hw_cap), 1);
    case Register::kNodeDescription:
        return copy_bytes(data, Bytes(kDescription.begin(), kDescription.end()));
    case Register::kHostEndianness:
        return;
    }
    throw Refusal(Status::kBadParameter);
}

}  // namespace devices::connectx
