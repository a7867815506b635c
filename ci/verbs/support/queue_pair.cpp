// SPDX-License-Identifier: GPL-2.0
#include "verbs/support/queue_pair.hpp"

#include <fcntl.h>

namespace verbs {
namespace {

constexpr uint32_t kQueueKey = 0x11111111;
constexpr uint8_t kReadsInFlight = 16;

ibv_xrcd* open_xrc_domain(const Device& device) {
    ibv_xrcd_init_attr attributes{
        .comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, .fd = -1, .oflags = O_CREAT};
    return check_created(ibv_open_xrcd(device.get(), &attributes), "ibv_open_xrcd");
}

ibv_recv_wr receive_request(Segments& to, uint64_t id) {
    return {.wr_id = id, .next = nullptr, .sg_list = to.data(), .num_sge = static_cast<int>(to.size())};
}

ibv_qp_init_attr_ex creation_attributes(const ProtectionDomain& domain, ibv_qp_type type, ibv_cq* completions,
                                        const QueueOptions& options, const SharedReceiveQueue* shared) {
    ibv_qp_init_attr_ex attributes{};
    attributes.qp_type = type;
    if (type == IBV_QPT_XRC_RECV) {
        attributes.comp_mask = IBV_QP_INIT_ATTR_XRCD;
        attributes.xrcd = shared->xrc_domain();
        return attributes;
    }
    attributes.comp_mask = IBV_QP_INIT_ATTR_PD;
    attributes.pd = domain.get();
    attributes.send_cq = completions;
    attributes.cap.max_send_wr = options.depth;
    attributes.cap.max_send_sge = options.segments;
    attributes.cap.max_inline_data = options.inline_bytes;
    if (shared != nullptr) {
        attributes.srq = shared->get();
        attributes.recv_cq = shared->completions().get();
    } else if (type != IBV_QPT_XRC_SEND) {
        attributes.recv_cq = completions;
        attributes.cap.max_recv_wr = options.depth;
        attributes.cap.max_recv_sge = options.segments;
    }
    if (options.extended_operations != 0) {
        attributes.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
        attributes.send_ops_flags = options.extended_operations;
    }
    return attributes;
}

}  // namespace

SharedReceiveQueue::SharedReceiveQueue(const ProtectionDomain& domain, Type type, const QueueOptions& options)
    : completions_(domain.device(), 2 * options.depth, options.waiting),
      xrc_domain_(type == Type::kXrc ? open_xrc_domain(domain.device()) : nullptr) {
    ibv_srq_init_attr_ex attributes{};
    attributes.attr.max_wr = options.depth;
    attributes.attr.max_sge = options.segments;
    attributes.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD;
    attributes.pd = domain.get();
    if (xrc_domain_) {
        attributes.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
        attributes.srq_type = IBV_SRQT_XRC;
        attributes.xrcd = xrc_domain();
        attributes.cq = completions_.get();
    }
    queue_.reset(check_created(ibv_create_srq_ex(domain.device().get(), &attributes), "ibv_create_srq_ex"));
}

void SharedReceiveQueue::close(ibv_xrcd* domain) {
    ibv_close_xrcd(domain);
}

uint32_t SharedReceiveQueue::number() const {
    uint32_t number = 0;
    check_status(ibv_get_srq_num(get(), &number), "ibv_get_srq_num");
    return number;
}

void SharedReceiveQueue::post_receive(Segments to, uint64_t id) const {
    ibv_recv_wr request = receive_request(to, id);
    ibv_recv_wr* refused = nullptr;
    check_status(ibv_post_srq_recv(get(), &request, &refused), "ibv_post_srq_recv");
}

QueuePair::QueuePair(const ProtectionDomain& domain, ibv_qp_type type, const CompletionQueue& completions,
                     const QueueOptions& options, const SharedReceiveQueue* shared)
    : domain_(&domain), shared_(shared), options_(options) {
    ibv_qp_init_attr_ex attributes = creation_attributes(domain, type, completions.get(), options, shared);
    pair_.reset(check_created(options.create(domain.device().get(), &attributes), "ibv_create_qp_ex"));
}

ibv_qp_state QueuePair::state() const {
    ibv_qp_attr attributes{};
    ibv_qp_init_attr creation{};
    check_status(ibv_query_qp(get(), &attributes, IBV_QP_STATE, &creation), "ibv_query_qp");
    return attributes.qp_state;
}

void QueuePair::connect_to(const QueuePair& peer) {
    connect_to(peer.endpoint());
    if (pair_->qp_type == IBV_QPT_XRC_SEND) {
        peer_number_ = peer.shared_->number();
    }
}

void QueuePair::connect_to(Endpoint peer) {
    initialize();
    make_ready_to_receive(peer);
    if (pair_->qp_type != IBV_QPT_XRC_RECV) {
        make_ready_to_send();
    }
    if (is_datagram()) {
        peer_address_.reset(check_created(ibv_create_ah(domain_->get(), &peer.address), "ibv_create_ah"));
        peer_number_ = peer.number;
    }
}

void QueuePair::move_to(ibv_qp_state state) const {
    modify(state, {}, 0);
}

void QueuePair::modify(ibv_qp_state state, ibv_qp_attr attributes, int mask) const {
    attributes.qp_state = state;
    check_status(ibv_modify_qp(get(), &attributes, mask | IBV_QP_STATE), "ibv_modify_qp");
}

void QueuePair::initialize() const {
    ibv_qp_attr attributes{};
    attributes.port_num = domain_->device().address().port_num;
    attributes.qkey = kQueueKey;
    attributes.qp_access_flags = is_reliable() ? kRemoteAccess : unsigned{IBV_ACCESS_REMOTE_WRITE};
    modify(IBV_QPS_INIT, attributes,
           IBV_QP_PKEY_INDEX | IBV_QP_PORT | (is_datagram() ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
}

void QueuePair::make_ready_to_receive(const Endpoint& peer) const {
    ibv_qp_attr attributes{};
    attributes.ah_attr = peer.address;
    attributes.path_mtu = options_.mtu.value_or(domain_->device().mtu());
    attributes.dest_qp_num = peer.number;
    attributes.max_dest_rd_atomic = kReadsInFlight;
    attributes.min_rnr_timer = options_.rnr_timer;
    int mask = is_datagram() ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    if (is_reliable() && pair_->qp_type != IBV_QPT_XRC_SEND) {
        mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    }
    modify(IBV_QPS_RTR, attributes, mask);
}

void QueuePair::make_ready_to_send() const {
    constexpr int kReliability =
        IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    ibv_qp_attr attributes{};
    attributes.timeout = options_.timeout_exponent;
    attributes.retry_cnt = options_.retries;
    attributes.rnr_retry = options_.rnr_retries;
    attributes.max_rd_atomic = kReadsInFlight;
    modify(IBV_QPS_RTS, attributes, IBV_QP_SQ_PSN | (is_reliable() ? kReliability : 0));
}

void QueuePair::post(const Request& request) const {
    ibv_send_wr native = request.native();
    if (is_datagram()) {
        native.wr.ud = {.ah = peer_address_.get(), .remote_qpn = peer_number_, .remote_qkey = kQueueKey};
    } else if (pair_->qp_type == IBV_QPT_XRC_SEND) {
        native.qp_type.xrc.remote_srqn = peer_number_;
    }
    ibv_send_wr* refused = nullptr;
    check_status(ibv_post_send(get(), &native, &refused), "ibv_post_send");
}

void QueuePair::post_receive(Segments to, uint64_t id) const {
    if (shared_ != nullptr) {
        shared_->post_receive(std::move(to), id);
        return;
    }
    ibv_recv_wr request = receive_request(to, id);
    ibv_recv_wr* refused = nullptr;
    check_status(ibv_post_recv(get(), &request, &refused), "ibv_post_recv");
}

}  // namespace verbs
