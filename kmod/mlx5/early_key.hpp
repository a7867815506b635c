// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "mlx5/key_pool.hpp"

namespace pager::mlx5 {

// The key for an implicit region's first leaf. It is blanked in the background after registration, which
// takes a card as long as sixteen faults, so that the first message need not wait for that.
class EarlyKey : Immovable {
public:
    // `workers` are the urgent ones, since a fault may come to wait for this.
    EarlyKey(KeySource keys, WorkQueue& workers, const KeyShape& shape, const Binding& binding);
    ~EarlyKey();

    // Waits for blanking that has begun, and leaves the key where the pool looks first.
    void hand_over();

private:
    struct State {
        bool wanted = true;
        Owned<Key> key;
    };

    void prepare();

    const KeySource keys_;
    const KeyShape shape_;
    const Binding binding_;
    Locked<State> state_{"pager_early_key"};
    Work<&EarlyKey::prepare> work_{*this};
};

}  // namespace pager::mlx5
