// SPDX-License-Identifier: GPL-2.0
#include "transfer.hpp"

#include <array>
#include <cstring>

#include "port.hpp"
#include "requester.hpp"
#include "responder.hpp"
#include "subnet_administrator.hpp"

namespace devices::connectx {
namespace {

constexpr std::size_t kRouteHeaderSize = 40;
// On the wire every port's management queue pair has this number, whatever the card calls it.
constexpr std::uint32_t kManagementQueuePair = 1;

// The memory scheme reports one segment at a time, so one pass over a buffer can take many faults.
constexpr unsigned kMemoryFaultsBeforeMoving = 64;

enum class Side : std::uint8_t { kNear, kFar };

Outcome finished(Syndrome syndrome) {
    return {Outcome::Kind::kFinished, syndrome};
}

void write_route_header(MutableView header, const DatagramAddress& to, std::uint16_t from_lid) {
    constexpr unsigned kVersion = 6;
    constexpr unsigned kNextHeader = 0x1b;
    constexpr std::size_t kHeadersAndChecksum = 24;
    set(header, Field{0, 4}, kVersion);
    set(header, Field{4, 8}, to.traffic_class);
    set(header, Field{12, 20}, to.flow_label);
    set(header, bytes_at(4, 2), (header.size() - kRouteHeaderSize + 3) / 4 * 4 + kHeadersAndChecksum);
    set(header, bytes_at(6, 1), kNextHeader);
    set(header, bytes_at(7, 1), to.hop_limit);
    copy_bytes(from(header, 8), gid_of(from_lid));
    copy_bytes(from(header, 24), to.gid);
}

// The administrator's reply comes back to the port that asked.
std::optional<Endpoint> find_addressee(const Adapter& sender, const DatagramAddress& to) {
    if (to.queue_pair != kManagementQueuePair) {
        return find_endpoint(sender.fabric, to.lid, to.queue_pair);
    }
    const std::uint16_t lid = to.lid == kAdministratorLid ? sender.lid : to.lid;
    if (const auto card = sender.fabric.find(lid); card != sender.fabric.end()) {
        for (const auto& [number, pair] : card->second->queue_pairs) {
            if (pair.service() == Service::kManagement) {
                return find_endpoint(sender.fabric, lid, number);
            }
        }
    }
    return std::nullopt;
}

class Transfer {
public:
    Transfer(Endpoint self, const std::shared_ptr<Request>& request)
        : self_(self), shared_(request), request_(*request), peer_(find_peer()) {}

    Outcome attempt(std::uint64_t burst) {
        if (request_.near.refused || !near_memory().admitted()) {
            return finished(Syndrome::kLocalProtection);
        }
        if (is_datagram(self_.pair.service())) {
            return send_datagram();
        }
        if (!peer_) {
            return {Outcome::Kind::kUnanswered};
        }
        // A card reads what it sends before the responder hears of it.
        if (const auto stop = request_.fetches() ? std::nullopt : inspect(Side::kNear)) {
            return *stop;
        }
        if (const auto stop = open_responder()) {
            return *stop;
        }
        for (const Side side : {Side::kFar, Side::kNear}) {
            if (const auto stop = inspect(side)) {
                return *stop;
            }
        }
        return move(burst);
    }

    // Errors wait until the request's turn.
    void raise_faults_early() {
        raise_early(Side::kNear);
        if (peer_ && !request_.is_send()) {
            raise_early(Side::kFar);
        }
    }

private:
    [[nodiscard]] std::optional<Endpoint> find_peer() const {
        const QueuePair& pair = self_.pair;
        const DatagramAddress& to = request_.destination;
        const bool datagram = is_datagram(pair.service());
        const auto peer = datagram
                              ? find_addressee(self_.card, to)
                              : find_endpoint(self_.card.fabric, pair.remote_lid(), pair.remote_queue_pair());
        if (!peer || !peer->pair.receives() || peer->pair.service() != pair.service()) {
            return std::nullopt;
        }
        const bool uses_own_key = to.queue_key >> 31 != 0;
        const bool expected = datagram
                                  ? peer->pair.queue_key() == (uses_own_key ? pair.queue_key() : to.queue_key)
                                  : peer->pair.remote_queue_pair() == pair.number;
        return expected ? peer : std::nullopt;
    }

    // The far end is used only once the peer has been found.
    [[nodiscard]] Endpoint peer() const { return peer_.value(); }
    [[nodiscard]] Responder responder() const { return {peer(), request_}; }
    [[nodiscard]] Adapter& card(Side side) const { return side == Side::kNear ? self_.card : peer().card; }
    [[nodiscard]] Request::End& end(Side side) const {
        return side == Side::kNear ? request_.near : request_.far;
    }

    [[nodiscard]] Buffer near_memory() const {
        const Access access = request_.fetches() ? Access::kLocalWrite : Access::kLocalRead;
        return {self_.card.board, self_.card.keys, self_.pair.accessor(access), request_.local,
                request_.entry};
    }

    [[nodiscard]] bool scatters_to_completion(Side side) const {
        if (side == Side::kNear) {
            return request_.fetches() && request_.signalled &&
                   request_.length <= self_.pair.request_scatter_limit();
        }
        return request_.is_send() && request_.length <= peer().pair.receive_scatter_limit();
    }

    [[nodiscard]] Buffer buffer(Side side) const {
        if (!scatters_to_completion(side)) {
            return side == Side::kNear ? near_memory() : responder().buffer(request_.length);
        }
        request_.scattered.resize(request_.length);
        return {card(side).board,
                card(side).keys,
                {},
                {{.length = request_.length, .on_card = true}},
                request_.scattered};
    }

    [[nodiscard]] Resolution resolve_rest(Side side) const {
        return buffer(side).resolve(request_.done, request_.length - request_.done);
    }

    std::optional<Outcome> open_responder() {
        Responder far = responder();
        Syndrome syndrome = far.check_operation();
        if (syndrome == Syndrome::kNone && !far.claim_receive()) {
            ++peer().card.board.panel[Counter::kRnrNaks];
            return Outcome{.kind = Outcome::Kind::kNotReady, .rnr_delay = peer().pair.rnr_delay()};
        }
        if (syndrome == Syndrome::kNone) {
            syndrome = far.check_buffer(request_.length);
        }
        return syndrome == Syndrome::kNone ? std::nullopt : std::optional(finished(syndrome));
    }

    // Once the driver has had its chance at the whole buffer, the card moves what it can: a driver may map
    // only part of a long message for each fault.
    [[nodiscard]] bool checks_whole_buffer(Side side) const {
        const auto& panel = card(side).board.panel;
        const bool memory_scheme = card(side).faults.uses_memory_scheme();
        if (side == Side::kFar && responder().uses_shared_queue()) {
            return true;
        }
        const bool by_packet = side == Side::kFar && request_.is_write() && !memory_scheme &&
                               panel[Setting::kZeroLengthFaults] != 0;
        return !by_packet && panel[Setting::kMidMessageFaults] == 0 &&
               end(side).faults < (memory_scheme ? kMemoryFaultsBeforeMoving : 1);
    }

    std::optional<Outcome> inspect(Side side) {
        if (end(side).whole || !checks_whole_buffer(side)) {
            return std::nullopt;
        }
        const Resolution rest = resolve_rest(side);
        end(side).whole = !rest.blocked;
        return rest.blocked ? std::optional(stop_at(side, rest)) : std::nullopt;
    }

    // Only whole packets move.
    Outcome move(std::uint64_t burst) {
        const Side source_side = request_.fetches() ? Side::kFar : Side::kNear;
        const Side sink_side = request_.fetches() ? Side::kNear : Side::kFar;
        const Buffer source = buffer(source_side);
        const Buffer sink = buffer(sink_side);
        const Resolution origin = source.resolve(request_.done, burst);
        const Resolution target = sink.resolve(request_.done, burst);
        const std::uint64_t reach = std::min(origin.length, target.length);

        Bytes bytes(reach == burst ? burst : reach - reach % self_.pair.mtu());
        source.read(origin, bytes);
        if (request_.is_atomic() && !bytes.empty()) {
            source.write(origin, apply_atomic(bytes));
        }
        sink.write(target, bytes);
        request_.done += bytes.size();

        if (reach < burst) {
            const bool at_source = origin.length == reach;
            const Side side = at_source ? source_side : sink_side;
            const Resolution& blocked = at_source ? origin : target;
            return stop_at(side, blocked.miss ? resolve_rest(side) : blocked);
        }
        if (request_.done < request_.length) {
            return {Outcome::Kind::kMoved};
        }
        return finished(responder().finish({self_.card.lid, self_.pair.number}, request_.length));
    }

    // The driver asks for atomics in the host's byte order.
    [[nodiscard]] Bytes apply_atomic(Bytes operand) const {
        std::uint64_t value = 0;
        std::memcpy(&value, operand.data(), sizeof(value));
        if (request_.opcode == Opcode::kFetchAndAdd) {
            value += request_.swap_or_add;
        } else if (value == request_.compare) {
            value = request_.swap_or_add;
        }
        std::memcpy(operand.data(), &value, sizeof(value));
        return operand;
    }

    Outcome stop_at(Side side, const Resolution& blocked) {
        if (!blocked.miss || !card(side).faults.can_be_served()) {
            return finished(side == Side::kNear ? Syndrome::kLocalProtection
                                                : refuse_access(peer(), request_.is_send()));
        }
        raise(side, *blocked.miss);
        // A responder holds its requester off with an RNR NAK. The model counts that once, however long it
        // lasts.
        if (side == Side::kFar && !is_datagram(self_.pair.service()) && !self_.pair.survives_rnr_naks(1)) {
            return finished(Syndrome::kRnrRetriesExceeded);
        }
        return {Outcome::Kind::kStalled};
    }

    void raise_early(Side side) {
        if (end(side).whole || end(side).faults != 0 || !card(side).faults.can_be_served()) {
            return;
        }
        const Resolution rest = resolve_rest(side);
        end(side).whole = !rest.blocked;
        if (rest.miss) {
            raise(side, *rest.miss);
        }
    }

    void raise(Side side, const Segment& miss) {
        const Fault fault = side == Side::kFar ? responder().describe(miss)
                                               : Fault{.place = Fault::Place::kSendQueue,
                                                       .write = request_.fetches(),
                                                       .queue_pair = self_.pair.number,
                                                       .miss = miss,
                                                       .work_index = request_.index,
                                                       .bytes_committed = request_.done};
        if (!card(side).faults.raise(fault, listener(side))) {
            return;
        }
        ++request_.faults_awaited;
        ++end(side).faults;
        if (fault.place == Fault::Place::kSharedQueue) {
            responder().abort_receive();
            request_.done = 0;
            request_.far.whole = false;
        }
    }

    // Either queue pair, and the request, may be gone by the time of the answer.
    [[nodiscard]] Faults::Listener listener(Side side) const {
        const Endpoint owner = side == Side::kNear ? self_ : peer();
        return [weak = std::weak_ptr(shared_), side, owner, is_send = request_.is_send(),
                lid = self_.card.lid, number = self_.pair.number](Answer answer) {
            if (const auto request = weak.lock()) {
                --request->faults_awaited;
                (side == Side::kNear ? request->near : request->far).refused |= answer == Answer::kError;
            } else if (side == Side::kFar && answer == Answer::kError) {
                refuse_access(owner, is_send);
            }
            if (const auto requester = find_endpoint(owner.card.fabric, lid, number)) {
                wake_requester(*requester);
            }
        };
    }

    // The sender of a datagram never learns what became of it.
    Outcome send_datagram() {
        const Resolution payload = resolve_rest(Side::kNear);
        if (payload.blocked) {
            return stop_at(Side::kNear, payload);
        }
        Bytes packet(kRouteHeaderSize + request_.length);
        near_memory().read(payload, from(MutableView(packet), kRouteHeaderSize));
        const bool management = self_.pair.service() == Service::kManagement;
        Origin origin{self_.card.lid, management ? kManagementQueuePair : self_.pair.number,
                      request_.destination.has_route_header};
        if (request_.destination.lid == kAdministratorLid) {
            const MutableView message = from(MutableView(packet), kRouteHeaderSize);
            const auto reply = ask_administrator(self_.card.fabric, message);
            if (!reply) {
                return finished(Syndrome::kNone);
            }
            copy_bytes(message, *reply);
            origin.lid = kAdministratorLid;
        }
        if (peer_ && !deliver_datagram(packet, origin)) {
            ++peer().card.board.panel[Counter::kDatagramsDropped];
        }
        return finished(Syndrome::kNone);
    }

    // A receive keeps room for a route header, whether or not one comes.
    bool deliver_datagram(MutableView packet, const Origin& origin) {
        Responder far = responder();
        if (!far.claim_receive() || far.check_buffer(packet.size()) != Syndrome::kNone) {
            return false;
        }
        write_route_header(packet, request_.destination, origin.lid);
        const View bytes = from(packet, origin.has_route_header ? 0 : kRouteHeaderSize);
        const Buffer sink = far.buffer(packet.size());
        const Resolution target = sink.resolve(packet.size() - bytes.size(), bytes.size());
        if (target.blocked) {
            stop_at(Side::kFar, target);
            return false;
        }
        sink.write(target, bytes);
        far.finish(origin, packet.size());
        return true;
    }

    Endpoint self_;
    std::shared_ptr<Request> shared_;
    Request& request_;
    std::optional<Endpoint> peer_;
};

}  // namespace

Outcome transfer(Endpoint requester, const std::shared_ptr<Request>& request, std::uint64_t burst) {
    return Transfer(requester, request).attempt(burst);
}

// It stops at a key update, which may change what the requests behind it mean.
void look_ahead(Endpoint requester) {
    const std::uint64_t depth = requester.card.board.panel[Setting::kFaultLookahead];
    for (std::size_t position = 0; depth != 0 && position <= depth; ++position) {
        const auto request = requester.pair.request(position);
        if (!request || !request->is_message() || request->defect != Syndrome::kNone) {
            return;
        }
        Transfer(requester, request).raise_faults_early();
    }
}

}  // namespace devices::connectx
