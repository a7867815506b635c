// SPDX-License-Identifier: GPL-2.0
#include "responder.hpp"

#include "port.hpp"
#include "requester.hpp"

namespace devices::connectx {
namespace {

// Asks for the first format of completion, which names the SRQ in the index's place.
constexpr std::uint32_t kNoUserIndex = 0xffffff;

void complete_receive(Endpoint self, Completion completion) {
    const auto receive = std::exchange(self.pair.receive, std::nullopt);
    if (!receive) {
        return;
    }
    const SharedQueue* shared = self.card.shared_queues.find(receive->shared_queue);
    const auto xrc = shared != nullptr ? shared->xrc : std::nullopt;
    const std::uint32_t user_index = xrc ? xrc->user_index : self.pair.user_index();
    completion.queue_pair = self.pair.number;
    completion.work_index = receive->index;
    completion.user_index = user_index == kNoUserIndex ? receive->shared_queue : user_index;
    self.card.completions.post(xrc ? xrc->completion_queue : self.pair.receive_completion_queue(),
                               completion);
}

void fail_receive(Endpoint self, Syndrome syndrome) {
    complete_receive(self, {.kind = Completion::Kind::kReceiveError, .syndrome = syndrome});
}

Syndrome fail_with_completion(Endpoint self, Syndrome here, Syndrome there) {
    fail_receive(self, here);
    fail(self);
    return there;
}

Syndrome fail_with_event(Endpoint self, EventType here, Syndrome there) {
    self.card.events.post(Event(here, self.pair.number));
    fail(self);
    return there;
}

Completion::Kind receive_kind(Opcode opcode) {
    switch (opcode) {
    case Opcode::kWriteWithImmediate:
        return Completion::Kind::kWriteWithImmediate;
    case Opcode::kSendWithImmediate:
        return Completion::Kind::kSendWithImmediate;
    case Opcode::kSendWithInvalidate:
        return Completion::Kind::kSendWithInvalidate;
    default:
        return Completion::Kind::kSend;
    }
}

}  // namespace

Responder::Responder(Endpoint self, Request& request)
    : self_(self),
      request_(request),
      shared_queue_(self.pair.service() == Service::kExtendedReliable ? request.shared_queue
                                                                      : self.pair.shared_queue()) {}

Access Responder::access() const {
    if (request_.is_send()) {
        return Access::kLocalWrite;
    }
    if (request_.is_atomic()) {
        return Access::kAtomic;
    }
    return request_.is_write() ? Access::kRemoteWrite : Access::kRemoteRead;
}

// An SRQ's domain governs its receives, and under XRC everything else as well.
std::uint32_t Responder::domain() const {
    const SharedQueue* shared = self_.card.shared_queues.find(shared_queue_);
    return shared != nullptr && (request_.is_send() || shared->xrc) ? shared->domain
                                                                    : self_.pair.accessor(access()).domain;
}

bool Responder::needs_receive() const {
    return request_.is_send() || request_.opcode == Opcode::kWriteWithImmediate;
}

Syndrome Responder::check_operation() {
    const SharedQueue* shared = self_.card.shared_queues.find(shared_queue_);
    const bool wrong_queue =
        self_.pair.service() == Service::kExtendedReliable &&
        (shared == nullptr || !shared->xrc || shared->xrc->xrc_domain != self_.pair.xrc_domain());
    if (wrong_queue || (request_.is_atomic() && request_.remote.address % request_.length != 0)) {
        return fail_with_event(self_, EventType::kInvalidRequest, Syndrome::kRemoteInvalidRequest);
    }
    if (request_.far.refused || (!request_.is_send() && !self_.pair.grants(access()))) {
        return refuse_access(self_, request_.is_send());
    }
    return Syndrome::kNone;
}

bool Responder::claim_receive() {
    auto& receive = self_.pair.receive;
    if (needs_receive() && !receive) {
        receive =
            shared_queue_ != 0 ? self_.card.shared_queues.take(shared_queue_) : self_.pair.take_receive();
    }
    return receive || !needs_receive();
}

Syndrome Responder::check_buffer(std::uint64_t length) {
    const auto& receive = self_.pair.receive;
    if (request_.is_send() && receive && total_length(receive->segments) < length) {
        return fail_with_completion(self_, Syndrome::kLocalLength, Syndrome::kRemoteInvalidRequest);
    }
    return buffer(length).admitted() ? Syndrome::kNone : refuse_access(self_, request_.is_send());
}

Buffer Responder::buffer(std::uint64_t length) {
    const Accessor accessor{domain(), self_.pair.number, access()};
    const auto& receive = self_.pair.receive;
    auto segments =
        request_.is_send() && receive ? slice(receive->segments, 0, length) : std::vector{request_.remote};
    return {self_.card.board, self_.card.keys, accessor, std::move(segments)};
}

Fault Responder::describe(const Segment& miss) const {
    Fault fault{
        .place = Fault::Place::kRemoteKey,
        .write = access() != Access::kRemoteRead,
        .queue_pair = self_.pair.number,
        .miss = miss,
        .shared_queue = shared_queue_,
        .remote = request_.remote,
        .bytes_committed = uses_shared_queue() ? 0 : request_.done,
        .packet_length = std::min(request_.length - request_.done, self_.pair.mtu()),
    };
    if (request_.is_send() && self_.pair.receive) {
        fault.place = uses_shared_queue() ? Fault::Place::kSharedQueue : Fault::Place::kReceiveQueue;
        fault.work_index = self_.pair.receive->index;
    } else if (request_.is_write() && self_.card.board.panel[Setting::kZeroLengthFaults] != 0) {
        fault.remote.length = 0;
    }
    return fault;
}

void Responder::abort_receive() {
    fail_receive(self_, Syndrome::kAbortedByFault);
}

Syndrome Responder::finish(const Origin& origin, std::uint64_t length) {
    if (request_.opcode == Opcode::kSendWithInvalidate &&
        !self_.card.keys.invalidate_remotely(request_.immediate, domain())) {
        return fail_with_completion(self_, Syndrome::kLocalAccess, Syndrome::kRemoteInvalidRequest);
    }
    if (needs_receive()) {
        // A management datagram's completion has its partition where others have immediate data.
        const bool management = self_.pair.service() == Service::kManagement;
        complete_receive(self_, {
                                    .kind = receive_kind(request_.opcode),
                                    .byte_count = length,
                                    .immediate = management ? kDefaultPartition : request_.immediate,
                                    .solicited = request_.solicited,
                                    .origin = origin,
                                    .scattered = request_.scattered,
                                });
    }
    return Syndrome::kNone;
}

Syndrome refuse_access(Endpoint responder, bool is_send) {
    if (is_send && responder.pair.receive) {
        return fail_with_completion(responder, Syndrome::kLocalProtection, Syndrome::kRemoteOperation);
    }
    return fail_with_event(responder, EventType::kAccessError,
                           is_send ? Syndrome::kRemoteOperation : Syndrome::kRemoteAccess);
}

void flush_receives(Endpoint responder) {
    do {
        fail_receive(responder, Syndrome::kFlushed);
        responder.pair.receive = responder.pair.take_receive();
    } while (responder.pair.receive);
}

}  // namespace devices::connectx
