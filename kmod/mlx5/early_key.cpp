// SPDX-License-Identifier: GPL-2.0
#include "mlx5/early_key.hpp"

namespace pager::mlx5 {

EarlyKey::EarlyKey(KeySource keys, WorkQueue& workers, const KeyShape& shape, const Binding& binding)
    : keys_(keys), shape_(shape), binding_(binding) {
    workers.run(work_);
}

EarlyKey::~EarlyKey() {
    work_.disable();
    hand_over();
}

// If anything fails, the leaf gets a key as later ones do, and reports what fails then.
void EarlyKey::prepare() {
    const auto state = state_.lock();
    if (!state->wanted) {
        return;
    }
    if (Result<Owned<Key>> key = keys_.take(shape_); key.ok()) {
        state->key = std::move(*key);
        ignore(state->key->blank(binding_));
    }
}

void EarlyKey::hand_over() {
    const auto state = state_.lock();
    state->wanted = false;
    keys_.give(std::move(state->key));
}

}  // namespace pager::mlx5
